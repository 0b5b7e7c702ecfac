// Events, their listeners, and `on...` handlers.

import native from 'native';
import { keep, window, words } from './base.js';
import { document, HTML, isElement, isNode } from './wrappers.js';

const STATE = Symbol('state');

export class Event {
  constructor(type, init) {
    const { bubbles = false, cancelable = false, ...rest } = init ?? {};
    Object.assign(this, { composed: false, isTrusted: false }, rest, {
      type: `${type}`,
      bubbles,
      cancelable,
      timeStamp: native.elapsed(),
    });
    Object.assign(this, { target: null, currentTarget: null, eventPhase: 0, defaultPrevented: false });
    this[STATE] = { path: [] };
  }
  get [Symbol.toStringTag]() {
    return this.constructor.name;
  }
  get srcElement() {
    return this.target;
  }
  get cancelBubble() {
    return Boolean(this[STATE]?.isStopped);
  }
  set cancelBubble(stops) {
    if (stops) this.stopPropagation();
  }
  preventDefault() {
    this.defaultPrevented ||= this.cancelable;
  }
  stopPropagation() {
    this[STATE].isStopped = true;
  }
  stopImmediatePropagation() {
    this[STATE].isStopped = this[STATE].isCut = true;
  }
  initEvent(type, bubbles = false, cancelable = false) {
    if (!this[STATE].path.length)
      Object.assign(this, { type: `${type}`, bubbles, cancelable, defaultPrevented: false });
  }
  composedPath() {
    return [...this[STATE].path];
  }
}

export class CustomEvent extends Event {
  constructor(type, init) {
    super(type, { detail: null, ...init });
  }
  initCustomEvent(type, bubbles, cancelable, detail = null) {
    this.initEvent(type, bubbles, cancelable);
    this.detail = detail;
  }
}

export class UIEvent extends Event {
  constructor(type, init) {
    super(type, { detail: 0, view: null, ...init });
  }
}

export const MODIFIERS = { altKey: false, ctrlKey: false, metaKey: false, shiftKey: false };

export class MouseEvent extends UIEvent {
  constructor(type, init) {
    super(type, { ...MODIFIERS, button: 0, buttons: 0, clientX: 0, clientY: 0, relatedTarget: null, ...init });
  }
  initMouseEvent(type, bubbles, cancelable) {
    this.initEvent(type, bubbles, cancelable);
  }
}

const listenersOf = (target, type) => keep(target ?? window, `listeners ${type}`, () => new Set());
const captures = options => Boolean(typeof options === 'object' ? options?.capture : options);
const findListener = (listeners, callback, options) =>
  listeners.values().find(known => known.callback === callback && known.capture === captures(options));

export class EventTarget {
  get [Symbol.toStringTag]() {
    return this.constructor.name;
  }
  addEventListener(type, callback, options) {
    const listeners = listenersOf(this, type);
    if (!callback || options?.signal?.aborted || findListener(listeners, callback, options)) return;
    const listener = { callback, capture: captures(options), once: options?.once };
    listeners.add(listener);
    options?.signal?.addEventListener('abort', () => listeners.delete(listener));
  }
  removeEventListener(type, callback, options) {
    const listeners = listenersOf(this, type);
    listeners.delete(findListener(listeners, callback, options));
  }
  dispatchEvent(event) {
    return dispatch(this ?? window, event);
  }
}

/** The window's handlers that are written on `<body>`. */
const BODY_HANDLERS = ['load', 'error', 'hashchange', 'popstate', 'message', 'resize', 'scroll'];

/** Holds a target's `on...` handler, which follows its attribute whenever that changes. */
function handlerOf(target, type) {
  const onBody = BODY_HANDLERS.includes(type);
  if (onBody && target.namespaceURI === HTML && target.localName === 'body') target = window;
  const slot = keep(target, `on${type}`, () => ({ source: null, callback: null }));
  const element = target === window && onBody ? document.body : target;
  const source = isElement(element) ? element.getAttribute(`on${type}`) : null;
  if (source !== slot.source) {
    Object.assign(slot, { source, callback: null });
    if (source) guarded(() => (slot.callback = Function('event', `with (document) with (this) {${source}\n}`)));
  }
  return slot;
}

function defineHandlers(prototype, types) {
  for (const type of types) {
    Object.defineProperty(prototype, `on${type}`, {
      get() {
        return handlerOf(this ?? window, type).callback;
      },
      set(callback) {
        handlerOf(this ?? window, type).callback = typeof callback === 'function' ? callback : null;
      },
      configurable: true,
    });
  }
}

defineHandlers(EventTarget.prototype, BODY_HANDLERS);
defineHandlers(
  EventTarget.prototype,
  words(`abort animationend blur change click contextmenu dblclick focus input invalid keydown keypress keyup loadend
    loadstart mousedown mouseenter mouseleave mousemove mouseout mouseover mouseup pointerdown pointermove pointerup
    progress readystatechange reset submit timeout toggle transitionend unhandledrejection wheel`),
);

/** Runs a page's callback, whose failure must not stop the ones after it. */
export function guarded(callback) {
  try {
    callback();
  } catch (error) {
    native.uncaught(error);
  }
}

function runHandler(target, event) {
  const { callback } = handlerOf(target, event.type);
  if (!callback || !(`on${event.type}` in Object.getPrototypeOf(target))) return;
  const isError = target === window && event.type === 'error';
  const result = isError ? callback.call(target, event.message, '', 0, 0, event.error) : callback.call(target, event);
  // The window's `onerror` cancels with true, and every other handler with false.
  if (result === isError) event.preventDefault();
}

function runListeners(target, event, capture) {
  const state = event[STATE];
  if (state.isStopped) return;
  event.currentTarget = target;
  event.eventPhase = target === event.target ? 2 : capture ? 1 : 3;
  if (!capture) guarded(() => runHandler(target, event));
  const listeners = listenersOf(target, event.type);
  for (const listener of [...listeners]) {
    if (state.isCut || listener.capture !== capture || !listeners.has(listener)) continue;
    if (listener.once) listeners.delete(listener);
    const { callback } = listener;
    guarded(() => (typeof callback === 'function' ? callback.call(target, event) : callback.handleEvent(event)));
  }
}

/** Gives whether the default action is still wanted. */
export function dispatch(target, event) {
  if (event[STATE].path.length) throw new DOMException('the event is being dispatched', 'InvalidStateError');
  const path = [target];
  for (let node = target; isNode(node) && (node = node.parentNode);) path.push(node);
  if (path.at(-1) === document && event.type !== 'load') path.push(window);
  const outer = window.event;
  window.event = Object.assign(event, { target, [STATE]: { path } });
  for (const stop of path.toReversed()) runListeners(stop, event, true);
  for (const stop of event.bubbles ? path : [target]) runListeners(stop, event, false);
  Object.assign(event, { currentTarget: null, eventPhase: 0, [STATE]: { path: [] } });
  window.event = outer;
  return !event.defaultPrevented;
}

export const fire = (target, type, init) => dispatch(target, new Event(type, init));
