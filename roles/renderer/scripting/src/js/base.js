// What the other files share. A page can import none of them, and so reaches none of their names.
//
// Nothing here is trusted: a page can replace any builtin that it uses. Each native checks its own
// arguments, and is given nothing that a page may not see.

import native from 'native';

export const window = globalThis;

// As they were before any page's script ran.
export const NativeDate = Date;
export const { apply, construct } = Reflect;
export const timeOrigin = Date.now();

/** Copies accessors and methods, which a page may then replace. */
export function extend(target, members) {
  return Object.defineProperties(target, Object.getOwnPropertyDescriptors(members));
}

/** Defines a property that gives `get()` until something is assigned to it. */
export function replaceable(target, name, get) {
  const set = value => Object.defineProperty(window, name, { value, writable: true, configurable: true });
  Object.defineProperty(target, name, { get, set, configurable: true });
}

const loaded = Object.create(null);

/**
 * Gives the exports of a module that few pages need, and evaluates it the first time. A module's top
 * level cannot call this, nor use a global that does: it imports what it needs.
 */
export const load = specifier => (loaded[specifier] ??= native.load(specifier));

/** Makes globals of a module's exports. It is loaded when one of them is first used. */
export function onDemand(specifier, names) {
  for (const name of names) replaceable(window, name, () => load(specifier)[name]);
}

const kept = new WeakMap();

/** Gives the one value that `owner` has under `key`, such as an element's `classList`. */
export function keep(owner, key, make) {
  if (!kept.has(owner)) kept.set(owner, Object.create(null));
  return (kept.get(owner)[key] ??= make());
}

export const words = text => text.split(/[\t\n\f\r ]+/).filter(Boolean);
export const hyphenate = name => name.replace(/[A-Z]/g, letter => `-${letter.toLowerCase()}`);
export const camelize = name => name.replace(/-([a-z])/g, (_, letter) => letter.toUpperCase());

const escapeCss = character => `\\${character.charCodeAt(0).toString(16)} `;
export const quote = text => `"${`${text}`.replace(/["\\\n]/g, escapeCss)}"`;
export const identifier = text => text.replace(/[^a-zA-Z\x80-\uffff]/g, escapeCss);

export const URL_PARTS = words('href origin protocol username password host hostname port pathname search hash');

/** An object whose string properties, beyond those of `methods`, are the entries of `store`. */
export function record(methods, store) {
  const isEntry = key => typeof key === 'string' && !(key in methods);
  const has = key => isEntry(key) && store.get(key) != null;
  return new Proxy(Object.create(methods), {
    get: (_, key) => (isEntry(key) ? (store.get(key) ?? undefined) : methods[key]),
    set: (_, key, value) => (isEntry(key) ? store.set(key, value) : (methods[key] = value), true),
    deleteProperty: (_, key) => (isEntry(key) && store.remove(key), true),
    has: (_, key) => key in methods || has(key),
    ownKeys: () => store.keys(),
    getOwnPropertyDescriptor: (_, key) =>
      has(key) ? { value: store.get(key), writable: true, enumerable: true, configurable: true } : undefined,
  });
}

/** What to call when each `fetch` or `import()` ends. */
export const answers = new Map();

/** What the modules that are loaded on demand want to hear of. */
export const listeners = { canvasResized: null, hashChanged: null, layoutChanged: null };

/** What a class of names and values gains from its `entries`. */
export const pairMembers = {
  [Symbol.iterator]() {
    return this.entries();
  },
  keys() {
    return this.entries().map(([name]) => name);
  },
  values() {
    return this.entries().map(([, value]) => value);
  },
  forEach(callback, receiver) {
    for (const [name, value] of this.entries()) callback.call(receiver, value, name, this);
  },
};
