// Properties that are views of attributes.

import native from 'native';

/** A number, which `parse` reads from its attribute. */
const numeric = parse => (name, fallback) => ({
  ...REFLECTIONS[''](name),
  get() {
    const number = parse(this.getAttribute(name));
    return Number.isNaN(number) ? fallback : number;
  },
});

/** How a property shows its attribute, by the mark before its name in `reflect`. */
const REFLECTIONS = {
  '': name => ({
    get() {
      return this.getAttribute(name) ?? '';
    },
    set(value) {
      this.setAttribute(name, value);
    },
  }),
  '?': name => ({
    get() {
      return this.hasAttribute(name);
    },
    set(value) {
      this.toggleAttribute(name, Boolean(value));
    },
  }),
  '#': numeric(parseInt),
  '.': numeric(parseFloat),
  '@': name => ({
    ...REFLECTIONS[''](name),
    get() {
      const text = this.getAttribute(name);
      return text === null ? '' : (native.resolve(text) ?? text);
    },
  }),
};

/** `properties` are names, each after its mark. A number may have its default after `=`. */
export function reflect(prototype, properties) {
  for (const property of properties.split(' ').filter(Boolean)) {
    const mark = property[0] in REFLECTIONS ? property[0] : '';
    const [name, fallback = 0] = property.slice(mark.length).split('=');
    const attribute = { className: 'class', htmlFor: 'for', httpEquiv: 'http-equiv' }[name] ?? name;
    Object.defineProperty(prototype, name, { ...REFLECTIONS[mark](attribute, Number(fallback)), configurable: true });
  }
}
