// The globals, and last the hooks through which Rust enters.

const timers = new Map();

function startTimer(callback, delay, parameters, repeats) {
  const run =
    typeof callback === 'function' ? () => callback.apply(window, parameters) : () => (0, eval)(`${callback}`);
  const id = native.startTimer(delay | 0, repeats);
  timers.set(id, { run, repeats });
  return id;
}

function stopTimer(id) {
  if (timers.delete(Number(id))) native.stopTimer(Number(id));
}

/** Milliseconds between animation frames. */
const FRAME = 16;

function show(value) {
  try {
    if (value instanceof Element) return `<${value.localName}>`;
    const isData = Array.isArray(value) || (typeof value === 'object' && value?.toString === Object.prototype.toString);
    return isData ? JSON.stringify(value) : String(value);
  } catch {
    return '[object]';
  }
}

function format(values) {
  const substitute = mark => (values.length ? (mark === '%c' ? (values.shift(), '') : show(values.shift())) : mark);
  const first = typeof values[0] === 'string' ? [values.shift().replace(/%[sdifoOc]/g, substitute)] : [];
  return [...first, ...values.map(show)].join(' ');
}

const console = { assert: (holds, ...values) => void (holds || console.error('assertion failed:', ...values)) };
for (const name of words('debug log info warn error trace dir table group groupCollapsed')) {
  console[name] = (...values) => native.log(name, format(values));
}
for (const name of words('groupEnd time timeEnd count clear')) console[name] = () => {};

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
    language: 'en-US',
    languages: ['en-US'],
    cookieEnabled: true,
    onLine: true,
    maxTouchPoints: 0,
  },
  devicePixelRatio: 1,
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
  requestAnimationFrame: callback => startTimer(() => callback(performance.now()), FRAME, [], false),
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

const timeOrigin = Date.now();
window.performance = { timeOrigin, now: () => native.elapsed() };

// There is no `Intl`, so a number is written as in American English, whatever the page asks for.
for (const { prototype } of [Number, BigInt]) {
  prototype.toLocaleString = function (locales, options) {
    requireDefaultLocale(locales, options);
    const number = this.valueOf();
    const digits = `${typeof number === 'number' ? +number.toFixed(3) : number}`;
    return digits.replace(/\d+/, whole => whole.replace(/\B(?=(\d{3})+$)/g, ','));
  };
}

function requireDefaultLocale(locales, options) {
  const isDefault = /^(en|en-us|)$/i.test([locales].flat()[0] ?? '') && !Object.keys(options ?? {}).length;
  if (!isDefault) native.unsupported('a locale or options in toLocaleString');
}

/** What to call when each `fetch` or `import()` ends. */
const answers = new Map();
const awaitAnswer = id => new Promise(resolve => answers.set(id, resolve));

/** What the files that are compiled on demand want to hear of. */
const listeners = { hashChanged: null, layoutChanged: null };

onDemand('date', ['Date'], {
  NativeDate: Date,
  construct: Reflect.construct,
  apply: Reflect.apply,
  timeOrigin,
  requireDefaultLocale,
});
onDemand('url', ['URL', 'URLSearchParams'], { URL_PARTS });
onDemand('storage', ['localStorage', 'sessionStorage'], { record });
const fetching = onDemand('fetch', ['fetch', 'Headers', 'Response'], { awaitAnswer });
const documents = onDemand('documents', ['DOMParser'], { HANDLE, wrappers, Document, quote });
onDemand('xhr', ['XMLHttpRequest'], { fetching, documents, defineHandlers, fire, startTimer, stopTimer });
onDemand('history', ['history', 'structuredClone'], { listeners, fire, startTimer });
onDemand('mutations', ['MutationObserver'], { handleOf, list, wrap, guarded });
onDemand('boxes', ['IntersectionObserver', 'ResizeObserver'], { listeners, handleOf, guarded, startTimer, FRAME });

for (const id of native.ids()) {
  if (!(id in window)) replaceable(Window.prototype, id, () => document.getElementById(id) ?? undefined);
}

return {
  timer(id) {
    const timer = timers.get(id);
    if (!timer?.repeats) timers.delete(id);
    timer?.run();
  },
  answer(id, outcome) {
    const settle = answers.get(id);
    answers.delete(id);
    settle?.(outcome);
  },
  awaitImport(id) {
    const imported = awaitAnswer(id);
    return (resolve, reject) => imported.then(resolve, reject);
  },
  ran: evaluation => void evaluation.catch(native.uncaught),
  resourceEnded(handle, type, width, height) {
    naturalSizes.set(wrap(handle), { width, height });
    fire(wrap(handle), type);
  },
  hashChanged() {
    listeners.hashChanged?.();
    fire(window, 'popstate', { state: null });
    fire(window, 'hashchange');
  },
  layoutChanged: () => void listeners.layoutChanged?.(),
  enterScript(handle) {
    const outer = currentScript?.[HANDLE];
    currentScript = wrap(handle);
    return outer;
  },
  leaveScript(outer) {
    const script = currentScript;
    currentScript = wrap(outer);
    if (!currentScript) flushWritten(script);
  },
  advance(state) {
    readyState = state;
    fire(document, 'readystatechange');
  },
  fire: (handle, type, bubbles) => void fire(wrap(handle) ?? window, type, { bubbles }),
  click: (handle, clientX, clientY) => click(wrap(handle), { clientX, clientY, isTrusted: true }),
  error: (message, error) => fire(window, 'error', { cancelable: true, message, error }),
  rejection: (promise, reason) => fire(window, 'unhandledrejection', { cancelable: true, promise, reason }),
};
