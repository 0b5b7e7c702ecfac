// `fetch`. Net decides what may be sent and read, and nothing of an opaque response comes here.

import native from 'native';
import { awaitAnswer } from './base.js';
import { URLSearchParams } from './url.js';

function headerName(name) {
  if (!/^[\w!#$%&'*+.^`|~-]+$/.test(name)) throw new TypeError(`${name} is not a header name`);
  return `${name}`.toLowerCase();
}

export class Headers {
  #values = new Map();
  constructor(init = {}) {
    for (const [name, value] of init[Symbol.iterator] ? init : Object.entries(init)) this.append(name, value);
  }
  get(name) {
    return this.#values.get(headerName(name)) ?? null;
  }
  has(name) {
    return this.#values.has(headerName(name));
  }
  set(name, value) {
    this.#values.set(headerName(name), `${value}`.trim());
  }
  append(name, value) {
    this.set(name, this.has(name) ? `${this.get(name)}, ${value}` : value);
  }
  delete(name) {
    this.#values.delete(headerName(name));
  }
  [Symbol.iterator]() {
    return this.entries();
  }
  keys() {
    return [...this.#values.keys()].sort().values();
  }
  values() {
    return this.keys().map(name => this.get(name));
  }
  entries() {
    return this.keys().map(name => [name, this.get(name)]);
  }
  forEach(callback) {
    for (const [name, value] of this) callback(value, name, this);
  }
}

const BODY = Symbol('body');

export class Response {
  constructor(text = '', { status = 200, statusText = '', headers } = {}) {
    Object.assign(this, { type: 'default', url: '', redirected: false, status, statusText, bodyUsed: false });
    this.headers = new Headers(headers);
    // `bytes` is there only if the text has lost some of them.
    this[BODY] = { text: `${text ?? ''}`, bytes: undefined };
  }
  #take() {
    if (this.bodyUsed) throw new TypeError('the body has been read');
    this.bodyUsed = true;
    return this[BODY];
  }
  get ok() {
    return this.status >= 200 && this.status < 300;
  }
  clone() {
    if (this.bodyUsed) throw new TypeError('the body has been read');
    return Object.assign(new Response(), this);
  }
  async text() {
    return this.#take().text.replace(/^\uFEFF/, '');
  }
  async json() {
    return JSON.parse(await this.text());
  }
  async arrayBuffer() {
    const { text, bytes } = this.#take();
    return bytes?.slice() ?? native.encode(text);
  }
}

/** Gives a body as text or as an array of bytes, and the type that it implies. */
function upload(body) {
  if (body == null) return [];
  if (body instanceof ArrayBuffer) body = new Uint8Array(body);
  if (ArrayBuffer.isView(body)) return [[...new Uint8Array(body.buffer, body.byteOffset, body.byteLength)]];
  const type = body instanceof URLSearchParams ? 'application/x-www-form-urlencoded' : 'text/plain';
  return [`${body}`, `${type};charset=UTF-8`];
}

export async function fetch(url, init) {
  const {
    method = 'GET',
    mode = 'cors',
    credentials = 'same-origin',
    redirect = 'follow',
    integrity = '',
  } = init ?? {};
  const headers = new Headers(init?.headers);
  const [body, type] = upload(init?.body);
  if (type && !headers.has('content-type')) headers.set('content-type', type);
  const id = native.fetch({ url, method, mode, credentials, redirect, integrity, headers: [...headers], body });
  const answer = await awaitAnswer(id);
  if (answer.error) throw new TypeError(`failed to fetch ${url}: ${answer.error}`);
  const { text = '', bytes, headers: received, ...head } = answer;
  const isOwn = head.url?.startsWith(`${native.urlPart(native.location(), 'origin')}/`);
  return Object.assign(new Response('', { headers: received }), { type: isOwn ? 'basic' : 'cors' }, head, {
    [BODY]: { text, bytes },
  });
}
