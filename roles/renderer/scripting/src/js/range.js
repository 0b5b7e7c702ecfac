// `Range`, and a selection that is always empty. A range follows only the changes that it makes itself.

import native from 'native';
import { DOMRect, parse } from './elements.js';
import { CharacterData, DocumentFragment, startLater } from './nodes.js';
import { document, isElement } from './wrappers.js';

const indexOf = node => node.parentNode.childNodes.indexOf(node);
const isText = node => node instanceof CharacterData;
const sizeOf = node => (isText(node) ? node.length : node.childNodes.length);
const before = node => [node.parentNode, indexOf(node)];
const after = node => [node.parentNode, indexOf(node) + 1];

/** The indices that lead from the root to a point. */
function pathTo([node, offset]) {
  const path = [offset];
  for (; node.parentNode; node = node.parentNode) path.unshift(indexOf(node));
  return path;
}

/** -1, 0 or 1, as the first point is before the second, at it or after it. */
function compare(first, second) {
  const [one, other] = [pathTo(first), pathTo(second)];
  const level = one.findIndex((index, each) => index !== other[each]);
  return Math.sign(level < 0 || level === other.length ? one.length - other.length : one[level] - other[level]);
}

/**
 * Appends to `into` what lies in `node` between two paths, of which an empty one is the node's edge.
 * With `takes` it is removed from the node, and otherwise copied.
 */
function transfer(node, [from = 0, ...start], [to = sizeOf(node), ...end], into, takes) {
  if (isText(node)) {
    into.data = node.data.slice(from, to);
    if (takes) node.deleteData(from, to - from);
    return into;
  }
  const children = node.childNodes.slice(from, end.length ? to + 1 : to);
  children.forEach((child, index) => {
    const [head, tail] = [index === 0 ? start : [], index === children.length - 1 ? end : []];
    if (head.length || tail.length) into.append(transfer(child, head, tail, child.cloneNode(false), takes));
    else into.append(takes ? child : child.cloneNode(true));
  });
  return into;
}

export class Range {
  #start = [document, 0];
  #end = this.#start;

  get startContainer() {
    return this.#start[0];
  }
  get startOffset() {
    return this.#start[1];
  }
  get endContainer() {
    return this.#end[0];
  }
  get endOffset() {
    return this.#end[1];
  }
  get collapsed() {
    return this.startContainer === this.endContainer && this.startOffset === this.endOffset;
  }
  get commonAncestorContainer() {
    let node = this.startContainer;
    while (node.parentNode && !node.contains(this.endContainer)) node = node.parentNode;
    return node;
  }
  #point(node, offset) {
    if (offset >>> 0 > sizeOf(node)) throw new DOMException('the offset is past the end', 'IndexSizeError');
    return [node, offset >>> 0];
  }
  get #isInOrder() {
    return (
      this.startContainer.getRootNode() === this.endContainer.getRootNode() && compare(this.#start, this.#end) <= 0
    );
  }
  setStart(node, offset) {
    this.#start = this.#point(node, offset);
    if (!this.#isInOrder) this.collapse(true);
  }
  setEnd(node, offset) {
    this.#end = this.#point(node, offset);
    if (!this.#isInOrder) this.collapse(false);
  }
  setStartBefore(node) {
    this.setStart(...before(node));
  }
  setStartAfter(node) {
    this.setStart(...after(node));
  }
  setEndBefore(node) {
    this.setEnd(...before(node));
  }
  setEndAfter(node) {
    this.setEnd(...after(node));
  }
  selectNode(node) {
    [this.#start, this.#end] = [before(node), after(node)];
  }
  selectNodeContents(node) {
    this.#start = [node, 0];
    this.#end = [node, sizeOf(node)];
  }
  collapse(toStart) {
    this.#start = this.#end = toStart ? this.#start : this.#end;
  }
  cloneRange() {
    const copy = new Range();
    [copy.#start, copy.#end] = [this.#start, this.#end];
    return copy;
  }
  intersectsNode(node) {
    if (node.getRootNode() !== this.startContainer.getRootNode()) return false;
    return !node.parentNode || (compare(before(node), this.#end) < 0 && compare(after(node), this.#start) > 0);
  }
  #contents(takes) {
    const [common, fragment] = [this.commonAncestorContainer, new DocumentFragment()];
    if (this.collapsed) return fragment;
    const depth = pathTo([common, 0]).length - 1;
    const [start, end] = [this.#start, this.#end].map(point => pathTo(point).slice(depth));
    if (isText(common)) fragment.append(transfer(common, start, end, common.cloneNode(), takes));
    else transfer(common, start, end, fragment, takes);
    if (takes) this.#start = this.#end = [common, start[0] + (start.length > 1 ? 1 : 0)];
    return fragment;
  }
  cloneContents() {
    return this.#contents(false);
  }
  extractContents() {
    return this.#contents(true);
  }
  deleteContents() {
    this.#contents(true);
  }
  toString() {
    return this.cloneContents().textContent;
  }
  insertNode(node) {
    const [[container, offset], [endContainer, endOffset], wasCollapsed] = [this.#start, this.#end, this.collapsed];
    const parent = isText(container) ? container.parentNode : container;
    const endNode = endContainer === parent && parent.childNodes[endOffset];
    const next = isText(container) ? container.splitText(offset) : container.childNodes[offset];
    const place = child => (child ? before(child) : [parent, sizeOf(parent)]);
    parent.insertBefore(node, next);
    if (wasCollapsed) this.#end = place(next);
    else if (endContainer === parent) this.#end = place(endNode);
    else if (endContainer === container) this.#end = [next, endOffset - offset];
  }
  surroundContents(parent) {
    parent.replaceChildren(this.extractContents());
    this.insertNode(parent);
    this.selectNode(parent);
  }
  createContextualFragment(html) {
    const element = isElement(this.startContainer) ? this.startContainer : this.startContainer.parentElement;
    const fragment = parse(element && element.localName !== 'html' ? element : document.createElement('body'), html);
    for (const script of fragment.querySelectorAll('script')) startLater(script, { isAsync: true });
    return fragment;
  }
  getClientRects() {
    native.unsupported('the geometry of a range');
    return [];
  }
  getBoundingClientRect() {
    return this.getClientRects()[0] ?? new DOMRect();
  }
  detach() {}
}

const select = () => void native.unsupported('a selection');

export const selection = {
  type: 'None',
  rangeCount: 0,
  isCollapsed: true,
  anchorNode: null,
  anchorOffset: 0,
  focusNode: null,
  focusOffset: 0,
  addRange: select,
  selectAllChildren: select,
  setBaseAndExtent: select,
  removeAllRanges() {},
  empty() {},
  toString: () => '',
};
