// Text as bytes, and bytes as text.

import native from 'native';

/** The bytes of a buffer or of a view, not copied. */
export function bytesOf(source) {
  if (ArrayBuffer.isView(source)) return new Uint8Array(source.buffer, source.byteOffset, source.byteLength);
  if (source instanceof ArrayBuffer) return new Uint8Array(source);
  throw new TypeError('the argument is not a buffer');
}

export class TextEncoder {
  encoding = 'utf-8';
  encode(text = '') {
    return new Uint8Array(native.encode(text));
  }
  encodeInto(text, target) {
    const bytes = this.encode(text);
    let written = Math.min(bytes.length, target.length);
    // Leave out a character that does not fit whole.
    while (bytes[written] >> 6 === 0b10) written--;
    target.set(bytes.subarray(0, written));
    return { read: new TextDecoder('utf-8', { ignoreBOM: true }).decode(bytes.subarray(0, written)).length, written };
  }
}

export class TextDecoder {
  /** Decodes the next part of the stream that has begun, if one has. */
  #decodePart = null;
  constructor(label = 'utf-8', { fatal = false, ignoreBOM = false } = {}) {
    const encoding = native.encodingName(label)?.toLowerCase();
    if (!encoding) throw new RangeError(`${label} is not an encoding`);
    Object.assign(this, { encoding, fatal: Boolean(fatal), ignoreBOM: Boolean(ignoreBOM) });
  }
  decode(source = new Uint8Array(), { stream = false } = {}) {
    const decodePart = this.#decodePart ?? native.decoder(this.encoding, this.fatal, this.ignoreBOM);
    this.#decodePart = stream ? decodePart : null;
    return decodePart(bytesOf(source).toBase64(), !stream);
  }
}
