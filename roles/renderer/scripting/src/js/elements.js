// What all elements have.

import native from 'native';
import { camelize, extend, hyphenate, keep, listeners, load, record, words } from './base.js';
import { changeAttribute, changeTree, constructCustom } from './custom.js';
import { fire } from './events.js';
import { restartImage } from './images.js';
import { childMembers, Node, NodeList, parentMembers, startScripts, Text, unstarted } from './nodes.js';
import { reflect } from './reflect.js';
import { declaredStyle } from './style.js';
import { document, HANDLE, handleOf, HTML, nodeClasses, SVG, wrap } from './wrappers.js';

/** The prefixes that the parser gives the attributes of these namespaces. */
export const PREFIXES = { 'http://www.w3.org/1999/xlink': 'xlink:', 'http://www.w3.org/XML/1998/namespace': 'xml:' };
const qualified = (namespace, name) => (PREFIXES[namespace] ?? '') + `${name}`.split(':').at(-1);

export const parse = (context, html) => wrap(native.parse(handleOf(context), html));
const attributeName = (element, name) => (element.namespaceURI === HTML ? `${name}`.toLowerCase() : name);
const isRoot = element => element === document.documentElement;

export class DOMRect {
  constructor(x = 0, y = 0, width = 0, height = 0) {
    Object.assign(this, { x, y, width, height });
  }
  get left() {
    return Math.min(this.x, this.x + this.width);
  }
  get top() {
    return Math.min(this.y, this.y + this.height);
  }
  get right() {
    return Math.max(this.x, this.x + this.width);
  }
  get bottom() {
    return Math.max(this.y, this.y + this.height);
  }
  toJSON() {
    return { ...this, left: this.left, top: this.top, right: this.right, bottom: this.bottom };
  }
}

/** Where an element is before any transform. */
export const layoutRect = element => new DOMRect(...native.rectangle(element[HANDLE]));

/** Only the embedder scrolls, so a script that would move something is reported. */
export function requestScroll(element, left, top) {
  if (typeof left === 'object') ({ left, top } = left ?? {});
  const moves = (to, from, room) => to !== undefined && Math.max(0, Math.min(to, room())) !== from;
  const isMoved =
    moves(left, element.scrollLeft, () => (left > 0 ? element.scrollWidth - element.clientWidth : 0)) ||
    moves(top, element.scrollTop, () => (top > 0 ? element.scrollHeight - element.clientHeight : 0));
  if (isMoved) native.unsupported('scrolling by a script');
}

const FOCUSABLE = ':is(a[href], button, input, select, summary, textarea, [tabindex])';

export let focused = null;

function moveFocus(element) {
  const old = focused?.isConnected ? focused : null;
  if (old === element) return;
  focused = element;
  for (const [target, relatedTarget, type, bubbling] of [
    [old, element, 'blur', 'focusout'],
    [element, old, 'focus', 'focusin'],
  ]) {
    if (!target) continue;
    fire(target, type, { relatedTarget });
    fire(target, bubbling, { relatedTarget, bubbles: true });
  }
}

/** Shows the tokens of a list at their indices. */
const TOKEN_INDICES = {
  get: (target, key, tokens) =>
    typeof key === 'string' && /^\d+$/.test(key) ? (tokens.item(key) ?? undefined) : Reflect.get(target, key, tokens),
};

export class DOMTokenList {
  #element;
  constructor(element) {
    this.#element = element;
  }
  #edit(tokens, edit) {
    if (tokens.some(token => token === '')) throw new DOMException('a class is empty', 'SyntaxError');
    if (tokens.some(token => /[\t\n\f\r ]/.test(token)))
      throw new DOMException('a class has a space', 'InvalidCharacterError');
    this.value = [...new Set(edit([...this], tokens.map(String)))].join(' ');
  }
  [Symbol.iterator]() {
    return new Set(words(this.value)).values();
  }
  get value() {
    return this.#element.getAttribute('class') ?? '';
  }
  set value(text) {
    this.#element.setAttribute('class', text);
  }
  get length() {
    return [...this].length;
  }
  item(index) {
    return [...this][index] ?? null;
  }
  values() {
    return this[Symbol.iterator]();
  }
  forEach(callback) {
    [...this].forEach(callback);
  }
  toString() {
    return this.value;
  }
  contains(token) {
    return words(this.value).includes(`${token}`);
  }
  add(...tokens) {
    this.#edit(tokens, (all, added) => [...all, ...added]);
  }
  remove(...tokens) {
    this.#edit(tokens, (all, removed) => all.filter(token => !removed.includes(token)));
  }
  toggle(token, force = !this.contains(token)) {
    this[force ? 'add' : 'remove'](token);
    return Boolean(force);
  }
  replace(old, token) {
    const had = this.contains(old);
    this.#edit([old, token], (all, [from, to]) => all.map(each => (each === from ? to : each)));
    return had;
  }
}

Object.setPrototypeOf(DOMTokenList.prototype, new Proxy({}, TOKEN_INDICES));

