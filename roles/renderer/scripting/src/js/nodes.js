// The tree.

import native from 'native';
import { extend, identifier, keep, quote, words } from './base.js';
import { changeTree } from './custom.js';
import { EventTarget } from './events.js';
import { document, HANDLE, handleOf, isElement, nodeClasses, wrap } from './wrappers.js';

export class NodeList extends Array {
  static get [Symbol.species]() {
    return Array;
  }
  item(index) {
    return this[index] ?? null;
  }
  namedItem(name) {
    return [...this].find(node => node.id === name || node.name === name) ?? null;
  }
}

export const list = handles => Object.setPrototypeOf(handles.map(wrap), NodeList.prototype);

/**
 * Lets the elements of a list be found by their ids and names too. A name such as `sort` hides that
 * method of an array, which lists lack in browsers. A checked radio button stands for its group.
 */
export function named(elements) {
  for (const element of elements) {
    for (const name of [element.id, element.getAttribute('name')]) {
      if (!name || /^(\d+|length|item|namedItem)$/.test(name)) continue;
      if (!Object.hasOwn(elements, name) || (element.type === 'radio' && element.checked))
        Object.defineProperty(elements, name, { value: element, configurable: true });
    }
  }
  return elements;
}

/** A list that is found again whenever the document has changed. */
export function liveList(find) {
  let nodes, version;
  const current = () => (version === (version = native.version()) ? nodes : (nodes = list(find())));
  return new Proxy(list([]), {
    get: (_, key) => current()[key],
    has: (_, key) => key in current(),
    ownKeys: () => Reflect.ownKeys(current()),
    getOwnPropertyDescriptor: (_, key) => Reflect.getOwnPropertyDescriptor(current(), key),
  });
}

/** The scripts that were made by scripts, and run once they are in the document with a source. */
export const unstarted = new Set();

/** Adds to those. `order` says whether it `isAsync` by default, or `isWritten` by `document.write`. */
export function startLater(script, order) {
  keep(script, 'order', () => order);
  unstarted.add(script);
}

export function startScripts() {
  for (const script of unstarted) {
    if (script.isConnected && (script.hasAttribute('src') || script.text)) {
      unstarted.delete(script);
      native.startScript(script[HANDLE], script.async, Boolean(keep(script, 'order').isWritten));
    }
  }
}

function insert(parent, node, before) {
  const handles = [handleOf(parent), handleOf(node), before == null ? null : handleOf(before)];
  changeTree(node, () => native.insert(...handles));
  startScripts();
  return node;
}

/** Makes one node of the nodes and strings that `append` and its like take. */
function gather(items) {
  const nodes = items.map(item => (item instanceof Node ? item : new Text(`${item}`)));
  if (nodes.length === 1) return nodes[0];
  const fragment = new DocumentFragment();
  for (const node of nodes) insert(fragment, node);
  return fragment;
}

function requireChild(parent, child) {
  if (handleOf(parent) !== native.parent(handleOf(child))) throw new DOMException('it is not a child', 'NotFoundError');
}

export const NODE_TYPES = {
  ELEMENT: 1,
  ATTRIBUTE: 2,
  TEXT: 3,
  CDATA_SECTION: 4,
  PROCESSING_INSTRUCTION: 7,
  COMMENT: 8,
  DOCUMENT: 9,
  DOCUMENT_TYPE: 10,
  DOCUMENT_FRAGMENT: 11,
};

const POSITIONS = {
  DISCONNECTED: 1,
  PRECEDING: 2,
  FOLLOWING: 4,
  CONTAINS: 8,
  CONTAINED_BY: 16,
  IMPLEMENTATION_SPECIFIC: 32,
};
const { DISCONNECTED, PRECEDING, FOLLOWING, CONTAINS, CONTAINED_BY, IMPLEMENTATION_SPECIFIC } = POSITIONS;

/** The handles from a node's root down to itself. */
function lineage(node) {
  const handles = [];
  for (let handle = node[HANDLE]; handle != null; handle = native.parent(handle)) handles.unshift(handle);
  return handles;
}

