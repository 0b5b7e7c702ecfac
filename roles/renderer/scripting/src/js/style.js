// Blocks of declarations: an element's `style`, a rule's, and a computed style.

import native from 'native';
import { hyphenate } from './base.js';
import { handleOf } from './wrappers.js';

/** What libraries write by accident. Browsers drop it, so it is no sign of CSS that we lack. */
const ACCIDENT = /^(undefined|null|NaN|false|true)/;

const propertyOf = key => (key === 'cssFloat' ? 'float' : hyphenate(key).replace(/^webkit-/, '-$&'));

export class CSSStyleDeclaration {
  constructor() {
    throw new TypeError('illegal constructor');
  }
  get length() {
    return blocks.get(this).properties().length;
  }
  get cssText() {
    return blocks.get(this).read();
  }
  set cssText(css) {
    blocks.get(this).write(`${css ?? ''}`);
  }
  item(index) {
    return blocks.get(this).properties()[index] ?? '';
  }
  [Symbol.iterator]() {
    return blocks.get(this).properties().values();
  }
  getPropertyValue(property) {
    return blocks.get(this).value(property) ?? '';
  }
  getPropertyPriority(property) {
    return native.isImportant(this.cssText, property) ? 'important' : '';
  }
  setProperty(property, value, priority) {
    const text = `${value ?? ''}`;
    const css = this.cssText;
    if (ACCIDENT.test(text) && !native.supports(`${property}:${text}`)) return;
    const changed = native.declare(css, property, text, priority === 'important');
    if (changed !== css) this.cssText = changed;
  }
  removeProperty(property) {
    const old = this.getPropertyValue(property);
    this.setProperty(property, '');
    return old;
  }
}

/** For each declaration, how to `read` and `write` its text, and to get a `value` and its `properties`. */
const blocks = new WeakMap();

const isProperty = key => typeof key === 'string' && !(key in CSSStyleDeclaration.prototype);

/** Shows each property, and each index, as a key. */
const KEYS = {
  get(target, key, style) {
    if (!isProperty(key) || key in target) return Reflect.get(target, key, style);
    const block = blocks.get(style);
    return /^\d/.test(key) ? block.properties()[key] : block.value(propertyOf(key));
  },
  set(target, key, value, style) {
    if (!isProperty(key)) return Reflect.set(target, key, value, style);
    style.setProperty(propertyOf(key), value);
    return true;
  },
  has: (target, key) => key in target || (isProperty(key) && native.declaredValue('', propertyOf(key)) !== undefined),
};

function declaration(block) {
  const style = new Proxy(Object.create(CSSStyleDeclaration.prototype), KEYS);
  blocks.set(style, block);
  return style;
}

/** The declarations in the text that `read` gives. */
export const declaredStyle = (read, write) =>
  declaration({
    read,
    write,
    value: property => native.declaredValue(read(), property),
    properties: () => native.declaredProperties(read()),
  });

export function getComputedStyle(element, pseudoElement) {
  const handle = handleOf(element);
  return declaration({
    read: () => '',
    write() {
      throw new DOMException('a computed style is read-only', 'NoModificationAllowedError');
    },
    value(property) {
      if (`${pseudoElement}`.startsWith(':')) native.unsupported('the computed style of a pseudo-element');
      return native.computedStyle(handle, property);
    },
    properties: native.computedProperties,
  });
}
