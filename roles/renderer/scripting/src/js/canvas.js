// A canvas's 2D context. Rust has its state and draws. This keeps the values that a page reads back.

import native from 'native';
import { extend, listeners, window } from './base.js';
import { ID, own, Path2D, pathMethods } from './canvas-paths.js';
import { pixelMethods, requireSrgb } from './canvas-pixels.js';
import { DOMMatrix, planarEntries } from './geometry.js';
import { naturalSizes } from './images.js';
import { startTimer } from './timers.js';
import { HANDLE, isElement, wrap } from './wrappers.js';

const STATE = Symbol('state');
const SAVED = Symbol('saved');
const SETTINGS = Symbol('settings');

/** Each canvas that has been used, and its context once a page has asked for it. */
const contexts = new WeakMap();

const NUMBERS = {
  globalAlpha: 1,
  imageSmoothingEnabled: true,
  lineDashOffset: 0,
  lineWidth: 1,
  miterLimit: 10,
  shadowBlur: 0,
  shadowOffsetX: 0,
  shadowOffsetY: 0,
};

const TEXTS = {
  direction: 'inherit',
  font: '10px sans-serif',
  globalCompositeOperation: 'source-over',
  imageSmoothingQuality: 'low',
  letterSpacing: '0px',
  lineCap: 'butt',
  lineJoin: 'miter',
  shadowColor: 'rgba(0, 0, 0, 0)',
  textAlign: 'start',
  textBaseline: 'alphabetic',
  wordSpacing: '0px',
};

const PAINTS = { fillStyle: '#000000', strokeStyle: '#000000' };

/** Properties of which only these values are drawn. The first is the initial one. */
const LIMITED = {
  filter: ['none', ''],
  fontKerning: ['auto', 'normal'],
  fontStretch: ['normal'],
  fontVariantCaps: ['normal'],
  textRendering: ['auto', 'optimizeLegibility', 'geometricPrecision'],
};

function forget(context) {
  context[STATE] = { ...NUMBERS, ...TEXTS, ...PAINTS, dashes: [] };
  context[SAVED] = [];
}

function refuseConstruction() {
  throw new TypeError('only a canvas makes these');
}

export class CanvasGradient {
  constructor() {
    refuseConstruction();
  }
  addColorStop(offset, color) {
    if (!Number.isFinite(+offset)) throw new TypeError('the offset is not finite');
    native.addColorStop(this[ID], +offset, color);
  }
}

export class CanvasPattern {
  constructor() {
    refuseConstruction();
  }
  setTransform(transform) {
    native.transformPattern(this[ID], ...planarEntries(transform));
  }
}

export class TextMetrics {
  constructor() {
    refuseConstruction();
  }
}

const gradient = (...description) => own(Object.create(CanvasGradient.prototype), native.newGradient(...description));

/** A canvas can be drawn and encoded before it has a context. */
function open(canvas, isOpaque = false) {
  native.openCanvas(canvas[HANDLE], isOpaque);
  if (!contexts.has(canvas)) contexts.set(canvas, null);
  return canvas[HANDLE];
}

/** The handle of something to draw, or null if it has not come yet. */
function sourceOf(source) {
  const tag = isElement(source) && source.localName;
  if (tag === 'canvas') return open(source);
  if (tag === 'video' || tag === 'image') return (native.unsupported(`<${tag}> in a canvas`), null);
  if (tag !== 'img') throw new TypeError('the argument is not an image or a canvas');
  const natural = naturalSizes.get(source);
  if (natural?.width === 0) throw new DOMException('the image is broken', 'InvalidStateError');
  return natural ? source[HANDLE] : null;
}

/** The id of the `Path2D` that a method's arguments may begin with, and the rest of them. */
const withPath = parameters =>
  parameters[0] instanceof Path2D ? [parameters.shift()[ID], ...parameters] : [null, ...parameters];

export class CanvasRenderingContext2D {
  constructor() {
    refuseConstruction();
  }
  get canvas() {
    return wrap(this[ID]);
  }
  getContextAttributes() {
    return { ...this[SETTINGS] };
  }
  isContextLost() {
    return false;
  }

