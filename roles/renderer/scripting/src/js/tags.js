// The elements that have properties of their own.

import native from 'native';
import { extend, keep, load, replaceable, URL_PARTS, window, words } from './base.js';
import { HTMLElement } from './elements.js';
import { naturalSizes } from './images.js';
import { reflect } from './reflect.js';
import { classMakers, HANDLE, HTML, nodeClass, nodeClasses, wrap } from './wrappers.js';

/** Defines the class `HTML${name}Element` for some tags. See `reflect` for the `properties`. */
export function defineTag(tags, name, properties, ...members) {
  const kind = class extends HTMLElement {};
  Object.defineProperty(kind, 'name', { value: `HTML${name}Element` });
  reflect(kind.prototype, properties);
  for (const each of members) extend(kind.prototype, each);
  for (const tag of words(tags)) nodeClasses.set(`${HTML} ${tag}`, kind);
  window[kind.name] = kind;
}

/** Calls `define` when a page first uses one of the tags, or their class. */
function defineLater(tags, name, define) {
  const keys = words(tags).map(tag => `${HTML} ${tag}`);
  for (const key of keys) classMakers.set(key, define);
  replaceable(window, `HTML${name}Element`, () => nodeClass(keys[0]));
}

/** For each module, the classes that it defines and their tags. */
const MODULES = {
  './forms.js': {
    Button: 'button',
    FieldSet: 'fieldset',
    Form: 'form',
    Input: 'input',
    Label: 'label',
    Option: 'option',
    Output: 'output',
    Select: 'select',
    TextArea: 'textarea',
  },
  './tables.js': { Table: 'table', TableCell: 'td th', TableRow: 'tr', TableSection: 'thead tbody tfoot' },
};

for (const [specifier, classes] of Object.entries(MODULES))
  for (const [name, tags] of Object.entries(classes)) defineLater(tags, name, () => load(specifier));

const MEDIA = '@src preload ?autoplay ?controls ?loop';

/** The classes that only reflect attributes. */
const PLAIN = [
  ['audio', 'Audio', MEDIA],
  ['base', 'Base', '@href target'],
  ['blockquote q', 'Quote', '@cite'],
  ['body', 'Body', 'background bgColor'],
  ['br', 'BR', 'clear'],
  ['caption', 'TableCaption', 'align'],
  ['col colgroup', 'TableCol', '#span=1 width'],
  ['details', 'Details', 'name ?open'],
  ['dialog', 'Dialog', '?open'],
  ['div', 'Div', 'align'],
  ['dl', 'DList', ''],
  ['embed', 'Embed', '@src type width height'],
  ['font', 'Font', 'color face size'],
  ['h1 h2 h3 h4 h5 h6', 'Heading', 'align'],
  ['head', 'Head', ''],
  ['hr', 'HR', 'align color size width'],
  ['html', 'Html', ''],
  ['legend', 'Legend', ''],
  ['li', 'LI', '#value type'],
  ['meta', 'Meta', 'name content httpEquiv'],
  ['meter', 'Meter', '.value .min .max=1'],
  ['object', 'Object', '@data type width height'],
  ['ol', 'OList', '#start=1 type ?reversed'],
  ['optgroup', 'OptGroup', 'label ?disabled'],
  ['p', 'Paragraph', 'align'],
  ['picture', 'Picture', ''],
  ['pre', 'Pre', ''],
  ['progress', 'Progress', '.value .max=1'],
  ['slot', 'Slot', 'name'],
  ['source', 'Source', '@src srcset sizes media type'],
  ['span', 'Span', ''],
  ['time', 'Time', 'dateTime'],
  ['ul', 'UList', 'type'],
  ['video', 'Video', `${MEDIA} @poster #width #height`],
];

for (const [tags, name, properties] of PLAIN) defineLater(tags, name, () => defineTag(tags, name, properties));

const sheetMembers = {
  get sheet() {
    return load('./sheets.js').sheetOf(this);
  },
};

export const textMembers = {
  get text() {
    return this.textContent;
  },
  set text(text) {
    this.textContent = text;
  },
};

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
defineTag('title', 'Title', '', textMembers);
defineTag('link', 'Link', '@href rel as type media crossOrigin integrity ?disabled', sheetMembers);
defineTag('style', 'Style', 'type media', sheetMembers, {
  get disabled() {
    return this.sheet?.disabled ?? false;
  },
  set disabled(isDisabled) {
    if (this.sheet) this.sheet.disabled = isDisabled;
  },
});
defineTag('iframe', 'IFrame', '@src name srcdoc width height frameBorder');
defineTag('template', 'Template', '', {
  get content() {
    return wrap(native.content(this[HANDLE]));
  },
});
defineTag('img', 'Image', '@src srcset sizes alt align border crossOrigin decoding loading', {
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
