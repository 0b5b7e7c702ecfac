// `Blob`, `File` and `FileReader`. A blob's bytes are in the scripts' heap.

import native from 'native';
import { bytesOf, TextDecoder } from './encoding.js';
import { EventTarget, fire } from './events.js';
import { startTimer, stopTimer } from './timers.js';

const contents = new WeakMap();

export const bytesOfBlob = blob => contents.get(blob);

function join(parts) {
  const isBuffer = part => part instanceof ArrayBuffer || ArrayBuffer.isView(part);
  const chunks = Array.from(parts, part => contents.get(part) ?? bytesOf(isBuffer(part) ? part : native.encode(part)));
  const bytes = new Uint8Array(chunks.reduce((size, chunk) => size + chunk.length, 0));
  chunks.reduce((start, chunk) => (bytes.set(chunk, start), start + chunk.length), 0);
  return bytes;
}

export class Blob {
  constructor(parts = [], { type = '' } = {}) {
    contents.set(this, join(parts));
    this.type = `${type}`.toLowerCase();
  }
  get [Symbol.toStringTag]() {
    return this instanceof File ? 'File' : 'Blob';
  }
  get size() {
    return contents.get(this).length;
  }
  slice(start, end, type) {
    return new Blob([contents.get(this).subarray(start, end)], { type });
  }
  async bytes() {
    return contents.get(this).slice();
  }
  async arrayBuffer() {
    return contents.get(this).slice().buffer;
  }
  async text() {
    return new TextDecoder().decode(contents.get(this));
  }
}

export class File extends Blob {
  constructor(parts, name, { type, lastModified = Date.now() } = {}) {
    super(parts, { type });
    Object.assign(this, { name: `${name}`, lastModified });
  }
}

export function dataUrl(blob) {
  if (!contents.has(blob)) throw new TypeError('the argument is not a Blob');
  return `data:${blob.type || 'application/octet-stream'};base64,${contents.get(blob).toBase64()}`;
}

/** Arguments that one call may safely take. */
const CHUNK = 1 << 13;

/** A string with one character for each byte. */
function binary(bytes) {
  const chunks = [];
  for (let start = 0; start < bytes.length; start += CHUNK)
    chunks.push(String.fromCharCode.apply(null, bytes.subarray(start, start + CHUNK)));
  return chunks.join('');
}

const STATES = { EMPTY: 0, LOADING: 1, DONE: 2 };

export class FileReader extends EventTarget {
  readyState = STATES.EMPTY;
  result = null;
  error = null;
  #timer;

  #read(blob, convert) {
    if (!contents.has(blob)) throw new TypeError('the argument is not a Blob');
    if (this.readyState === STATES.LOADING) throw new DOMException('it is reading already', 'InvalidStateError');
    Object.assign(this, { readyState: STATES.LOADING, result: null });
    const progress = { lengthComputable: true, loaded: blob.size, total: blob.size };
    const finish = () => {
      for (const type of ['loadstart', 'progress']) fire(this, type, progress);
      Object.assign(this, { readyState: STATES.DONE, result: convert(contents.get(blob)) });
      for (const type of ['load', 'loadend']) fire(this, type, progress);
    };
    this.#timer = startTimer(finish, 0, [], false);
  }
  readAsArrayBuffer(blob) {
    this.#read(blob, bytes => bytes.slice().buffer);
  }
  readAsBinaryString(blob) {
    this.#read(blob, binary);
  }
  readAsDataURL(blob) {
    this.#read(blob, () => dataUrl(blob));
  }
  readAsText(blob, label) {
    this.#read(blob, bytes => new TextDecoder(native.encodingName(label)).decode(bytes));
  }
  abort() {
    if (this.readyState !== STATES.LOADING) return;
    stopTimer(this.#timer);
    this.readyState = STATES.DONE;
    for (const type of ['abort', 'loadend']) fire(this, type);
  }
}

for (const holder of [FileReader, FileReader.prototype]) Object.assign(holder, STATES);