  save() {
    if (native.saveCanvas(this[ID])) this[SAVED].push({ ...this[STATE] });
  }
  restore() {
    native.restoreCanvas(this[ID]);
    this[STATE] = this[SAVED].pop() ?? this[STATE];
  }
  reset() {
    native.resetCanvas(this[ID]);
    forget(this);
  }

  scale(x, y) {
    native.transformCanvas(this[ID], false, x, 0, 0, y, 0, 0);
  }
  rotate(angle) {
    const [sin, cos] = [Math.sin(angle), Math.cos(angle)];
    native.transformCanvas(this[ID], false, cos, sin, -sin, cos, 0, 0);
  }
  translate(x, y) {
    native.transformCanvas(this[ID], false, 1, 0, 0, 1, x, y);
  }
  transform(a, b, c, d, e, f) {
    native.transformCanvas(this[ID], false, a, b, c, d, e, f);
  }
  setTransform(...entries) {
    native.transformCanvas(this[ID], true, ...(entries.length < 6 ? planarEntries(entries[0]) : entries.slice(0, 6)));
  }
  resetTransform() {
    native.transformCanvas(this[ID], true, 1, 0, 0, 1, 0, 0);
  }
  getTransform() {
    return new DOMMatrix(native.canvasTransform(this[ID]));
  }

  setLineDash(lengths) {
    const dashes = [...lengths].map(Number);
    if (dashes.length % 2) dashes.push(...dashes);
    if (native.setCanvasDashes(this[ID], ...dashes)) this[STATE].dashes = dashes;
  }
  getLineDash() {
    return [...this[STATE].dashes];
  }
  createLinearGradient(x0, y0, x1, y1) {
    return gradient('linear', x0, y0, x1, y1);
  }
  createRadialGradient(x0, y0, r0, x1, y1, r1) {
    return gradient('radial', x0, y0, r0, x1, y1, r1);
  }
  createConicGradient(angle, x, y) {
    return gradient('conic', angle, x, y);
  }
  createPattern(image, repetition) {
    const [source, kind] = [sourceOf(image), `${repetition ?? ''}` || 'repeat'];
    if (!/^(repeat(-[xy])?|no-repeat)$/.test(kind))
      throw new DOMException(`\`${kind}\` is not a repetition`, 'SyntaxError');
    const repeats = axis => kind === 'repeat' || kind === `repeat-${axis}`;
    const owner = source === null ? null : native.newPattern(source, repeats('x'), repeats('y'));
    return owner ? own(Object.create(CanvasPattern.prototype), owner) : null;
  }

  clearRect(x, y, width, height) {
    native.clearRect(this[ID], x, y, width, height);
  }
  fillRect(x, y, width, height) {
    native.drawRect(this[ID], 'nonzero', x, y, width, height);
  }
  strokeRect(x, y, width, height) {
    native.drawRect(this[ID], 'stroke', x, y, width, height);
  }
  beginPath() {
    native.beginPath(this[ID]);
  }
  fill(...parameters) {
    const [path, rule = 'nonzero'] = withPath(parameters);
    native.drawPath(this[ID], path, rule);
  }
  stroke(...parameters) {
    native.drawPath(this[ID], withPath(parameters)[0], 'stroke');
  }
  clip(...parameters) {
    const [path, rule = 'nonzero'] = withPath(parameters);
    native.clipCanvas(this[ID], path, rule);
  }
  isPointInPath(...parameters) {
    const [path, x, y, rule = 'nonzero'] = withPath(parameters);
    return native.pathCovers(this[ID], path, rule, x, y);
  }
  isPointInStroke(...parameters) {
    const [path, x, y] = withPath(parameters);
    return native.pathCovers(this[ID], path, 'stroke', x, y);
  }
  drawFocusIfNeeded(...parameters) {
    if (parameters.at(-1) === this.canvas.ownerDocument.activeElement) native.unsupported('a focus ring in a canvas');
  }

