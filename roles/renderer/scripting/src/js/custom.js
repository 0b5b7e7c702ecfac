// Custom elements. Each change to the tree is followed by a look at those that it may have moved.

import native from 'native';
import { identifier, keep } from './base.js';
import { guarded } from './events.js';
import { document, HTML, wrap } from './wrappers.js';

/** Classes by tag. */
const definitions = new Map();
const upgraded = new WeakSet();
const connected = new WeakSet();

/** The element that the constructor which is being called is for. */
let upgrading = null;

/** What `super()` gives the constructor of a custom element. */
export function constructCustom(kind) {
  const tag = customElements.getName(kind);
  if (tag === null) throw new TypeError('illegal constructor');
  const element = upgrading ?? wrap(native.createElement(HTML, tag));
  upgrading = null;
  upgraded.add(element);
  return Object.setPrototypeOf(element, kind.prototype);
}

export function upgrade(element) {
  const kind = element.namespaceURI === HTML && definitions.get(element.localName);
  if (!kind || upgraded.has(element)) return;
  upgraded.add((upgrading = element));
  guarded(() => new kind());
  upgrading = null;
  for (const name of element.getAttributeNames()) announceAttribute(element, name, null);
}

function announceAttribute(element, name, old) {
  if (!element.constructor.observedAttributes?.includes(name)) return;
  guarded(() => element.attributeChangedCallback?.(name, old, element.getAttribute(name)));
}

export function changeAttribute(element, name, change) {
  if (!upgraded.has(element)) return change();
  const old = element.getAttribute(name);
  change();
  if (old !== null || element.hasAttribute(name)) announceAttribute(element, name, old);
}

function announcePlace(element) {
  const { isConnected } = element;
  if (isConnected === connected.has(element)) return;
  upgrade(element);
  connected[isConnected ? 'add' : 'delete'](element);
  guarded(() => element[isConnected ? 'connectedCallback' : 'disconnectedCallback']?.());
}

/** Makes a change that moves `node` or replaces its children. */
export function changeTree(node, change) {
  if (!definitions.size || !node.querySelectorAll) return change();
  const selector = [...definitions.keys()].map(identifier).join();
  const before = [...(definitions.has(node.localName) ? [node] : []), ...node.querySelectorAll(selector)];
  change();
  for (const element of [...before, ...node.querySelectorAll(selector)]) announcePlace(element);
}

const definitionOf = tag => keep(definitions, tag, () => Promise.withResolvers());

export const customElements = {
  define(tag, kind) {
    if (!/^[a-z][^\sA-Z-]*-[^\sA-Z]*$/.test(tag))
      throw new DOMException(`${tag} is not a custom element's name`, 'SyntaxError');
    if (definitions.has(tag) || customElements.getName(kind))
      throw new DOMException(`${tag} is defined already`, 'NotSupportedError');
    definitions.set(tag, kind);
    native.defineElement(tag);
    for (const element of document.querySelectorAll(identifier(tag))) announcePlace(element);
    definitionOf(tag).resolve(kind);
  },
  upgrade(root) {
    for (const element of [root, ...(root.querySelectorAll?.('*') ?? [])]) upgrade(element);
  },
  get: tag => definitions.get(tag),
  getName: kind => definitions.keys().find(tag => definitions.get(tag) === kind) ?? null,
  whenDefined: tag => definitionOf(tag).promise,
};
