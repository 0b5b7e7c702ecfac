// `XMLHttpRequest`, over `fetch`. A response comes whole, so there is one `progress` event.

import native from 'native';
import { load } from './base.js';
import { DOMParser } from './documents.js';
import { EventTarget, fire } from './events.js';
import { fetch, Headers } from './fetch.js';
import { startTimer, stopTimer } from './timers.js';

const STATES = { UNSENT: 0, OPENED: 1, HEADERS_RECEIVED: 2, LOADING: 3, DONE: 4 };
const { UNSENT, OPENED, HEADERS_RECEIVED, LOADING, DONE } = STATES;

export class XMLHttpRequest extends EventTarget {
  responseType = '';
  withCredentials = false;
  timeout = 0;
  upload = new EventTarget();
  #state = UNSENT;
  /** Its identity tells whether an answer is still wanted. */
  #request = null;
  #type = null;
  #head = null;
  #text = '';
  #body = null;

  get readyState() {
    return this.#state;
  }
  get status() {
    return this.#head?.status ?? 0;
  }
  get statusText() {
    return this.#head?.statusText ?? '';
  }
  get responseURL() {
    return this.#head?.url ?? '';
  }
  get response() {
    return this.#isText ? this.#text : this.#state === DONE ? this.#body : null;
  }
  get responseText() {
    if (!this.#isText) throw new DOMException(`the response is ${this.responseType}`, 'InvalidStateError');
    return this.#text;
  }
  get responseXML() {
    return this.responseType === 'document' ? this.response : null;
  }
  get #isText() {
    return this.responseType === '' || this.responseType === 'text';
  }
  getResponseHeader(name) {
    return this.#head?.headers.get(name) ?? null;
  }
  getAllResponseHeaders() {
    return [...(this.#head?.headers ?? [])].map(([name, value]) => `${name}: ${value}\r\n`).join('');
  }

  open(method, url, ...rest) {
    if (rest.length && !rest[0]) {
      native.unsupported('a synchronous XMLHttpRequest');
      throw new DOMException('a request cannot be synchronous', 'InvalidAccessError');
    }
    const resolved = native.resolve(url);
    if (resolved == null) throw new DOMException(`${url} is not a URL`, 'SyntaxError');
    this.#forget();
    this.#request = { method: `${method}`, url: resolved, headers: new Headers(), isSent: false };
    if (this.#state !== OPENED) this.#enter(OPENED);
  }
  overrideMimeType(type) {
    this.#type = `${type}`;
  }
  setRequestHeader(name, value) {
    this.#unsent().headers.append(name, value);
  }
  send(body) {
    const request = this.#unsent();
    request.isSent = true;
    fire(this, 'loadstart');
    if (this.timeout > 0) request.timer = startTimer(() => this.#fail('timeout'), this.timeout, [], false);
    const credentials = this.withCredentials ? 'include' : 'same-origin';
    const init = {
      method: request.method,
      headers: request.headers,
      credentials,
      body: /^(GET|HEAD)$/i.test(request.method) ? null : body,
    };
    this.#receive(request, init).catch(() => this.#request === request && this.#fail('error'));
  }
  abort() {
    if (this.#request?.isSent && this.#state !== DONE) this.#fail('abort');
    if (this.#state !== DONE) return;
    this.#forget();
    this.#state = UNSENT;
  }

  #unsent() {
    if (this.#state !== OPENED || this.#request.isSent)
      throw new DOMException('the request is not open', 'InvalidStateError');
    return this.#request;
  }
  #enter(state) {
    this.#state = state;
    fire(this, 'readystatechange');
  }
  #forget() {
    stopTimer(this.#request?.timer);
    [this.#request, this.#head, this.#text, this.#body] = [null, null, '', null];
  }
  #fail(type) {
    this.#forget();
    this.#enter(DONE);
    for (const each of [type, 'loadend']) fire(this, each);
  }
  async #receive(request, init) {
    const head = await fetch(request.url, init);
    const [bytes, text] = [await head.clone().arrayBuffer(), await head.text()];
    const progress = { lengthComputable: true, loaded: bytes.byteLength, total: bytes.byteLength };
    // Any listener may abort the request or open another.
    const steps = [
      () => {
        stopTimer(request.timer);
        this.#head = head;
        this.#enter(HEADERS_RECEIVED);
      },
      () => {
        this.#text = text;
        this.#enter(LOADING);
      },
      () => fire(this, 'progress', progress),
      () => {
        this.#body = this.#parse(bytes, text);
        this.#enter(DONE);
        for (const type of ['load', 'loadend']) fire(this, type, progress);
      },
    ];
    for (const step of steps) if (this.#request === request) step();
  }
  #parse(bytes, text) {
    if (this.responseType === 'blob')
      return new (load('./blobs.js').Blob)([bytes], { type: this.getResponseHeader('content-type') ?? '' });
    try {
      if (this.responseType === 'json') return JSON.parse(text);
      if (this.responseType !== 'document') return this.responseType === 'arraybuffer' ? bytes : null;
      return new DOMParser().parseFromString(
        text,
        (this.#type ?? this.getResponseHeader('content-type'))?.split(';')[0],
      );
    } catch {
      return null;
    }
  }
}

for (const holder of [XMLHttpRequest, XMLHttpRequest.prototype]) Object.assign(holder, STATES);