  fillText(text, x, y, room = Number.MAX_VALUE) {
    native.drawText(this[ID], 'nonzero', text, x, y, room);
  }
  strokeText(text, x, y, room = Number.MAX_VALUE) {
    native.drawText(this[ID], 'stroke', text, x, y, room);
  }
  measureText(text) {
    const [width, left, top, right, bottom, fontTop, fontBottom, hanging, alphabetic] =
      native.measureText(this[ID], text) ?? Array(9).fill(0);
    return {
      __proto__: TextMetrics.prototype,
      width,
      actualBoundingBoxLeft: 0 - left,
      actualBoundingBoxRight: right,
      actualBoundingBoxAscent: 0 - top,
      actualBoundingBoxDescent: bottom,
      fontBoundingBoxAscent: 0 - fontTop,
      fontBoundingBoxDescent: fontBottom,
      hangingBaseline: 0 - hanging,
      alphabeticBaseline: 0 - alphabetic,
      ideographicBaseline: 0 - fontBottom,
    };
  }

  drawImage(image, ...numbers) {
    if (![2, 4].includes(numbers.length) && numbers.length < 8) throw new TypeError('it takes 3, 5 or 9 arguments');
    const source = sourceOf(image);
    if (source !== null) native.drawImage(this[ID], source, ...numbers.slice(0, 8));
  }
}

extend(extend(CanvasRenderingContext2D.prototype, pathMethods(native.traceCanvas)), pixelMethods);

/** `accept` gives the value to read back, or nothing if it is not valid. */
function defineProperties(initials, accept) {
  for (const name of Object.keys(initials)) {
    extend(CanvasRenderingContext2D.prototype, {
      get [name]() {
        return this[STATE][name] ?? LIMITED[name][0];
      },
      set [name](value) {
        const state = this[STATE];
        if (value !== state[name]) state[name] = accept(this[ID], name, value) ?? state[name];
      },
    });
  }
}

defineProperties(NUMBERS, (canvas, name, given) => {
  const value = typeof NUMBERS[name] === 'boolean' ? Boolean(given) : +given;
  return native.setCanvasNumber(canvas, name, +value) ? value : null;
});
defineProperties(TEXTS, native.setCanvasText);
defineProperties(PAINTS, (canvas, name, value) => {
  if (!(value instanceof CanvasGradient || value instanceof CanvasPattern))
    return native.setCanvasText(canvas, name, value);
  native.setCanvasPaint(canvas, name === 'fillStyle', value[ID]);
  return value;
});
defineProperties(LIMITED, (_, name, value) => {
  if (!LIMITED[name].includes(`${value}`)) native.unsupported(`\`${name}\` in a canvas`);
  return `${value}` || null;
});

listeners.canvasResized = canvas => {
  if (contexts.has(canvas)) native.resetCanvas(canvas[HANDLE]);
  if (contexts.get(canvas)) forget(contexts.get(canvas));
};

export function getContext(canvas, kind, options) {
  if (kind !== '2d') {
    const isReal = /^((experimental-)?webgl2?|webgpu|bitmaprenderer)$/.test(kind);
    if (isReal && !contexts.get(canvas)) native.unsupported(`a canvas for ${kind}`);
    return null;
  }
  if (!contexts.get(canvas)) {
    requireSrgb(options);
    const { alpha = true, desynchronized, willReadFrequently } = options ?? {};
    const context = Object.create(CanvasRenderingContext2D.prototype, { [ID]: { value: open(canvas, !alpha) } });
    context[SETTINGS] = {
      alpha: Boolean(alpha),
      colorSpace: 'srgb',
      desynchronized: Boolean(desynchronized),
      willReadFrequently: Boolean(willReadFrequently),
    };
    forget(context);
    contexts.set(canvas, context);
  }
  return contexts.get(canvas);
}

/** The bytes of a PNG file, which is what a type that cannot be made falls back to. */
function encode(canvas, type) {
  // A JPEG has no clear pixels, so the PNG could look different.
  if (`${type}`.toLowerCase() === 'image/jpeg') native.unsupported('a canvas as JPEG');
  const file = native.encodeCanvas(open(canvas));
  return file && new Uint8Array(file);
}

export function toDataURL(canvas, type) {
  const file = encode(canvas, type);
  return file ? `data:image/png;base64,${file.toBase64()}` : 'data:,';
}

export function toBlob(canvas, callback, type) {
  const file = encode(canvas, type);
  startTimer(callback, 0, [file ? new window.Blob([file], { type: 'image/png' }) : null], false);
}