export class Element extends Node {
  get tagName() {
    return this.namespaceURI === HTML ? this.localName.toUpperCase() : this.localName;
  }
  getAttribute(name) {
    return native.attribute(this[HANDLE], attributeName(this, name)) ?? null;
  }
  getAttributeNames() {
    return native.attributeNames(this[HANDLE]);
  }
  hasAttribute(name) {
    return this.getAttribute(name) !== null;
  }
  setAttribute(name, value) {
    name = attributeName(this, name);
    changeAttribute(this, name, () => native.setAttribute(this[HANDLE], name, value));
    if (unstarted.has(this)) startScripts();
    if (this.localName === 'img' && ['src', 'srcset', 'crossorigin'].includes(name)) restartImage(this);
    if (name === 'width' || name === 'height') listeners.canvasResized?.(this);
  }
  removeAttribute(name) {
    name = attributeName(this, name);
    const resizes = (name === 'width' || name === 'height') && this.hasAttribute(name);
    changeAttribute(this, name, () => native.removeAttribute(this[HANDLE], name));
    if (resizes) listeners.canvasResized?.(this);
  }
  getAttributeNS(namespace, name) {
    return this.getAttribute(qualified(namespace, name));
  }
  hasAttributeNS(namespace, name) {
    return this.hasAttribute(qualified(namespace, name));
  }
  setAttributeNS(namespace, name, value) {
    this.setAttribute(qualified(namespace, name), value);
  }
  removeAttributeNS(namespace, name) {
    this.removeAttribute(qualified(namespace, name));
  }
  hasAttributes() {
    return this.getAttributeNames().length > 0;
  }
  toggleAttribute(name, force = !this.hasAttribute(name)) {
    if (!force) this.removeAttribute(name);
    else if (!this.hasAttribute(name)) this.setAttribute(name, '');
    return Boolean(force);
  }
  get attributes() {
    return keep(this, 'attributes', () => load('./attributes.js').attributeMap(this));
  }
  getAttributeNode(name) {
    return load('./attributes.js').attributeNode(this, attributeName(this, name));
  }
  setAttributeNode(attribute) {
    const old = this.getAttributeNode(attribute.name)?.cloneNode() ?? null;
    this.setAttribute(attribute.name, attribute.value);
    attribute.ownerElement = this;
    return old;
  }
  removeAttributeNode(attribute) {
    const removed = attribute.cloneNode();
    this.removeAttribute(attribute.name);
    return removed;
  }
  get classList() {
    return keep(this, 'classList', () => new DOMTokenList(this));
  }
  set classList(text) {
    this.setAttribute('class', text);
  }
  get dataset() {
    const name = key => `data-${hyphenate(key)}`;
    return keep(this, 'dataset', () =>
      record(
        {},
        {
          get: key => this.getAttribute(name(key)),
          set: (key, value) => this.setAttribute(name(key), value),
          remove: key => this.removeAttribute(name(key)),
          keys: () =>
            this.getAttributeNames()
              .filter(each => each.startsWith('data-'))
              .map(each => camelize(each.slice(5))),
        },
      ),
    );
  }
  get style() {
    const read = () => this.getAttribute('style') ?? '';
    return keep(this, 'style', () => declaredStyle(read, css => this.setAttribute('style', css)));
  }
  set style(text) {
    this.setAttribute('style', text ?? '');
  }
  get innerHTML() {
    return native.html(this[HANDLE], false);
  }
  set innerHTML(html) {
    const holder = this.localName === 'template' ? this.content : this;
    changeTree(this, () => native.setHtml(this[HANDLE], holder[HANDLE], html === null ? '' : html));
  }
  get outerHTML() {
    return native.html(this[HANDLE], true);
  }
  set outerHTML(html) {
    this.replaceWith(parse(this.parentElement ?? document.body, html));
  }
  insertAdjacentElement(where, node) {
    const method = { beforebegin: 'before', afterbegin: 'prepend', beforeend: 'append', afterend: 'after' }[
      where.toLowerCase()
    ];
    if (!method) throw new DOMException(`${where} is not a position`, 'SyntaxError');
    this[method](node);
    return node;
  }
  insertAdjacentText(where, text) {
    this.insertAdjacentElement(where, new Text(text));
  }
  insertAdjacentHTML(where, html) {
    const context = /afterbegin|beforeend/i.test(where) ? this : (this.parentElement ?? document.body);
    this.insertAdjacentElement(where, parse(context, html));
  }
  matches(selector) {
    return native.closest(this[HANDLE], selector, false) != null;
  }
  closest(selector) {
    return wrap(native.closest(this[HANDLE], selector, true));
  }
  getBoundingClientRect() {
    return new DOMRect(...native.transformed(this[HANDLE], ...native.rectangle(this[HANDLE])));
  }
  getClientRects() {
    return Object.setPrototypeOf(
      native.rectangles(this[HANDLE]).map(area => new DOMRect(...native.transformed(this[HANDLE], ...area))),
      NodeList.prototype,
    );
  }
  get clientLeft() {
    return Math.round(parseFloat(native.computedStyle(this[HANDLE], 'border-left-width'))) || 0;
  }
  get clientTop() {
    return Math.round(parseFloat(native.computedStyle(this[HANDLE], 'border-top-width'))) || 0;
  }
  get clientWidth() {
    return isRoot(this) ? native.viewport()[0] : native.extents(this[HANDLE])[0];
  }
  get clientHeight() {
    return isRoot(this) ? native.viewport()[1] : native.extents(this[HANDLE])[1];
  }
  get scrollWidth() {
    return Math.max(this.clientWidth, native.extents(this[HANDLE])[2]);
  }
  get scrollHeight() {
    return Math.max(this.clientHeight, native.extents(this[HANDLE])[3]);
  }
  get scrollLeft() {
    return isRoot(this) ? native.scroll()[0] : 0;
  }
  get scrollTop() {
    return isRoot(this) ? native.scroll()[1] : 0;
  }
  set scrollLeft(left) {
    requestScroll(this, { left });
  }
  set scrollTop(top) {
    requestScroll(this, { top });
  }
  scrollTo(left, top) {
    requestScroll(this, left, top);
  }
  scroll(left, top) {
    requestScroll(this, left, top);
  }
  scrollBy(left, top) {
    if (typeof left === 'object') ({ left, top } = left ?? {});
    requestScroll(this, this.scrollLeft + (left ?? 0), this.scrollTop + (top ?? 0));
  }
  get shadowRoot() {
    return null;
  }
  attachShadow() {
    native.unsupported('a shadow tree');
    throw new DOMException('there are no shadow trees', 'NotSupportedError');
  }
  scrollIntoView(options) {
    const own = this.getBoundingClientRect();
    const block = options === false ? 'end' : (options?.block ?? 'start');
    for (let box = this.parentElement; box; box = box.parentElement) {
      const isViewport = box === document.documentElement;
      if (!isViewport && /^(visible|clip)$/.test(native.computedStyle(box[HANDLE], 'overflow-y'))) continue;
      const top = isViewport ? 0 : box.getBoundingClientRect().top + box.clientTop;
      const [start, end] = [own.top - top, own.bottom - top - box.clientHeight];
      const distances = { start, end, center: (start + end) / 2, nearest: Math.min(start, Math.max(end, 0)) };
      requestScroll(box, { top: box.scrollTop + Math.round(distances[block]) });
    }
  }
}

