// `document` and `location`.

import native from 'native';
import { extend, keep, load, quote, URL_PARTS, window, words } from './base.js';
import { upgrade } from './custom.js';
import { focused, parse } from './elements.js';
import { CustomEvent, Event, fire, MouseEvent, UIEvent } from './events.js';
import { Comment, DocumentFragment, named, Node, parentMembers, select, startLater, Text } from './nodes.js';
import { document, HANDLE, HTML, wrap } from './wrappers.js';

let readyState = 'loading';
let currentScript = null;

/** What `document.write` has been given by the present script. */
let written = '';

const completion = Promise.withResolvers();

export class Document extends Node {
  get documentElement() {
    return this.firstElementChild;
  }
  get head() {
    return this.documentElement?.children.find(child => child.localName === 'head') ?? null;
  }
  get body() {
    return this.documentElement?.children.find(child => child.localName === 'body') ?? null;
  }
  get scrollingElement() {
    return this.documentElement;
  }
  get activeElement() {
    return this.contains(focused) ? focused : this.body;
  }
  get compatMode() {
    return native.hasQuirks() ? 'BackCompat' : 'CSS1Compat';
  }
  get implementation() {
    return load('./documents.js').implementation;
  }
  get hidden() {
    return false;
  }
  get visibilityState() {
    return 'visible';
  }
  get defaultView() {
    return window;
  }
  get readyState() {
    return readyState;
  }
  get currentScript() {
    return currentScript;
  }
  get URL() {
    return location.href;
  }
  get documentURI() {
    return this.URL;
  }
  get domain() {
    return location.hostname;
  }
  get referrer() {
    return '';
  }
  get contentType() {
    return 'text/html';
  }
  get dir() {
    return this.documentElement.dir;
  }
  set dir(direction) {
    this.documentElement.dir = direction;
  }
  get forms() {
    return named(this.querySelectorAll('form'));
  }
  get images() {
    return named(this.querySelectorAll('img'));
  }
  get links() {
    return select(this, 'a[href], area[href]');
  }
  get scripts() {
    return select(this, 'script');
  }
  get styleSheets() {
    return this === document ? load('./sheets.js').styleSheets() : [];
  }
  get adoptedStyleSheets() {
    return load('./sheets.js').adoptedStyleSheets;
  }
  set adoptedStyleSheets(sheets) {
    this.adoptedStyleSheets.splice(0, Infinity, ...sheets);
  }
  /** Of the set, only `ready` works. The `load` event waits for the fonts that are in use. */
  get fonts() {
    return keep(this, 'fonts', () => ({
      ready: completion.promise.then(() => this.fonts),
      load: async () => (native.unsupported('`fonts.load` in a script'), []),
    }));
  }
  get location() {
    return location;
  }
  set location(url) {
    location.href = url;
  }
  get cookie() {
    return native.cookies();
  }
  set cookie(line) {
    native.setCookie(line);
  }
  get title() {
    return words(this.querySelector('title')?.textContent ?? '').join(' ');
  }
  set title(text) {
    const title = this.querySelector('title') ?? this.head?.appendChild(this.createElement('title'));
    if (title) title.textContent = `${text}`;
  }
  getElementById(id) {
    return wrap(native.byId(id));
  }
  getElementsByName(name) {
    return select(this, `[name=${quote(name)}]`);
  }
  createElement(name) {
    return this.createElementNS(HTML, `${name}`.toLowerCase());
  }
  createElementNS(namespace, name) {
    const element = wrap(native.createElement(namespace ?? '', name));
    if (namespace === HTML && name === 'script') startLater(element, { isAsync: true });
    upgrade(element);
    return element;
  }
  createTextNode(text) {
    return new Text(`${text}`);
  }
  createComment(text) {
    return new Comment(`${text}`);
  }
  createDocumentFragment() {
    return new DocumentFragment();
  }
  createAttribute(name) {
    return new (load('./attributes.js').Attr)(null, `${name}`.toLowerCase());
  }
  createEvent(name) {
    const kinds = { CustomEvent, Event, HTMLEvent: Event, MouseEvent, UIEvent, ...load('./event-classes.js') };
    const wanted = `${name}`.toLowerCase().replace(/s$/, '');
    const kind = kinds[Object.keys(kinds).find(known => known.toLowerCase() === wanted)];
    if (!kind) throw new DOMException(`there is no ${name}`, 'NotSupportedError');
    return new kind('');
  }
  createRange() {
    return new (load('./range.js').Range)();
  }
  createTreeWalker(root, whatToShow, filter) {
    return new (load('./traversal.js').TreeWalker)(root, whatToShow, filter);
  }
  createNodeIterator(root, whatToShow, filter) {
    return new (load('./traversal.js').NodeIterator)(root, whatToShow, filter);
  }
  evaluate(...parameters) {
    return new (load('./xpath.js').XPathEvaluator)().evaluate(...parameters);
  }
  getSelection() {
    return load('./range.js').selection;
  }
  hasFocus() {
    return true;
  }
  adoptNode(node) {
    node.parentNode?.removeChild(node);
    return node;
  }
  importNode(node, deep) {
    return node.cloneNode(deep);
  }
  write(...parts) {
    if (!currentScript || readyState !== 'loading') {
      native.unsupported('document.write after the document has been parsed');
      throw new DOMException('the document has been parsed', 'InvalidStateError');
    }
    written += parts.join('');
  }
  writeln(...parts) {
    this.write(...parts, '\n');
  }
}

extend(Document.prototype, parentMembers);
Object.setPrototypeOf(document, Document.prototype);

/** Puts what a script wrote after it. It is parsed whole, since a tag may span several writes. */
function flushWritten(script) {
  const html = written;
  written = '';
  if (!html || !script.parentElement) return;
  const fragment = parse(script.parentElement, html);
  for (const each of fragment.querySelectorAll('script')) startLater(each, { isWritten: true });
  if (document.head?.contains(script)) document.body?.prepend(fragment);
  else script.after(fragment);
}

export function enterScript(handle) {
  const outer = currentScript?.[HANDLE];
  currentScript = wrap(handle);
  return outer;
}

export function leaveScript(outer) {
  const script = currentScript;
  currentScript = wrap(outer);
  if (!currentScript) flushWritten(script);
}

export function advance(state) {
  readyState = state;
  if (state === 'complete') completion.resolve();
  fire(document, 'readystatechange');
}

export const location = {
  assign: url => native.navigate(url, false),
  replace: url => native.navigate(url, true),
  reload: () => native.reload(),
  toString: () => location.href,
};

for (const part of URL_PARTS) {
  Object.defineProperty(location, part, {
    get: () => native.urlPart(native.location(), part),
    set(value) {
      native.navigate(part === 'href' ? value : native.withUrlPart(location.href, part, value), false);
    },
    enumerable: true,
  });
}
