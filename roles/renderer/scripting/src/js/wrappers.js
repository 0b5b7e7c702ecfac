// A node has one wrapper for good, which holds the handle that natives know it by.

import native from 'native';
import { load } from './base.js';

export const HTML = 'http://www.w3.org/1999/xhtml';
export const SVG = 'http://www.w3.org/2000/svg';

export const HANDLE = Symbol('handle');
export const wrappers = [];

/** The classes of nodes: by node type, and for elements also by namespace, or `${namespace} ${tag}`. */
export const nodeClasses = new Map();

/** Under the same keys, the functions that define a class when it is first needed. */
export const classMakers = new Map();

export function nodeClass(key) {
  if (!nodeClasses.has(key)) classMakers.get(key)?.();
  return nodeClasses.get(key);
}

export function wrap(handle) {
  if (handle == null) return null;
  if (!wrappers[handle]) {
    const [nodeType, localName, namespaceURI] = native.describe(handle);
    const facts = { [HANDLE]: { value: handle }, nodeType: { value: nodeType } };
    let kind = nodeClasses.get(nodeType);
    if (nodeType === 1) {
      Object.assign(facts, { localName: { value: localName }, namespaceURI: { value: namespaceURI } });
      if (namespaceURI === SVG) load('./svg.js');
      kind = nodeClass(`${namespaceURI} ${localName}`) ?? nodeClass(namespaceURI) ?? kind;
    }
    wrappers[handle] = Object.create(kind.prototype, facts);
  }
  return wrappers[handle];
}

export const isNode = value => value?.[HANDLE] !== undefined;
export const isElement = value => isNode(value) && value.nodeType === 1;

export function handleOf(node) {
  if (!isNode(node)) throw new TypeError('the argument is not a Node');
  return node[HANDLE];
}

/** `document.js` gives it its prototype. */
export const document = Object.create(null, { [HANDLE]: { value: native.document() }, nodeType: { value: 9 } });
wrappers[document[HANDLE]] = document;