/** `svg.js` gives it its members. */
export class SVGElement extends Element {}

/** How far an element is from the padding of its `offsetParent`, on the `left` or at the `top`. */
function offset(element, side, scrolled, border) {
  const { offsetParent } = element;
  if (!element.getClientRects().length) return 0;
  const origin =
    offsetParent && offsetParent !== document.body ? layoutRect(offsetParent)[side] + offsetParent[border] : -scrolled;
  return Math.round(layoutRect(element)[side] - origin);
}

export class HTMLElement extends Element {
  constructor() {
    return constructCustom(new.target);
  }
  get innerText() {
    return this.textContent;
  }
  set innerText(text) {
    const lines = `${text === null ? '' : text}`.split(/\r\n?|\n/);
    this.textContent = lines.shift();
    for (const line of lines) this.append(document.createElement('br'), ...(line ? [line] : []));
  }
  get offsetWidth() {
    return Math.round(layoutRect(this).width);
  }
  get offsetHeight() {
    return Math.round(layoutRect(this).height);
  }
  get offsetLeft() {
    return offset(this, 'left', native.scroll()[0], 'clientLeft');
  }
  get offsetTop() {
    return offset(this, 'top', native.scroll()[1], 'clientTop');
  }
  get offsetParent() {
    const position = element => native.computedStyle(element[HANDLE], 'position');
    if (!this.getClientRects().length || this === document.body || position(this) === 'fixed') return null;
    const landmarks = position(this) === 'static' ? 'body, table, td, th' : 'body';
    let parent = this.parentElement;
    while (parent && position(parent) === 'static' && !parent.matches(landmarks)) parent = parent.parentElement;
    return parent;
  }
  get tabIndex() {
    return this.hasAttribute('tabindex')
      ? parseInt(this.getAttribute('tabindex')) || 0
      : this.matches(FOCUSABLE)
        ? 0
        : -1;
  }
  set tabIndex(index) {
    this.setAttribute('tabindex', index);
  }
  focus() {
    if (this.isConnected && this.matches(`${FOCUSABLE}:not([disabled])`)) moveFocus(this);
  }
  blur() {
    if (focused === this) moveFocus(null);
  }
}

nodeClasses.set(1, Element).set(HTML, HTMLElement).set(SVG, SVGElement);
extend(extend(Element.prototype, parentMembers), childMembers);
reflect(Element.prototype, 'id className role slot');
reflect(HTMLElement.prototype, 'title lang dir nonce accessKey contentEditable ?autofocus ?hidden ?inert');