export class Node extends EventTarget {
  constructor() {
    throw new TypeError('illegal constructor');
  }
  get nodeName() {
    return this.tagName ?? { 3: '#text', 8: '#comment', 9: '#document', 11: '#document-fragment' }[this.nodeType];
  }
  get nodeValue() {
    return this instanceof CharacterData ? this.data : null;
  }
  set nodeValue(text) {
    if (this instanceof CharacterData) this.data = text;
  }
  get ownerDocument() {
    if (this.nodeType === 9) return null;
    const root = this.getRootNode();
    return root.nodeType === 9 ? root : document;
  }
  getRootNode() {
    let root = this.isConnected ? document : this;
    while (root.parentNode) root = root.parentNode;
    return root;
  }
  compareDocumentPosition(other) {
    if (handleOf(other) === this[HANDLE]) return 0;
    const [ours, theirs] = [lineage(this), lineage(other)];
    if (ours[0] !== theirs[0])
      return DISCONNECTED | IMPLEMENTATION_SPECIFIC | (theirs[0] < ours[0] ? PRECEDING : FOLLOWING);
    const level = ours.findIndex((handle, index) => handle !== theirs[index]);
    if (level < 0) return CONTAINED_BY | FOLLOWING;
    if (level === theirs.length) return CONTAINS | PRECEDING;
    return native.precedes(theirs[level], ours[level]) ? PRECEDING : FOLLOWING;
  }
  get isConnected() {
    return native.isConnected(this[HANDLE]);
  }
  get parentNode() {
    return wrap(native.parent(this[HANDLE]));
  }
  get parentElement() {
    return isElement(this.parentNode) ? this.parentNode : null;
  }
  get childNodes() {
    return keep(this, 'childNodes', () => liveList(() => native.children(this[HANDLE], false)));
  }
  get firstChild() {
    return wrap(native.edge(this[HANDLE], true, false));
  }
  get lastChild() {
    return wrap(native.edge(this[HANDLE], false, false));
  }
  get nextSibling() {
    return wrap(native.sibling(this[HANDLE], true, false));
  }
  get previousSibling() {
    return wrap(native.sibling(this[HANDLE], false, false));
  }
  get textContent() {
    return this.nodeType === 9 ? null : native.text(this[HANDLE]);
  }
  set textContent(text) {
    if (this.nodeType !== 9) changeTree(this, () => native.setText(this[HANDLE], text ?? ''));
    startScripts();
  }
  get baseURI() {
    return native.resolve('') ?? native.location();
  }
  isEqualNode(node) {
    if (this.nodeName !== node?.nodeName || this.nodeValue !== node.nodeValue) return false;
    const [names, otherNames] = [this, node].map(each => each.getAttributeNames?.() ?? []);
    const [children, others] = [this.childNodes, node.childNodes];
    return (
      names.length === otherNames.length &&
      names.every(name => this.getAttribute(name) === node.getAttribute(name)) &&
      children.length === others.length &&
      children.every((child, index) => child.isEqualNode(others[index]))
    );
  }
  normalize() {
    for (const child of [...this.childNodes]) {
      const previous = child.previousSibling;
      if (child.nodeType !== 3) child.normalize();
      else if (previous?.nodeType === 3 || !child.data) {
        if (child.data) previous.data += child.data;
        child.remove();
      }
    }
  }
  isSameNode(node) {
    return this === node;
  }
  hasChildNodes() {
    return this.firstChild !== null;
  }
  contains(node) {
    while (node && node !== this) node = node.parentNode;
    return node === this;
  }
  cloneNode(deep) {
    return wrap(native.clone(this[HANDLE], Boolean(deep)));
  }
  appendChild(node) {
    return insert(this, node);
  }
  insertBefore(node, before) {
    return insert(this, node, before);
  }
  removeChild(child) {
    requireChild(this, child);
    child.remove();
    return child;
  }
  replaceChild(node, child) {
    insert(this, node, child);
    return node === child ? child : this.removeChild(child);
  }
}

for (const holder of [Node, Node.prototype]) {
  for (const name in NODE_TYPES) holder[`${name}_NODE`] = NODE_TYPES[name];
  for (const name in POSITIONS) holder[`DOCUMENT_POSITION_${name}`] = POSITIONS[name];
}

// Each wrapper has these as its own. Sanitizers take the getters from the prototype, where browsers have them.
for (const name of ['nodeType', 'localName', 'namespaceURI']) {
  Object.defineProperty(Node.prototype, name, {
    get() {
      return Object.hasOwn(this, name) ? this[name] : undefined;
    },
    configurable: true,
  });
}

