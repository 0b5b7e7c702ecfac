// `IntersectionObserver` and `ResizeObserver`. They look at their targets one frame after a change.

import native from 'native';
import { listeners } from './base.js';
import { DOMRect, Element, layoutRect } from './elements.js';
import { guarded } from './events.js';
import { FRAME, startTimer } from './timers.js';
import { document, handleOf } from './wrappers.js';

/** For each observer that has targets, what was last delivered of each target. */
const watched = new Map();

/** Each observer's callback, and the function that gives a target's entry and the state that it stands for. */
const methods = new WeakMap();

let isScheduled = false;

listeners.layoutChanged = () => {
  if (isScheduled || !watched.size) return;
  isScheduled = true;
  startTimer(look, FRAME, [], false);
};

function look() {
  isScheduled = false;
  for (const [observer, targets] of [...watched]) {
    const { callback, measure } = methods.get(observer);
    const entries = [];
    for (const [target, { state: known, options }] of targets) {
      const [state, entry] = measure(target, options);
      targets.set(target, { state, options });
      if (state !== known) entries.push(entry);
    }
    if (entries.length) guarded(() => callback.call(observer, entries, observer));
  }
}

class BoxObserver {
  constructor(callback, measure) {
    if (typeof callback !== 'function') throw new TypeError('the callback is not a function');
    methods.set(this, { callback, measure });
  }
  observe(target, options) {
    if (!(target instanceof Element)) throw new TypeError('the target is not an Element');
    if (!watched.has(this)) watched.set(this, new Map());
    if (!watched.get(this).has(target)) watched.get(this).set(target, { state: undefined, options });
    native.watchLayout();
  }
  unobserve(target) {
    if (watched.get(this)?.delete(target) && !watched.get(this).size) watched.delete(this);
  }
  disconnect() {
    watched.get(this)?.clear();
    watched.delete(this);
  }
}

const style = (element, property) => native.computedStyle(handleOf(element), property);
const between = (left, top, right, bottom) => new DOMRect(left, top, right - left, bottom - top);

/** Null if they do not even touch. */
function overlap(one, other) {
  const [left, top] = [Math.max(one.left, other.left), Math.max(one.top, other.top)];
  const [right, bottom] = [Math.min(one.right, other.right), Math.min(one.bottom, other.bottom)];
  return left <= right && top <= bottom ? between(left, top, right, bottom) : null;
}

/** In a picture of the full page, all of the page is in sight. */
function viewport() {
  const [width, height] = native.viewport();
  return new DOMRect(0, 0, width, native.isFullPage() ? document.documentElement.scrollHeight : height);
}

function rootBounds({ root, rootMargin }) {
  const area = root instanceof Element ? root.getBoundingClientRect() : viewport();
  const [top, right, bottom, left] = rootMargin
    .split(' ')
    .map(
      (margin, side) => parseFloat(margin) * (margin.endsWith('%') ? (side % 2 ? area.width : area.height) / 100 : 1),
    );
  return between(area.left - left, area.top - top, area.right + right, area.bottom + bottom);
}

function measureIntersection(observer, target) {
  const [bounds, own] = [rootBounds(observer), target.getBoundingClientRect()];
  const isShown = target.getClientRects().length > 0 && (observer.root ?? document).contains(target);
  let seen = isShown ? overlap(own, bounds) : null;
  // The overflow of the body and the root belongs to the viewport.
  for (
    let box = target.parentElement;
    seen && box && box !== observer.root && box !== document.body;
    box = box.parentElement
  ) {
    if (style(box, 'overflow-y') !== 'visible') seen = overlap(seen, box.getBoundingClientRect());
  }
  const area = own.width * own.height;
  const intersectionRatio = seen ? (area ? (seen.width * seen.height) / area : 1) : 0;
  const passed = seen ? observer.thresholds.filter(threshold => threshold <= intersectionRatio).length : 0;
  return [
    passed,
    {
      target,
      time: native.elapsed(),
      isIntersecting: passed > 0,
      intersectionRatio,
      rootBounds: bounds,
      boundingClientRect: own,
      intersectionRect: seen ?? new DOMRect(),
    },
  ];
}

export class IntersectionObserver extends BoxObserver {
  constructor(callback, { root = null, rootMargin = '', threshold = 0 } = {}) {
    super(callback, target => measureIntersection(this, target));
    const [top, right = top, bottom = top, left = right] = (`${rootMargin}`.trim() || '0px').split(/\s+/);
    const margins = [top, right, bottom, left];
    if (!margins.every(margin => /^-?[\d.]+(px|%)$/.test(margin)))
      throw new DOMException('rootMargin is in px or %', 'SyntaxError');
    const thresholds = [threshold]
      .flat()
      .map(Number)
      .sort((one, other) => one - other);
    if (!thresholds.every(each => each >= 0 && each <= 1)) throw new RangeError('a threshold is from 0 to 1');
    Object.assign(this, { root, rootMargin: margins.join(' '), thresholds: thresholds.length ? thresholds : [0] });
  }
  // Entries are delivered as soon as they are made.
  takeRecords() {
    return [];
  }
}

function measureSize(target, options) {
  const [top, right, bottom, left] = ['top', 'right', 'bottom', 'left'].map(
    side => parseFloat(style(target, `padding-${side}`)) || 0,
  );
  const contentRect = new DOMRect(
    left,
    top,
    Math.max(0, target.clientWidth - left - right),
    Math.max(0, target.clientHeight - top - bottom),
  );
  const border = layoutRect(target);
  const sizes = ({ width, height }) => [{ inlineSize: width, blockSize: height }];
  const { width, height } = options?.box === 'border-box' ? border : contentRect;
  return [
    `${width} ${height}`,
    { target, contentRect, contentBoxSize: sizes(contentRect), borderBoxSize: sizes(border) },
  ];
}

export class ResizeObserver extends BoxObserver {
  constructor(callback) {
    super(callback, measureSize);
  }
}
