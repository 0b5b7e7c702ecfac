// `crypto`, without `subtle`.

import native from 'native';
import { bytesOf } from './encoding.js';

export const crypto = {
  getRandomValues(array) {
    if (!ArrayBuffer.isView(array) || /Float|DataView/.test(array[Symbol.toStringTag]))
      throw new DOMException('the array is not of integers', 'TypeMismatchError');
    bytesOf(array).set(new Uint8Array(native.randomBytes(array.byteLength)));
    return array;
  },
  randomUUID() {
    const bytes = new Uint8Array(native.randomBytes(16));
    // The version and the variant.
    bytes[6] = (bytes[6] & 0x0f) | 0x40;
    bytes[8] = (bytes[8] & 0x3f) | 0x80;
    const hex = Array.from(bytes, byte => byte.toString(16).padStart(2, '0')).join('');
    return hex.replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
  },
};
