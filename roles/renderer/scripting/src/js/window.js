// The globals.

import native from 'native';
import { extend, onDemand, replaceable, timeOrigin, window } from './base.js';
import { console } from './console.js';
import { customElements } from './custom.js';
import { Document, location } from './document.js';
import { declaration, DOMRect, DOMTokenList, Element, HTMLElement, requestScroll, SVGElement } from './elements.js';
import { CustomEvent, Event, EventTarget, MouseEvent } from './events.js';
import './intl/methods.js';
import { CharacterData, Comment, DocumentFragment, Node, NodeList, ShadowRoot, Text } from './nodes.js';
import { FRAME, startTimer, stopTimer } from './timers.js';
import { document, handleOf } from './wrappers.js';

class Window extends EventTarget {}
Object.setPrototypeOf(window, Window.prototype);

extend(window, {
  Event,
  CustomEvent,
  MouseEvent,
  EventTarget,
  Window,
  Node,
  CharacterData,
  Text,
  Comment,
  Document,
  DocumentFragment,
  ShadowRoot,
  Element,
  HTMLElement,
  SVGElement,
  DOMRect,
  NodeList,
  HTMLCollection: NodeList,
  DOMTokenList,
  window,
  self: window,
  top: window,
  parent: window,
  document,
  console,
  customElements,
  event: undefined,
  navigator: {
    userAgent: 'Bulkhead',
    appName: 'Netscape',
    appVersion: '',
    platform: '',
    vendor: '',
    language: native.locale(),
    languages: [native.locale()],
    cookieEnabled: true,
    onLine: true,
    maxTouchPoints: 0,
  },
  devicePixelRatio: native.scale(),
  get innerWidth() {
    return native.viewport()[0];
  },
  get innerHeight() {
    return native.viewport()[1];
  },
  scrollTo: (left, top) => requestScroll(document.documentElement, left, top),
  get location() {
    return location;
  },
  set location(url) {
    location.href = url;
  },
  Image: function Image(width, height) {
    return Object.assign(
      document.createElement('img'),
      width !== undefined && { width },
      height !== undefined && { height },
    );
  },
  setTimeout: (callback, delay, ...parameters) => startTimer(callback, delay, parameters, false),
  setInterval: (callback, delay, ...parameters) => startTimer(callback, delay, parameters, true),
  requestAnimationFrame: callback => startTimer(() => callback(native.elapsed()), FRAME, [], false),
  clearTimeout: stopTimer,
  clearInterval: stopTimer,
  cancelAnimationFrame: stopTimer,
  getComputedStyle: element =>
    declaration(
      name => native.computedStyle(handleOf(element), name),
      () => {
        throw new DOMException('a computed style is read-only', 'NoModificationAllowedError');
      },
      {},
    ),
  matchMedia: media =>
    Object.assign(new EventTarget(), {
      media,
      matches: native.matchesMedia(media),
      addListener() {},
      removeListener() {},
    }),
  // As where the user has blocked dialogs.
  alert: () => void native.unsupported('a dialog'),
  confirm: () => (native.unsupported('a dialog'), false),
  prompt: () => (native.unsupported('a dialog'), null),
  open(url = '') {
    if (url !== '') native.openWindow(url);
    return null;
  },
});

for (const name of ['scrollX', 'pageXOffset']) replaceable(window, name, () => native.scroll()[0]);
for (const name of ['scrollY', 'pageYOffset']) replaceable(window, name, () => native.scroll()[1]);

window.performance = { timeOrigin, now: () => native.elapsed() };

onDemand('./boxes.js', ['IntersectionObserver', 'ResizeObserver']);
onDemand('./canvas-paths.js', ['Path2D']);
onDemand('./canvas-pixels.js', ['ImageData']);
onDemand('./canvas.js', ['CanvasGradient', 'CanvasPattern', 'CanvasRenderingContext2D', 'TextMetrics']);
onDemand('./date.js', ['Date']);
onDemand('./documents.js', ['DOMParser']);
onDemand('./fetch.js', ['fetch', 'Headers', 'Response']);
onDemand('./geometry.js', ['DOMMatrix', 'DOMMatrixReadOnly', 'DOMPoint', 'DOMPointReadOnly']);
onDemand('./history.js', ['history', 'structuredClone']);
onDemand('./intl/index.js', ['Intl']);
onDemand('./mutations.js', ['MutationObserver']);
onDemand('./storage.js', ['localStorage', 'sessionStorage']);
onDemand('./url.js', ['URL', 'URLSearchParams']);
onDemand('./xhr.js', ['XMLHttpRequest']);

for (const id of native.ids()) {
  if (!(id in window)) replaceable(Window.prototype, id, () => document.getElementById(id) ?? undefined);
}
