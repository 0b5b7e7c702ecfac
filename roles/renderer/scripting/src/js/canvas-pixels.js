// `ImageData`, and the methods of a canvas's context that use it.

import native from 'native';
import { ID } from './canvas-paths.js';

const PIXEL = 4;

function requireArea(width, height) {
  if (!width || !height) throw new DOMException('the width or the height is 0', 'IndexSizeError');
}

function integers(...numbers) {
  if (!numbers.every(number => Math.abs(number) < 2 ** 31)) throw new TypeError('a number is not a 32-bit integer');
  return numbers.map(number => number | 0);
}

/** The start and the length of a span whose length may be negative. */
const forwards = (start, length) => (length < 0 ? [start + length, -length] : [start, length]);

export function requireSrgb(settings) {
  if ((settings?.colorSpace ?? 'srgb') !== 'srgb') native.unsupported('a canvas whose colours are not sRGB');
}

export class ImageData {
  constructor(...parameters) {
    let data = parameters[0] instanceof Uint8ClampedArray ? parameters.shift() : null;
    const width = parameters[0] >>> 0;
    const height = (parameters[1] ?? data?.length / PIXEL / width) >>> 0;
    requireArea(width, height);
    requireSrgb(parameters[2]);
    data ??= new Uint8ClampedArray(width * height * PIXEL);
    if (data.length !== width * height * PIXEL) throw new DOMException('the data is of another size', 'IndexSizeError');
    for (const [name, value] of Object.entries({ data, width, height, colorSpace: 'srgb' })) {
      Object.defineProperty(this, name, { value, enumerable: true });
    }
  }
}

/** The bytes of a rectangle that lies inside an image. */
function crop({ data, width: stride }, left, top, width, height) {
  const bytes = (start, count) => new Uint8Array(data.buffer, data.byteOffset + start * PIXEL, count * PIXEL);
  if (width === stride) return bytes(top * stride, width * height);
  const part = new Uint8Array(width * height * PIXEL);
  for (let row = 0; row < height; row++) part.set(bytes((top + row) * stride + left, width), row * width * PIXEL);
  return part;
}

export const pixelMethods = {
  createImageData(width, height, settings) {
    if (width instanceof ImageData) return new ImageData(width.width, width.height);
    return new ImageData(...integers(width, height).map(Math.abs), settings);
  },
  getImageData(x, y, width, height, settings) {
    [x, y, width, height] = integers(x, y, width, height);
    [[x, width], [y, height]] = [forwards(x, width), forwards(y, height)];
    requireArea(width, height);
    const pixels = native.readPixels(this[ID], x, y, width, height);
    if (!pixels) throw new RangeError('there is no memory for the pixels');
    return new ImageData(new Uint8ClampedArray(pixels), width, height, settings);
  },
  putImageData(image, x, y, left = 0, top = 0, width = image.width, height = image.height) {
    if (!(image instanceof ImageData)) throw new TypeError('the argument is not an ImageData');
    [x, y, left, top, width, height] = integers(x, y, left, top, width, height);
    const inside = ([start, length], whole) => [
      Math.max(start, 0),
      Math.min(start + length, whole) - Math.max(start, 0),
    ];
    [left, width] = inside(forwards(left, width), image.width);
    [top, height] = inside(forwards(top, height), image.height);
    if (width <= 0 || height <= 0) return;
    native.writePixels(this[ID], crop(image, left, top, width, height).toBase64(), x + left, y + top, width, height);
  },
};