export class CharacterData extends Node {
  get data() {
    return this.textContent;
  }
  set data(text) {
    this.textContent = text;
  }
  get length() {
    return this.data.length;
  }
  substringData(offset, count) {
    if (offset > this.length) throw new DOMException('the offset is past the end', 'IndexSizeError');
    return this.data.slice(offset, offset + count);
  }
  replaceData(offset, count, text) {
    const end = offset + this.substringData(offset, count).length;
    this.data = this.data.slice(0, offset) + text + this.data.slice(end);
  }
  appendData(text) {
    this.data += text;
  }
  insertData(offset, text) {
    this.replaceData(offset, 0, text);
  }
  deleteData(offset, count) {
    this.replaceData(offset, count, '');
  }
}

export class Text extends CharacterData {
  constructor(text = '') {
    return wrap(native.createText(text, false));
  }
  splitText(offset) {
    const rest = new Text(this.substringData(offset, Infinity));
    this.deleteData(offset, Infinity);
    this.after(rest);
    return rest;
  }
}

export class Comment extends CharacterData {
  constructor(text = '') {
    return wrap(native.createText(text, true));
  }
}

export class DocumentFragment extends Node {
  constructor() {
    return wrap(native.createFragment());
  }
  getElementById(id) {
    return this.querySelector(`[id=${quote(id)}]`);
  }
}

export const select = (scope, selector) => liveList(() => native.query(scope[HANDLE], selector, true));

export const parentMembers = {
  get children() {
    return keep(this, 'children', () => liveList(() => native.children(this[HANDLE], true)));
  },
  get childElementCount() {
    return this.children.length;
  },
  get firstElementChild() {
    return wrap(native.edge(this[HANDLE], true, true));
  },
  get lastElementChild() {
    return wrap(native.edge(this[HANDLE], false, true));
  },
  append(...items) {
    insert(this, gather(items));
  },
  prepend(...items) {
    insert(this, gather(items), this.firstChild);
  },
  replaceChildren(...items) {
    const node = gather(items);
    if (node.contains(this)) throw new DOMException('a node cannot hold itself', 'HierarchyRequestError');
    this.textContent = '';
    insert(this, node);
  },
  querySelector(selector) {
    return wrap(native.query(this[HANDLE], selector, false)[0]);
  },
  querySelectorAll(selector) {
    return list(native.query(this[HANDLE], selector, true));
  },
  getElementsByTagName(name) {
    return select(this, `${name}`.replace(/[^\w*-]/g, '\\$&') || ':not(*)');
  },
  getElementsByTagNameNS(namespace, name) {
    const found = this.getElementsByTagName(name).filter(each => namespace === '*' || each.namespaceURI === namespace);
    return list(found.map(handleOf));
  },
  getElementsByClassName(names) {
    return select(
      this,
      words(`${names}`)
        .map(name => `.${identifier(name)}`)
        .join('') || ':not(*)',
    );
  },
};

/** Inserts `items` at `node`, or past it, without losing the place if they are its neighbours. */
function insertBeside(parent, node, items) {
  while (node && items.includes(node)) node = node.nextSibling;
  if (parent) insert(parent, gather(items), node);
}

export const childMembers = {
  get nextElementSibling() {
    return wrap(native.sibling(this[HANDLE], true, true));
  },
  get previousElementSibling() {
    return wrap(native.sibling(this[HANDLE], false, true));
  },
  remove() {
    changeTree(this, () => native.remove(this[HANDLE]));
  },
  before(...items) {
    insertBeside(this.parentNode, this, items);
  },
  after(...items) {
    insertBeside(this.parentNode, this.nextSibling, items);
  },
  replaceWith(...items) {
    this.after(...items);
    if (!items.includes(this)) this.remove();
  },
};

nodeClasses.set(3, Text).set(8, Comment).set(11, DocumentFragment);
extend(DocumentFragment.prototype, parentMembers);
extend(CharacterData.prototype, childMembers);

/** No node is one, which libraries test for. */
export class ShadowRoot extends DocumentFragment {
  constructor() {
    throw new TypeError('Illegal constructor');
  }
}
