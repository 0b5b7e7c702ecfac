// The elements of an SVG. It is loaded when a script first meets one.

import native from 'native';
import { extend, keep, load, words } from './base.js';
import { DOMRect, SVGElement } from './elements.js';
import { NodeList } from './nodes.js';
import { HANDLE, nodeClasses, SVG } from './wrappers.js';

const point = (x, y) => new (load('./geometry.js').DOMPoint)(x, y);
const matrix = entries => new (load('./geometry.js').DOMMatrix)(entries?.length ? entries : undefined);

/** Nothing is animated, so an attribute's two values are one. */
const animated = value => ({ baseVal: value, animVal: value });

const UNITS = ['', '%', 'em', 'ex', 'px', 'cm', 'mm', 'in', 'pt', 'pc'];

export class SVGLength {
  #element;
  #name;
  constructor(element, name) {
    [this.#element, this.#name] = [element, name];
  }
  get value() {
    // A plain number needs no layout.
    const text = this.valueAsString;
    return Number.isNaN(+text) ? (native.svgLength(this.#element[HANDLE], this.#name)[0] ?? 0) : +text;
  }
  set value(number) {
    this.valueAsString = +number;
  }
  get valueAsString() {
    const fills = this.#element.localName === 'svg' && this.#name.length > 1;
    return this.#element.getAttribute(this.#name) ?? (fills ? '100%' : '0');
  }
  set valueAsString(text) {
    this.#element.setAttribute(this.#name, text);
  }
  get valueInSpecifiedUnits() {
    return parseFloat(this.valueAsString) || 0;
  }
  set valueInSpecifiedUnits(number) {
    this.valueAsString = +number + (UNITS[this.unitType - 1] ?? '');
  }
  get unitType() {
    return UNITS.indexOf(/[a-z%]{0,3}$/.exec(this.valueAsString.trim().slice(-3))[0]) + 1;
  }
}

/** A rectangle whose sides are views of the `viewBox` attribute. */
function viewBox(element) {
  const read = () => words((element.getAttribute('viewBox') ?? '').replaceAll(',', ' ')).map(Number);
  const numbers = () => (read().length === 4 ? read() : [0, 0, 0, 0]);
  const sides = words('x y width height').map((name, index) => [
    name,
    {
      get: () => numbers()[index],
      set: value => element.setAttribute('viewBox', numbers().with(index, +value).join(' ')),
      enumerable: true,
    },
  ]);
  return Object.create(DOMRect.prototype, Object.fromEntries(sides));
}

const viewMembers = {
  get viewBox() {
    return keep(this, 'viewBox', () => animated(viewBox(this)));
  },
};

const animatedString = (element, name) => ({
  get baseVal() {
    return element.getAttribute(name) ?? '';
  },
  set baseVal(text) {
    element.setAttribute(name, text);
  },
  get animVal() {
    return this.baseVal;
  },
});

const linkMembers = {
  get href() {
    return animatedString(this, this.hasAttribute('xlink:href') && !this.hasAttribute('href') ? 'xlink:href' : 'href');
  },
};

/** Blitz lays out the outermost `<svg>`, and nothing inside it. */
const isInside = element => element.parentElement instanceof SVGElement;

extend(SVGElement.prototype, {
  get className() {
    return animatedString(this, 'class');
  },
  get ownerSVGElement() {
    return isInside(this) ? this.parentElement.closest('svg') : null;
  },
  get viewportElement() {
    return this.ownerSVGElement;
  },
});

export class SVGGraphicsElement extends SVGElement {
  getBBox() {
    return new DOMRect(...native.svgBounds(this[HANDLE]));
  }
  getCTM() {
    return matrix(native.svgToViewport(this[HANDLE]));
  }
  getScreenCTM() {
    return matrix(native.svgToScreen(this[HANDLE]));
  }
  getBoundingClientRect() {
    return isInside(this) ? new DOMRect(...native.svgClientRect(this[HANDLE])) : super.getBoundingClientRect();
  }
  getClientRects() {
    if (!isInside(this)) return super.getClientRects();
    const area = native.svgClientRect(this[HANDLE]);
    return Object.setPrototypeOf(area.length ? [new DOMRect(...area)] : [], NodeList.prototype);
  }
  /** Of the list, only `consolidate` exists. */
  get transform() {
    const consolidate = () => {
      const numbers = native.parseTransform(this.getAttribute('transform') ?? '');
      if (!numbers) return null;
      this.setAttribute('transform', `matrix(${numbers.join(' ')})`);
      return { type: 1, angle: 0, matrix: matrix(numbers) };
    };
    return { baseVal: { consolidate } };
  }
}

export class SVGGeometryElement extends SVGGraphicsElement {
  getTotalLength() {
    return native.svgPathLength(this[HANDLE])[0];
  }
  getPointAtLength(distance) {
    if (!Number.isFinite(+distance)) throw new TypeError('the distance is not finite');
    return point(...native.svgPointAt(this[HANDLE], +distance));
  }
}

export class SVGTextContentElement extends SVGGraphicsElement {
  getNumberOfChars() {
    return native.svgCharacterCount(this[HANDLE])[0] ?? 0;
  }
  getComputedTextLength() {
    return native.svgTextLength(this[HANDLE], 0, Infinity)[0] ?? 0;
  }
  getSubStringLength(start, count) {
    [start, count] = [start >>> 0, count >>> 0];
    if (start >= this.getNumberOfChars()) throw new DOMException('there is no such character', 'IndexSizeError');
    return native.svgTextLength(this[HANDLE], start, start + count)[0];
  }
}

const rootMembers = {
  createSVGPoint: () => point(),
  createSVGMatrix: () => matrix(),
  createSVGRect: () => new DOMRect(),
};

/** `lengths` are the attributes that it has as an `SVGLength`. */
function defineTag(tag, name, base, lengths, ...members) {
  const kind = class extends base {};
  Object.defineProperty(kind, 'name', { value: `SVG${name}Element` });
  for (const length of words(lengths)) {
    extend(kind.prototype, {
      get [length]() {
        return keep(this, length, () => animated(new SVGLength(this, length)));
      },
    });
  }
  for (const each of members) extend(kind.prototype, each);
  nodeClasses.set(`${SVG} ${tag}`, kind);
  return kind;
}

const AREA = 'x y width height';

export const SVGAElement = defineTag('a', 'A', SVGGraphicsElement, '', linkMembers);
export const SVGCircleElement = defineTag('circle', 'Circle', SVGGeometryElement, 'cx cy r');
export const SVGDefsElement = defineTag('defs', 'Defs', SVGGraphicsElement, '');
export const SVGEllipseElement = defineTag('ellipse', 'Ellipse', SVGGeometryElement, 'cx cy rx ry');
export const SVGForeignObjectElement = defineTag('foreignObject', 'ForeignObject', SVGGraphicsElement, AREA);
export const SVGGElement = defineTag('g', 'G', SVGGraphicsElement, '');
export const SVGImageElement = defineTag('image', 'Image', SVGGraphicsElement, AREA, linkMembers);
export const SVGLineElement = defineTag('line', 'Line', SVGGeometryElement, 'x1 y1 x2 y2');
export const SVGPathElement = defineTag('path', 'Path', SVGGeometryElement, '');
export const SVGPolygonElement = defineTag('polygon', 'Polygon', SVGGeometryElement, '');
export const SVGPolylineElement = defineTag('polyline', 'Polyline', SVGGeometryElement, '');
export const SVGRectElement = defineTag('rect', 'Rect', SVGGeometryElement, `${AREA} rx ry`);
export const SVGSVGElement = defineTag('svg', 'SVG', SVGGraphicsElement, AREA, viewMembers, rootMembers);
export const SVGSwitchElement = defineTag('switch', 'Switch', SVGGraphicsElement, '');
export const SVGSymbolElement = defineTag('symbol', 'Symbol', SVGGraphicsElement, '', viewMembers);
export const SVGTextElement = defineTag('text', 'Text', SVGTextContentElement, '');
export const SVGTextPathElement = defineTag('textPath', 'TextPath', SVGTextContentElement, '', linkMembers);
export const SVGTSpanElement = defineTag('tspan', 'TSpan', SVGTextContentElement, '');
export const SVGUseElement = defineTag('use', 'Use', SVGGraphicsElement, AREA, linkMembers);
