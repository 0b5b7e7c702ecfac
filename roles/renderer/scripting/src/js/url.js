// `URL` and `URLSearchParams`, over the `url` crate.

import native from 'native';
import { extend, load, pairMembers, URL_PARTS } from './base.js';

const OWNER = Symbol('owner');

export class URLSearchParams {
  #own = [];
  constructor(init = '') {
    if (typeof init !== 'object' || init === null) this.#own = native.parseQuery(`${init}`.replace(/^\?/, ''));
    else for (const [name, value] of init[Symbol.iterator] ? init : Object.entries(init)) this.append(name, value);
  }
  get #pairs() {
    return this[OWNER] ? native.parseQuery(this[OWNER].search.slice(1)) : this.#own;
  }
  set #pairs(pairs) {
    if (this[OWNER]) this[OWNER].search = native.writeQuery(pairs);
    else this.#own = pairs;
  }
  get size() {
    return this.#pairs.length;
  }
  getAll(name) {
    return this.#pairs.filter(([key]) => key === `${name}`).map(([, value]) => value);
  }
  get(name) {
    return this.getAll(name)[0] ?? null;
  }
  has(name, value) {
    return this.getAll(name).some(each => value === undefined || each === `${value}`);
  }
  append(name, value) {
    this.#pairs = [...this.#pairs, [`${name}`, `${value}`]];
  }
  delete(name, value) {
    this.#pairs = this.#pairs.filter(
      ([key, each]) => key !== `${name}` || (value !== undefined && each !== `${value}`),
    );
  }
  set(name, value) {
    const index = this.#pairs.findIndex(([key]) => key === `${name}`);
    this.delete(name);
    this.#pairs = this.#pairs.toSpliced(index < 0 ? this.size : index, 0, [`${name}`, `${value}`]);
  }
  sort() {
    this.#pairs = this.#pairs.toSorted(([one], [other]) => (one < other ? -1 : Number(one > other)));
  }
  entries() {
    return this.#pairs.values().map(pair => [...pair]);
  }
  get [Symbol.toStringTag]() {
    return 'URLSearchParams';
  }
  toString() {
    return native.writeQuery(this.#pairs);
  }
}

extend(URLSearchParams.prototype, pairMembers);

export class URL {
  #href;
  constructor(url, base) {
    this.#href = native.parseUrl(url, base === undefined ? null : base);
    if (this.#href == null) throw new TypeError(`${url} is not a URL`);
    Object.defineProperty(this, 'searchParams', { value: Object.assign(new URLSearchParams(), { [OWNER]: this }) });
  }
  toString() {
    return this.#href;
  }
  toJSON() {
    return this.#href;
  }
  static canParse(url, base) {
    return native.parseUrl(url, base === undefined ? null : base) != null;
  }
  static parse(url, base) {
    return URL.canParse(url, base) ? new URL(url, base) : null;
  }
  /** A `data:` URL serves wherever a `blob:` one would, and needs no revoking. */
  static createObjectURL(blob) {
    return load('./blobs.js').dataUrl(blob);
  }
  static revokeObjectURL() {}
  static {
    for (const part of URL_PARTS) {
      Object.defineProperty(this.prototype, part, {
        get() {
          return native.urlPart(this.#href, part);
        },
        set(value) {
          this.#href = native.withUrlPart(this.#href, part, value);
        },
      });
    }
  }
}
