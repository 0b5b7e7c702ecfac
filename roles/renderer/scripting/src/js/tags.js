// The elements that have properties of their own.

import native from 'native';
import { extend, keep, load, quote, URL_PARTS, window, words } from './base.js';
import { HTMLElement, reflect } from './elements.js';
import { naturalSizes } from './images.js';
import { document, HANDLE, HTML, nodeClasses, wrap } from './wrappers.js';

function defineTag(tag, name, properties, ...members) {
  const kind = class extends HTMLElement {};
  Object.defineProperty(kind, 'name', { value: `HTML${name}Element` });
  reflect(kind.prototype, properties);
  for (const each of members) extend(kind.prototype, each);
  nodeClasses.set(`${HTML} ${tag}`, (window[kind.name] = kind));
}

const textMembers = {
  get text() {
    return this.textContent;
  },
  set text(text) {
    this.textContent = text;
  },
};

const controlMembers = {
  get form() {
    return this.hasAttribute('form') ? document.getElementById(this.getAttribute('form')) : this.closest('form');
  },
};

const typeMembers = fallback => ({
  get type() {
    return this.getAttribute('type')?.toLowerCase() || fallback;
  },
  set type(type) {
    this.setAttribute('type', type);
  },
});

export function radioGroup(input) {
  if (input.type !== 'radio' || !input.name) return [];
  const radios = document.querySelectorAll(`input[type=radio i][name=${quote(input.name)}]`);
  return radios.filter(radio => radio.form === input.form);
}

const urlMembers = {};

for (const part of URL_PARTS.slice(1)) {
  Object.defineProperty(urlMembers, part, {
    get() {
      return native.parseUrl(this.href, null) ? native.urlPart(this.href, part) : '';
    },
    set(value) {
      if (native.parseUrl(this.href, null)) this.href = native.withUrlPart(this.href, part, value);
    },
    configurable: true,
  });
}

defineTag('a', 'Anchor', '@href target rel download', textMembers, urlMembers, {
  toString() {
    return this.href;
  },
});
defineTag('details', 'Details', '?open');
defineTag('div', 'Div', '');
defineTag('iframe', 'IFrame', '@src name');
defineTag('link', 'Link', '@href rel as type media crossOrigin integrity ?disabled');
defineTag('meta', 'Meta', 'name content');
defineTag('style', 'Style', 'type media');
defineTag('template', 'Template', '', {
  get content() {
    return wrap(native.content(this[HANDLE]));
  },
});
defineTag('button', 'Button', 'name value ?disabled', controlMembers, typeMembers('submit'));

defineTag('img', 'Image', '@src srcset sizes alt loading crossOrigin', {
  get complete() {
    return naturalSizes.has(this) || !(this.getAttribute('src') || this.srcset);
  },
  get naturalWidth() {
    return naturalSizes.get(this)?.width ?? 0;
  },
  get naturalHeight() {
    return naturalSizes.get(this)?.height ?? 0;
  },
  get width() {
    return parseInt(this.getAttribute('width')) || this.clientWidth || this.naturalWidth;
  },
  set width(width) {
    this.setAttribute('width', width);
  },
  get height() {
    return parseInt(this.getAttribute('height')) || this.clientHeight || this.naturalHeight;
  },
  set height(height) {
    this.setAttribute('height', height);
  },
  async decode() {
    if (!this.complete)
      await new Promise(ended => ['load', 'error'].forEach(type => this.addEventListener(type, ended, { once: true })));
    if (!this.naturalWidth) throw new DOMException('the image is broken', 'EncodingError');
  },
});

defineTag('canvas', 'Canvas', '', {
  get width() {
    return native.canvasSize(this[HANDLE])[0];
  },
  set width(width) {
    this.setAttribute('width', width >> 0);
  },
  get height() {
    return native.canvasSize(this[HANDLE])[1];
  },
  set height(height) {
    this.setAttribute('height', height >> 0);
  },
  getContext(kind, options) {
    return load('./canvas.js').getContext(this, `${kind}`, options);
  },
  toDataURL(type) {
    return load('./canvas.js').toDataURL(this, type);
  },
  toBlob(callback, type) {
    load('./canvas.js').toBlob(this, callback, type);
  },
});

defineTag('script', 'Script', '@src type crossOrigin integrity ?defer ?noModule', textMembers, {
  get async() {
    return keep(this, 'order', () => ({})).isAsync || this.hasAttribute('async');
  },
  set async(isAsync) {
    keep(this, 'order', () => ({})).isAsync = false;
    this.toggleAttribute('async', Boolean(isAsync));
  },
});

defineTag('form', 'Form', '@action method name', {
  get elements() {
    const controls = this.querySelectorAll('button, input, select, textarea');
    for (const control of controls) if (!(control.name in controls)) controls[control.name || control.id] = control;
    return controls;
  },
  submit() {
    native.activate(this[HANDLE], true);
  },
});

defineTag('label', 'Label', 'htmlFor', {
  get control() {
    const control = this.htmlFor
      ? document.getElementById(this.htmlFor)
      : this.querySelector('button, input, select, textarea');
    return control?.matches('button, input, select, textarea') ? control : null;
  },
});

/** A click calls this, and not the setter, through which React tells its own changes from the user's. */
export function setChecked(input, isChecked) {
  if (isChecked) for (const radio of radioGroup(input)) radio.removeAttribute('checked');
  input.toggleAttribute('checked', Boolean(isChecked));
}

defineTag('input', 'Input', 'name value placeholder ?disabled ?required', controlMembers, typeMembers('text'), {
  get checked() {
    return this.hasAttribute('checked');
  },
  set checked(isChecked) {
    setChecked(this, isChecked);
  },
});

defineTag('textarea', 'TextArea', 'name placeholder ?disabled ?required', controlMembers, {
  get value() {
    return this.textContent;
  },
  set value(text) {
    this.textContent = text;
    // Blitz reads the text once, and after that only this attribute.
    this.setAttribute('value', this.textContent);
  },
});

defineTag('option', 'Option', '?disabled', textMembers, {
  get selected() {
    return this.hasAttribute('selected');
  },
  set selected(isSelected) {
    const rivals = isSelected ? this.closest('select:not([multiple])')?.querySelectorAll('option[selected]') : null;
    for (const rival of rivals ?? []) rival.removeAttribute('selected');
    this.toggleAttribute('selected', Boolean(isSelected));
  },
  get value() {
    return this.getAttribute('value') ?? words(this.text).join(' ');
  },
  set value(value) {
    this.setAttribute('value', value);
  },
});

defineTag('select', 'Select', 'name ?disabled ?multiple', controlMembers, {
  get options() {
    return this.querySelectorAll('option');
  },
  get selectedIndex() {
    const { options } = this;
    return Math.max(
      options.findLastIndex(option => option.selected),
      options.length ? 0 : -1,
    );
  },
  set selectedIndex(index) {
    this.options.forEach((option, each) => (option.selected = each === Number(index)));
  },
  get value() {
    return this.options[this.selectedIndex]?.value ?? '';
  },
  set value(value) {
    this.selectedIndex = this.options.findIndex(option => option.value === `${value}`);
  },
});
