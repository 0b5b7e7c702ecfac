// `DOMPoint` and `DOMMatrix`.

import native from 'native';
import { extend, words } from './base.js';

/** A point's four coordinates, or a matrix's sixteen entries, column by column. */
const VALUES = Symbol('values');
const IS_2D = Symbol('is2D');

const COORDINATES = words('x y z w');
const ENTRIES = words('m11 m12 m13 m14 m21 m22 m23 m24 m31 m32 m33 m34 m41 m42 m43 m44');
const IDENTITY = [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1];

/** The entries of a 2D matrix, and their indices. */
const PLANAR = { a: 0, b: 1, c: 4, d: 5, e: 12, f: 13 };
const PLANAR_INDICES = Object.values(PLANAR);

/** Gives both classes a value by its name, which only the second can set. */
function defineValue(readOnly, writable, name, index, onSet) {
  function get() {
    return this[VALUES][index];
  }
  function set(value) {
    this[VALUES][index] = +value;
    onSet?.(this);
  }
  Object.defineProperty(readOnly.prototype, name, { get, enumerable: true, configurable: true });
  Object.defineProperty(writable.prototype, name, { get, set, enumerable: true, configurable: true });
}

const pick = (object, names) => Object.fromEntries(names.map(name => [name, object[name]]));

export class DOMPointReadOnly {
  constructor(x = 0, y = 0, z = 0, w = 1) {
    this[VALUES] = [+x, +y, +z, +w];
  }
  static fromPoint({ x, y, z, w } = {}) {
    return new this(x, y, z, w);
  }
  matrixTransform(matrix) {
    return new DOMPoint(...apply(DOMMatrix.fromMatrix(matrix)[VALUES], this[VALUES]));
  }
  toJSON() {
    return pick(this, COORDINATES);
  }
}

export class DOMPoint extends DOMPointReadOnly {}

COORDINATES.forEach((name, index) => defineValue(DOMPointReadOnly, DOMPoint, name, index));

const apply = (m, [x, y, z, w]) =>
  [0, 1, 2, 3].map(row => m[row] * x + m[4 + row] * y + m[8 + row] * z + m[12 + row] * w);
const product = (left, right) => [0, 4, 8, 12].flatMap(column => apply(left, right.slice(column, column + 4)));
const fromPlanar = (a, b, c, d, e, f) => [a, b, 0, 0, c, d, 0, 0, 0, 0, 1, 0, e, f, 0, 1];
const isPlanar = values => values.every((value, index) => PLANAR_INDICES.includes(index) || value === IDENTITY[index]);
const radians = degrees => (degrees * Math.PI) / 180;

function cofactor(values, index) {
  const [column, row] = [index >> 2, index & 3];
  const [a, b, c, d, e, f, g, h, i] = values.filter((_, other) => other >> 2 !== column && (other & 3) !== row);
  const minor = a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g);
  return (column + row) % 2 ? 0 - minor : minor;
}

/** Exact at right angles. */
function sineAndCosine(degrees) {
  const both = [Math.sin(radians(degrees)), Math.cos(radians(degrees))];
  return degrees % 90 ? both : both.map(value => Math.round(value) + 0);
}

function assign(matrix, values, is2D) {
  [matrix[VALUES], matrix[IS_2D]] = [values, is2D];
  return matrix;
}

const multiply = (matrix, values) => assign(matrix, product(matrix[VALUES], values), matrix[IS_2D] && isPlanar(values));

function parse(matrix, text) {
  const parsed = native.parseCssTransform(text || 'none');
  if (!parsed) throw new DOMException(`\`${text}\` is not a list of transforms`, 'SyntaxError');
  return assign(matrix, ...parsed);
}

/** The six entries of a 2D matrix that a page has given as a dictionary. */
export function planarEntries(init) {
  return Object.entries(PLANAR).map(([name, index]) => {
    const [short, long] = [init?.[name], init?.[ENTRIES[index]]];
    if (short !== undefined && long !== undefined && ![+short].includes(+long))
      throw new TypeError(`${name} and ${ENTRIES[index]} differ`);
    return +(short ?? long ?? IDENTITY[index]);
  });
}

