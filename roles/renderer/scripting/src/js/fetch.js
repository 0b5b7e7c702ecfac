// `fetch`. Net decides what may be sent and read, and nothing of an opaque response comes here.

import native from 'native';
import { answers, construct, extend, load, pairMembers } from './base.js';
import { bytesOf, TextDecoder } from './encoding.js';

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
  entries() {
    return [...this.#values.keys()]
      .sort()
      .values()
      .map(name => [name, this.get(name)]);
  }
}
extend(Headers.prototype, pairMembers);

/** Gives a body as `text` or as `bytes`, and the `type` that it implies. */
function extract(body) {
  if (body instanceof ArrayBuffer || ArrayBuffer.isView(body)) return { bytes: bytesOf(body).slice().buffer };
  // The tags tell the classes apart without loading their modules.
  const tag = body[Symbol.toStringTag];
  if (tag === 'Blob' || tag === 'File') return { ...extract(load('./blobs.js').bytesOfBlob(body)), type: body.type };
  if (tag === 'FormData') {
    const [bytes, type] = load('./form-data.js').multipart(body);
    return { bytes: bytes.buffer, type };
  }
  const type = tag === 'URLSearchParams' ? 'application/x-www-form-urlencoded' : 'text/plain';
  return { text: `${body}`, type: `${type};charset=UTF-8` };
}

/** A message's `text`, its `bytes` or both, or null if it has no body. */
const BODY = Symbol('body');

/** What requests and responses share. */
class Message {
  bodyUsed = false;
  constructor(body, headers) {
    this.headers = new Headers(headers);
    this[BODY] = body == null ? null : extract(body);
    if (this[BODY]?.type && !this.headers.has('content-type')) this.headers.set('content-type', this[BODY].type);
  }
  #take() {
    if (this.bodyUsed) throw new TypeError('the body has been read');
    this.bodyUsed = true;
    return this[BODY] ?? { text: '' };
  }
  clone() {
    if (this.bodyUsed) throw new TypeError('the body has been read');
    const copy = construct(Message, [], this.constructor);
    return Object.assign(copy, this, { headers: new Headers(this.headers) });
  }
  async text() {
    const { text, bytes } = this.#take();
    return text?.replace(/^\uFEFF/, '') ?? new TextDecoder().decode(bytes);
  }
  async json() {
    return JSON.parse(await this.text());
  }
  async arrayBuffer() {
    const { text, bytes } = this.#take();
    return bytes?.slice() ?? native.encode(text);
  }
  async bytes() {
    return new Uint8Array(await this.arrayBuffer());
  }
  async blob() {
    return new (load('./blobs.js').Blob)([await this.arrayBuffer()], { type: this.headers.get('content-type') ?? '' });
  }
}

export class Response extends Message {
  constructor(body, { status = 200, statusText = '', headers } = {}) {
    super(body, headers);
    Object.assign(this, { type: 'default', url: '', redirected: false, status, statusText });
  }
  static json(value, init) {
    const headers = new Headers(init?.headers);
    if (!headers.has('content-type')) headers.set('content-type', 'application/json');
    return new Response(JSON.stringify(value), { ...init, headers });
  }
  get body() {
    // Libraries test for streams on a response of their own making.
    if (this.url) native.unsupported('a response as a stream');
    return null;
  }
  get ok() {
    return this.status >= 200 && this.status < 300;
  }
}

const DEFAULTS = {
  method: 'GET',
  mode: 'cors',
  credentials: 'same-origin',
  redirect: 'follow',
  integrity: '',
  signal: null,
};

export class Request extends Message {
  constructor(input, init) {
    const model = input instanceof Request ? input : { ...DEFAULTS, url: native.resolve(input) };
    if (model.url == null) throw new TypeError(`${input} is not a URL`);
    super(init?.body, init?.headers ?? model.headers);
    this[BODY] ??= model[BODY] ?? null;
    this.url = model.url;
    for (const name in DEFAULTS) this[name] = init?.[name] ?? model[name];
  }
}

export async function fetch(input, init) {
  const request = new Request(input, init);
  const { url, signal } = request;
  signal?.throwIfAborted();
  const body = { text: request[BODY]?.text, bytes: request[BODY]?.bytes && bytesOf(request[BODY].bytes).toBase64() };
  const id = native.fetch({ ...request, ...body, headers: [...request.headers] });
  const answer = await new Promise((resolve, reject) => {
    answers.set(id, resolve);
    signal?.addEventListener('abort', () => reject(signal.reason));
  });
  if (answer.error) throw new TypeError(`failed to fetch ${url}: ${answer.error}`);
  // `bytes` is there only if the text has lost some of them.
  const { text = '', bytes, headers, ...head } = answer;
  const isOwn = head.url?.startsWith(`${native.urlPart(native.location(), 'origin')}/`);
  return Object.assign(new Response(null, { headers }), { type: isOwn ? 'basic' : 'cors' }, head, {
    [BODY]: { text, bytes },
  });
}
