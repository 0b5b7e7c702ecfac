// `FormData`, and its encoding as a request's body.

import { extend, pairMembers } from './base.js';
import { Blob, bytesOfBlob, File } from './blobs.js';

/** The names and values that a control adds when its form is submitted. */
function entriesOf(control, submitter) {
  const { name, type } = control;
  const isButton = control.matches('button') || /^(submit|reset|button|image)$/.test(type);
  const isLeftOut = isButton ? control !== submitter : /^(checkbox|radio)$/.test(type) && !control.checked;
  if (!name || isLeftOut || control.matches('fieldset, output, [disabled], fieldset[disabled] *')) return [];
  if (type === 'file') return [[name, new File([], '', { type: 'application/octet-stream' })]];
  const sources = control.selectedOptions?.filter(option => !option.disabled) ?? [control];
  return sources.map(source => [name, source.value]);
}

function entry(name, value, filename) {
  if (!(value instanceof Blob)) return [`${name}`, `${value}`];
  const isFinal = value instanceof File && filename === undefined;
  return [`${name}`, isFinal ? value : new File([value], filename ?? 'blob', { type: value.type })];
}

export class FormData {
  #entries;
  constructor(form, submitter) {
    this.#entries = form === undefined ? [] : [...form.elements].flatMap(control => entriesOf(control, submitter));
  }
  get [Symbol.toStringTag]() {
    return 'FormData';
  }
  getAll(name) {
    return this.#entries.filter(([key]) => key === `${name}`).map(([, value]) => value);
  }
  get(name) {
    return this.getAll(name)[0] ?? null;
  }
  has(name) {
    return this.get(name) !== null;
  }
  append(name, value, filename) {
    this.#entries.push(entry(name, value, filename));
  }
  delete(name) {
    this.#entries = this.#entries.filter(([key]) => key !== `${name}`);
  }
  set(name, value, filename) {
    const index = this.#entries.findIndex(([key]) => key === `${name}`);
    this.delete(name);
    this.#entries.splice(index < 0 ? Infinity : index, 0, entry(name, value, filename));
  }
  entries() {
    return this.#entries.map(pair => [...pair]).values();
  }
}
extend(FormData.prototype, pairMembers);

/** Gives the bytes and the content type. */
export function multipart(data) {
  const boundary = `----FormBoundary${Math.random().toString(36).slice(2)}`;
  const lines = text => text.replace(/\r?\n|\r/g, '\r\n');
  const quoted = text => `"${text.replace(/["\r\n]/g, encodeURIComponent)}"`;
  const parts = Array.from(data, ([name, value]) => {
    const head = `--${boundary}\r\nContent-Disposition: form-data; name=${quoted(lines(name))}`;
    if (typeof value === 'string') return `${head}\r\n\r\n${lines(value)}\r\n`;
    const type = value.type || 'application/octet-stream';
    return [`${head}; filename=${quoted(value.name)}\r\nContent-Type: ${type}\r\n\r\n`, value, '\r\n'];
  });
  return [bytesOfBlob(new Blob([...parts.flat(), `--${boundary}--\r\n`])), `multipart/form-data; boundary=${boundary}`];
}
