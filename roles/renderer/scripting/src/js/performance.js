// `performance`. Its only entries are a page's own marks and measures.

import native from 'native';
import { timeOrigin } from './base.js';

let entries = [];

function add(entryType, name, startTime, duration, detail = null) {
  entries.push({ entryType, name: `${name}`, startTime, duration, detail });
  return entries.at(-1);
}

function clear(type, name) {
  entries = entries.filter(entry => entry.entryType !== type || (name !== undefined && entry.name !== name));
}

/** A time, or that of the last mark of this name. */
function timeOf(mark) {
  if (typeof mark === 'number') return mark;
  const found = entries.findLast(entry => entry.entryType === 'mark' && entry.name === mark);
  if (!found && mark !== 'navigationStart') throw new DOMException(`there is no mark ${mark}`, 'SyntaxError');
  return found?.startTime ?? 0;
}

export const performance = {
  timeOrigin,
  timing: { navigationStart: timeOrigin },
  now: () => native.elapsed(),
  mark: (name, options) => add('mark', name, options?.startTime ?? native.elapsed(), 0, options?.detail),
  measure(name, first, last) {
    const { start, end = last, duration, detail } = typeof first === 'object' ? (first ?? {}) : { start: first };
    const hasLength = duration !== undefined;
    const to = end === undefined ? (hasLength ? timeOf(start) + duration : native.elapsed()) : timeOf(end);
    const from = start === undefined ? (hasLength ? to - duration : 0) : timeOf(start);
    return add('measure', name, from, to - from, detail);
  },
  clearMarks: name => clear('mark', name),
  clearMeasures: name => clear('measure', name),
  getEntries: () => [...entries],
  getEntriesByType: type => entries.filter(entry => entry.entryType === type),
  getEntriesByName: (name, type) =>
    entries.filter(entry => entry.name === name && (type ?? entry.entryType) === entry.entryType),
};
