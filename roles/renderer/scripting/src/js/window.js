// The globals.

import native from 'native';
import { extend, onDemand, replaceable, window, words } from './base.js';
import { console } from './console.js';
import { customElements } from './custom.js';
import { Document, location } from './document.js';
import { DOMRect, DOMTokenList, Element, HTMLElement, requestScroll, SVGElement } from './elements.js';
import { CustomEvent, Event, EventTarget, MouseEvent, UIEvent } from './events.js';
import './intl/methods.js';
import { CharacterData, Comment, DocumentFragment, Node, NodeList, ShadowRoot, Text } from './nodes.js';
import { CSSStyleDeclaration, getComputedStyle } from './style.js';
import { FRAME, startTimer, stopTimer } from './timers.js';
import { document } from './wrappers.js';

/** Milliseconds that an idle callback is told it has, as in browsers. */
const IDLE = 50;

function idlePeriod() {
  const end = native.elapsed() + IDLE;
  return { didTimeout: false, timeRemaining: () => Math.max(0, end - native.elapsed()) };
}

/** The screen is as large as the viewport, and so tells nothing of the machine. */
function screen() {
  const [width, height] = native.viewport();
  return { width, height, availWidth: width, availHeight: height, colorDepth: 24, pixelDepth: 24 };
}

class Window extends EventTarget {}
Object.setPrototypeOf(window, Window.prototype);

extend(window, {
  Event,
  CustomEvent,
  UIEvent,
  MouseEvent,
  EventTarget,
  Window,
  Node,
  CharacterData,
  Text,
  Comment,
  Document,
  HTMLDocument: Document,
  DocumentFragment,
  ShadowRoot,
  Element,
  HTMLElement,
  SVGElement,
  DOMRect,
  NodeList,
  HTMLCollection: NodeList,
  DOMTokenList,
  CSSStyleDeclaration,
  window,
  self: window,
  top: window,
  parent: window,
  frames: window,
  frameElement: null,
  opener: null,
  name: '',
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
  scroll: (left, top) => requestScroll(document.documentElement, left, top),
  scrollBy: (left, top) => document.documentElement.scrollBy(left, top),
  focus() {},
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
  requestIdleCallback: callback => startTimer(() => callback(idlePeriod()), 0, [], false),
  cancelIdleCallback: stopTimer,
  reportError: error => native.uncaught(error),
  getComputedStyle,
  getSelection: () => document.getSelection(),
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
  print() {},
  open(url = '') {
    if (url !== '') native.openWindow(url);
    return null;
  },
});

for (const name of ['scrollX', 'pageXOffset']) replaceable(window, name, () => native.scroll()[0]);
for (const name of ['scrollY', 'pageYOffset']) replaceable(window, name, () => native.scroll()[1]);

replaceable(window, 'outerWidth', () => native.viewport()[0]);
replaceable(window, 'outerHeight', () => native.viewport()[1]);
replaceable(window, 'origin', () => location.origin);
replaceable(window, 'screen', screen);

onDemand('./abort.js', ['AbortController', 'AbortSignal']);
onDemand('./attributes.js', ['Attr', 'NamedNodeMap']);
onDemand('./blobs.js', ['Blob', 'File', 'FileReader']);
onDemand('./boxes.js', ['IntersectionObserver', 'ResizeObserver']);
onDemand('./canvas-paths.js', ['Path2D']);
onDemand('./canvas-pixels.js', ['ImageData']);
onDemand('./canvas.js', ['CanvasGradient', 'CanvasPattern', 'CanvasRenderingContext2D', 'TextMetrics']);
onDemand('./clone.js', ['structuredClone']);
onDemand('./crypto.js', ['crypto']);
onDemand('./date.js', ['Date']);
onDemand('./documents.js', ['DOMParser']);
onDemand('./encoding.js', ['TextDecoder', 'TextEncoder']);
onDemand(
  './event-classes.js',
  words(`AnimationEvent ErrorEvent FocusEvent HashChangeEvent InputEvent KeyboardEvent MessageEvent PointerEvent
    PopStateEvent ProgressEvent PromiseRejectionEvent StorageEvent SubmitEvent TransitionEvent WheelEvent`),
);
onDemand('./fetch.js', ['fetch', 'Headers', 'Request', 'Response']);
onDemand('./form-data.js', ['FormData']);
onDemand('./forms.js', ['Option']);
onDemand('./geometry.js', ['DOMMatrix', 'DOMMatrixReadOnly', 'DOMPoint', 'DOMPointReadOnly']);
onDemand('./history.js', ['history']);
onDemand('./intl/index.js', ['Intl']);
onDemand('./messages.js', ['MessageChannel', 'MessagePort', 'postMessage']);
onDemand('./mutations.js', ['MutationObserver']);
onDemand('./performance.js', ['performance']);
onDemand('./range.js', ['Range']);
onDemand(
  './sheets.js',
  words(`CSS CSSFontFaceRule CSSGroupingRule CSSImportRule CSSKeyframeRule CSSKeyframesRule CSSLayerBlockRule
    CSSMediaRule CSSRule CSSRuleList CSSStyleRule CSSStyleSheet CSSSupportsRule`),
);
onDemand('./storage.js', ['localStorage', 'sessionStorage']);
onDemand('./svg.js', [
  'SVGLength',
  ...words(`A Circle Defs Ellipse ForeignObject G Geometry Graphics Image Line Path Polygon Polyline Rect SVG Switch
    Symbol Text TextContent TextPath TSpan Use`).map(name => `SVG${name}Element`),
]);
onDemand('./traversal.js', ['NodeFilter', 'NodeIterator', 'TreeWalker']);
onDemand('./url.js', ['URL', 'URLSearchParams']);
onDemand('./xhr.js', ['XMLHttpRequest']);
onDemand('./xpath.js', ['XPathEvaluator', 'XPathResult']);

for (const id of native.ids()) {
  if (!(id in window)) replaceable(Window.prototype, id, () => document.getElementById(id) ?? undefined);
}
