// `TreeWalker` and `NodeIterator`.

import { NODE_TYPES } from './nodes.js';
import { handleOf } from './wrappers.js';

const [ACCEPT, REJECT, SKIP] = [1, 2, 3];

export const NodeFilter = {
  FILTER_ACCEPT: ACCEPT,
  FILTER_REJECT: REJECT,
  FILTER_SKIP: SKIP,
  SHOW_ALL: 0xffffffff,
};
for (const name in NODE_TYPES) NodeFilter[`SHOW_${name}`] = 1 << (NODE_TYPES[name] - 1);

/** The node after `node` in the order of the markup, within `root`. */
export function following(node, root, skipsChildren = false) {
  if (!skipsChildren && node.firstChild) return node.firstChild;
  for (; node && node !== root; node = node.parentNode) if (node.nextSibling) return node.nextSibling;
  return null;
}

function preceding(node, root) {
  if (node === root) return null;
  let found = node.previousSibling;
  while (found?.lastChild) found = found.lastChild;
  return found ?? node.parentNode;
}

function verdict({ whatToShow, filter }, node) {
  if (!(whatToShow & (1 << (node.nodeType - 1)))) return SKIP;
  return filter ? Number(typeof filter === 'function' ? filter(node) : filter.acceptNode(node)) : ACCEPT;
}

class Traversal {
  constructor(root, whatToShow = NodeFilter.SHOW_ALL, filter = null) {
    handleOf(root);
    Object.assign(this, { root, whatToShow: whatToShow >>> 0, filter });
  }
}

const FORWARD = { first: 'firstChild', next: 'nextSibling' };
const BACKWARD = { first: 'lastChild', next: 'previousSibling' };

export class TreeWalker extends Traversal {
  currentNode = this.root;

  #moveTo(node) {
    this.currentNode = node ?? this.currentNode;
    return node;
  }
  /** The first accepted among `node` and its later siblings, looking inside those that are skipped. */
  #among(node, way) {
    for (; node; node = node[way.next]) {
      const outcome = verdict(this, node);
      const found = outcome === ACCEPT ? node : outcome !== REJECT && this.#among(node[way.first], way);
      if (found) return found;
    }
    return null;
  }
  #sibling(way) {
    for (let node = this.currentNode; node !== this.root;) {
      const found = this.#among(node[way.next], way);
      if (found) return this.#moveTo(found);
      node = node.parentNode;
      if (!node || node === this.root || verdict(this, node) === ACCEPT) break;
    }
    return null;
  }
  /** The last accepted of `node` and its descendants. */
  #lastIn(node) {
    const outcome = verdict(this, node);
    if (outcome === REJECT) return null;
    return this.#lastAmong(node.lastChild) ?? (outcome === ACCEPT ? node : null);
  }
  #lastAmong(node) {
    for (; node; node = node.previousSibling) {
      const found = this.#lastIn(node);
      if (found) return found;
    }
    return null;
  }
  parentNode() {
    for (let node = this.currentNode; node !== this.root && (node = node.parentNode);)
      if (verdict(this, node) === ACCEPT) return this.#moveTo(node);
    return null;
  }
  firstChild() {
    return this.#moveTo(this.#among(this.currentNode.firstChild, FORWARD));
  }
  lastChild() {
    return this.#moveTo(this.#among(this.currentNode.lastChild, BACKWARD));
  }
  nextSibling() {
    return this.#sibling(FORWARD);
  }
  previousSibling() {
    return this.#sibling(BACKWARD);
  }
  nextNode() {
    let outcome = ACCEPT;
    for (let node = this.currentNode; (node = following(node, this.root, outcome === REJECT));)
      if ((outcome = verdict(this, node)) === ACCEPT) return this.#moveTo(node);
    return null;
  }
  previousNode() {
    for (let node = this.currentNode; node && node !== this.root;) {
      const found = this.#lastAmong(node.previousSibling);
      if (found) return this.#moveTo(found);
      node = node.parentNode;
      if (node && verdict(this, node) === ACCEPT) return this.#moveTo(node);
    }
    return null;
  }
}

export class NodeIterator extends Traversal {
  /** The nodes that it has passed. If the last is removed, it goes on from the one before. */
  #passed = [];

  get #last() {
    while (this.#passed.length && !this.root.contains(this.#passed.at(-1))) this.#passed.pop();
    return this.#passed.at(-1);
  }
  nextNode() {
    for (let node; (node = this.#passed.length ? following(this.#last, this.root) : this.root);) {
      this.#passed.push(node);
      if (verdict(this, node) === ACCEPT) return node;
    }
    return null;
  }
  previousNode() {
    for (let node; (node = this.#last);) {
      this.#passed.pop();
      const before = preceding(node, this.root);
      if (before && before !== this.#last) this.#passed.push(before);
      if (verdict(this, node) === ACCEPT) return node;
    }
    return null;
  }
  detach() {}
}
