// Attributes as objects.

import { keep } from './base.js';
import { PREFIXES } from './elements.js';
import { HTML } from './wrappers.js';

export class Attr {
  #value;
  constructor(ownerElement, name) {
    Object.assign(this, { ownerElement, name, nodeName: name, nodeType: 2, specified: true });
    const [prefix, localName] = name.split(':');
    const namespaceURI = Object.keys(PREFIXES).find(namespace => PREFIXES[namespace] === `${prefix}:`);
    const isPlain = !namespaceURI || !localName || ownerElement?.namespaceURI === HTML;
    Object.assign(
      this,
      isPlain ? { namespaceURI: null, prefix: null, localName: name } : { namespaceURI, prefix, localName },
    );
    this.#value = ownerElement?.getAttribute(name) ?? '';
  }
  /** Once the attribute is removed, this is its last known value. */
  get value() {
    return (this.#value = this.ownerElement?.getAttribute(this.name) ?? this.#value);
  }
  set value(text) {
    this.#value = `${text}`;
    if (this.ownerElement?.hasAttribute(this.name)) this.ownerElement.setAttribute(this.name, text);
  }
  get nodeValue() {
    return this.value;
  }
  set nodeValue(text) {
    this.value = text;
  }
  get textContent() {
    return this.value;
  }
  cloneNode() {
    return Object.assign(new Attr(null, this.name), { value: this.value });
  }
}

export function attributeNode(element, name) {
  if (!element.hasAttribute(name)) return null;
  return keep(element, `attribute ${name}`, () => new Attr(element, `${name}`));
}

const owners = new WeakMap();

export class NamedNodeMap {
  get length() {
    return owners.get(this).getAttributeNames().length;
  }
  item(index) {
    return this.getNamedItem(owners.get(this).getAttributeNames()[index] ?? '');
  }
  getNamedItem(name) {
    return attributeNode(owners.get(this), name);
  }
  setNamedItem(attribute) {
    return owners.get(this).setAttributeNode(attribute);
  }
  removeNamedItem(name) {
    return owners.get(this).removeAttributeNode(this.getNamedItem(name));
  }
}
NamedNodeMap.prototype[Symbol.iterator] = Array.prototype.values;

/** An element's `attributes`, by index and by name. */
export function attributeMap(element) {
  const find = key =>
    (typeof key === 'string' && (/^\d+$/.test(key) ? map.item(key) : map.getNamedItem(key))) || undefined;
  const map = new Proxy(new NamedNodeMap(), {
    get: (target, key) => (key in target ? Reflect.get(target, key, map) : find(key)),
    has: (target, key) => key in target || find(key) !== undefined,
    ownKeys: () => Object.keys(element.getAttributeNames()),
    getOwnPropertyDescriptor: (_, key) => find(key) && { value: find(key), enumerable: true, configurable: true },
  });
  owners.set(map, element);
  return map;
}