export class DOMMatrixReadOnly {
  constructor(init = [1, 0, 0, 1, 0, 0]) {
    if (typeof init !== 'object' || !init?.[Symbol.iterator]) return parse(this, `${init}`);
    const values = Array.from(init, Number);
    if (values.length !== 6 && values.length !== 16) throw new TypeError('a matrix has 6 or 16 entries');
    assign(this, values.length === 6 ? fromPlanar(...values) : values, values.length === 6);
  }
  static fromMatrix(init) {
    const planar = fromPlanar(...planarEntries(init));
    const values = planar.map((value, index) => +(init?.[ENTRIES[index]] ?? value));
    if (init?.is2D && !isPlanar(values)) throw new TypeError('the matrix is not 2D');
    return assign(new this(), values, Boolean(init?.is2D ?? isPlanar(values)));
  }
  static fromFloat32Array(array) {
    return new this(array);
  }
  static fromFloat64Array(array) {
    return new this(array);
  }
  get is2D() {
    return this[IS_2D];
  }
  get isIdentity() {
    return this[VALUES].every((value, index) => value === IDENTITY[index]);
  }
  flipX() {
    return this.scale(-1, 1);
  }
  flipY() {
    return this.scale(1, -1);
  }
  inverse() {
    return DOMMatrix.fromMatrix(this).invertSelf();
  }
  scaleNonUniform(x = 1, y = 1) {
    return this.scale(x, y);
  }
  transformPoint(point) {
    return DOMPoint.fromPoint(point).matrixTransform(this);
  }
  toFloat32Array() {
    return new Float32Array(this[VALUES]);
  }
  toFloat64Array() {
    return new Float64Array(this[VALUES]);
  }
  toJSON() {
    return pick(this, [...Object.keys(PLANAR), ...ENTRIES, 'is2D', 'isIdentity']);
  }
  toString() {
    if (!this[VALUES].every(Number.isFinite)) throw new DOMException('an entry is not finite', 'InvalidStateError');
    return this.is2D ? `matrix(${planarEntries(this).join(', ')})` : `matrix3d(${this[VALUES].join(', ')})`;
  }
}

export class DOMMatrix extends DOMMatrixReadOnly {
  multiplySelf(other) {
    other = DOMMatrix.fromMatrix(other);
    return assign(this, product(this[VALUES], other[VALUES]), this.is2D && other.is2D);
  }
  preMultiplySelf(other) {
    other = DOMMatrix.fromMatrix(other);
    return assign(this, product(other[VALUES], this[VALUES]), this.is2D && other.is2D);
  }
  translateSelf(x = 0, y = 0, z = 0) {
    return multiply(this, [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, +x, +y, +z, 1]);
  }
  scaleSelf(x = 1, y = x, z = 1, originX = 0, originY = 0, originZ = 0) {
    this.translateSelf(originX, originY, originZ);
    multiply(this, [+x, 0, 0, 0, 0, +y, 0, 0, 0, 0, +z, 0, 0, 0, 0, 1]);
    return this.translateSelf(-originX, -originY, -originZ);
  }
  scale3dSelf(scale = 1, ...origin) {
    return this.scaleSelf(scale, scale, scale, ...origin);
  }
  rotateSelf(x = 0, y, z) {
    if (y === undefined && z === undefined) [x, z] = [0, x];
    return this.rotateAxisAngleSelf(0, 0, 1, z).rotateAxisAngleSelf(0, 1, 0, y).rotateAxisAngleSelf(1, 0, 0, x);
  }
  rotateFromVectorSelf(x = 0, y = 0) {
    return this.rotateSelf((Math.atan2(y, x) * 180) / Math.PI);
  }
  rotateAxisAngleSelf(x = 0, y = 0, z = 0, degrees = 0) {
    const length = Math.hypot(x, y, z);
    if (length === 0) return this;
    [x, y, z] = [x / length, y / length, z / length];
    const [sin, cos] = sineAndCosine(degrees);
    const [diagonal, rest] = [axis => axis * axis + (1 - axis * axis) * cos, 1 - cos];
    const columns = [
      [diagonal(x), x * y * rest + z * sin, x * z * rest - y * sin, 0],
      [x * y * rest - z * sin, diagonal(y), y * z * rest + x * sin, 0],
      [x * z * rest + y * sin, y * z * rest - x * sin, diagonal(z), 0],
      [0, 0, 0, 1],
    ];
    return multiply(this, columns.flat());
  }
  skewXSelf(degrees = 0) {
    return multiply(this, fromPlanar(1, 0, Math.tan(radians(degrees)), 1, 0, 0));
  }
  skewYSelf(degrees = 0) {
    return multiply(this, fromPlanar(1, Math.tan(radians(degrees)), 0, 1, 0, 0));
  }
  invertSelf() {
    const cofactors = this[VALUES].map((_, index, values) => cofactor(values, index));
    const determinant = [0, 1, 2, 3].reduce((sum, row) => sum + this[VALUES][row] * cofactors[row], 0);
    if (!determinant) return assign(this, Array(16).fill(NaN), false);
    const inverse = cofactors.map((_, index) => cofactors[(index & 3) * 4 + (index >> 2)] / determinant + 0);
    return assign(this, inverse, this.is2D);
  }
  setMatrixValue(text) {
    return parse(this, `${text}`);
  }
}

for (const name of words('multiply translate scale scale3d rotate rotateFromVector rotateAxisAngle skewX skewY')) {
  extend(DOMMatrixReadOnly.prototype, {
    [name](...parameters) {
      return DOMMatrix.fromMatrix(this)[`${name}Self`](...parameters);
    },
  });
}

for (const [name, index] of [...Object.entries(PLANAR), ...ENTRIES.map((name, index) => [name, index])]) {
  defineValue(DOMMatrixReadOnly, DOMMatrix, name, index, matrix => (matrix[IS_2D] &&= isPlanar(matrix[VALUES])));
}
