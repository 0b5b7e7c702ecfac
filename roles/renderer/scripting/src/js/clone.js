// `structuredClone`.

import { EventTarget } from './events.js';

export function structuredClone(value) {
  const copies = new Map();
  function copy(from) {
    if (typeof from === 'function' || typeof from === 'symbol' || from instanceof EventTarget) {
      throw new DOMException(`${String(from)} cannot be cloned`, 'DataCloneError');
    }
    if (Object(from) !== from) return from;
    if (from[Symbol.toStringTag] === 'Blob' || from[Symbol.toStringTag] === 'File') return from;
    if (copies.has(from)) return copies.get(from);
    const made = shell(from);
    copies.set(from, made);
    if (from instanceof Map) from.forEach((item, key) => made.set(copy(key), copy(item)));
    else if (from instanceof Set) from.forEach(item => made.add(copy(item)));
    else if (!ArrayBuffer.isView(from) && !(from instanceof String))
      for (const key of Object.keys(from)) made[key] = copy(from[key]);
    return made;
  }
  function shell(from) {
    if (Array.isArray(from)) return new Array(from.length);
    if (from instanceof ArrayBuffer) return from.slice();
    if (ArrayBuffer.isView(from))
      return new from.constructor(copy(from.buffer), from.byteOffset, from.length ?? from.byteLength);
    if (from instanceof Error) return Object.assign(new Error(from.message), { name: from.name });
    for (const kind of [Boolean, Date, Number, RegExp, String])
      if (from instanceof kind) return new kind(from.valueOf());
    for (const kind of [Map, Set]) if (from instanceof kind) return new kind();
    return {};
  }
  return copy(value);
}
