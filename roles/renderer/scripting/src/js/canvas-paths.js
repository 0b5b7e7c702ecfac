// `Path2D`, and the methods that it shares with a canvas's context.

import native from 'native';
import { extend } from './base.js';
import { planarEntries } from './geometry.js';

/** What natives know a path, a gradient, a pattern or a context's canvas by. */
export const ID = Symbol('id');
const OWNER = Symbol('owner');

/** Ties a native's value to `object`, so that they are freed together. */
export function own(object, owner) {
  return Object.defineProperties(object, { [OWNER]: { value: owner }, [ID]: { value: owner() } });
}

/** The two radii of each of the four corners. */
function cornerRadii(given) {
  const list = typeof given === 'object' && given?.[Symbol.iterator] ? [...given] : [given];
  if (list.length < 1 || list.length > 4) throw new RangeError('there are from 1 to 4 radii');
  const radii = list.map(each => (typeof each === 'object' ? [each?.x ?? 0, each?.y ?? 0] : [each, each]));
  if (radii.flat().some(radius => radius < 0)) throw new RangeError('a radius is negative');
  const [first, second = first, third = first, fourth = second] = radii;
  return [...first, ...second, ...third, ...fourth];
}

export const pathMethods = trace => ({
  closePath() {
    trace(this[ID], 'closePath');
  },
  moveTo(x, y) {
    trace(this[ID], 'moveTo', x, y);
  },
  lineTo(x, y) {
    trace(this[ID], 'lineTo', x, y);
  },
  quadraticCurveTo(x1, y1, x, y) {
    trace(this[ID], 'quadraticCurveTo', x1, y1, x, y);
  },
  bezierCurveTo(x1, y1, x2, y2, x, y) {
    trace(this[ID], 'bezierCurveTo', x1, y1, x2, y2, x, y);
  },
  arcTo(x1, y1, x2, y2, radius) {
    trace(this[ID], 'arcTo', x1, y1, x2, y2, radius);
  },
  arc(x, y, radius, start, end, isAnticlockwise) {
    trace(this[ID], 'ellipse', x, y, radius, radius, 0, start, end, Boolean(isAnticlockwise));
  },
  ellipse(x, y, across, down, rotation, start, end, isAnticlockwise) {
    trace(this[ID], 'ellipse', x, y, across, down, rotation, start, end, Boolean(isAnticlockwise));
  },
  rect(x, y, width, height) {
    trace(this[ID], 'rect', x, y, width, height);
  },
  roundRect(x, y, width, height, radii = 0) {
    trace(this[ID], 'roundRect', x, y, width, height, ...cornerRadii(radii));
  },
});

export class Path2D {
  constructor(source = '') {
    own(this, native.newPath(source instanceof Path2D ? '' : source));
    if (source instanceof Path2D) this.addPath(source);
  }
  addPath(path, transform) {
    native.addPath(this[ID], path[ID], ...planarEntries(transform));
  }
}

extend(Path2D.prototype, pathMethods(native.tracePath));
