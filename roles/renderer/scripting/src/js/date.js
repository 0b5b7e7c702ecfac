// `Date`, with the embedder's time zone. QuickJS asks the C library for the zone, which opens a file,
// and the sandbox kills for that. So no path that asks may be left within a page's reach.
//
// A local time is held as the time at which UTC shows the same fields, so the UTC methods serve for it.

import native from 'native';
import { apply, construct, load, NativeDate, timeOrigin } from './base.js';

const { prototype, parse: nativeParse, UTC } = NativeDate;
const { getTime, setTime, toUTCString } = prototype;

const zone = native.timeZone();
const isUtc = zone === 'UTC';

const toLocal = time => (isUtc ? time : time + native.zoneOffset(zone, time) * 1000);
const fromLocal = local => (isUtc ? local : local - native.zoneOffsetAtLocal(zone, local) * 1000);

const timeIn = date => apply(getTime, date, []);
const localOf = date => construct(NativeDate, [toLocal(timeIn(date))]);

const getter = get =>
  function () {
    return apply(get, localOf(this), []);
  };

const setter = set =>
  function (...values) {
    return apply(setTime, this, [fromLocal(apply(set, localOf(this), values))]);
  };

for (const field of ['FullYear', 'Month', 'Date', 'Day', 'Hours', 'Minutes', 'Seconds', 'Milliseconds']) {
  const [get, set] = [prototype[`getUTC${field}`], prototype[`setUTC${field}`]];
  prototype[`get${field}`] = isUtc ? get : getter(get);
  if (field !== 'Day') prototype[`set${field}`] = isUtc ? set : setter(set);
}

prototype.getTimezoneOffset = function () {
  return (timeIn(this) - toLocal(timeIn(this))) / 60_000;
};
prototype.getYear = function () {
  return this.getFullYear() - 1900;
};
delete prototype.setYear;

/** A method that writes a valid date. */
const formatter = write =>
  function (...values) {
    return Number.isNaN(timeIn(this)) ? 'Invalid Date' : write(this, ...values);
  };

const wordsOf = date => apply(toUTCString, localOf(date), []).split(/,? /);

function dayText(date) {
  const [weekday, day, month, year] = wordsOf(date);
  return `${weekday} ${month} ${day} ${year}`;
}

function timeText(date) {
  const minutes = Math.trunc(native.zoneOffset(zone, timeIn(date)) / 60);
  const offset = `${Math.abs(Math.trunc(minutes / 60) * 100 + (minutes % 60))}`.padStart(4, '0');
  const name = native.zoneName(native.locale(), 'zzzz', zone, timeIn(date));
  return `${wordsOf(date)[4]} GMT${minutes < 0 ? '-' : '+'}${offset} (${name})`;
}

prototype.toDateString = formatter(dayText);
prototype.toTimeString = formatter(timeText);
prototype.toString = formatter(date => `${dayText(date)} ${timeText(date)}`);
for (const method of ['toLocaleString', 'toLocaleDateString', 'toLocaleTimeString']) {
  prototype[method] = formatter((date, locales, options) =>
    load('./intl/index.js').formatDate(method, timeIn(date), locales, options),
  );
}

const ISO = /^([+-]\d\d)?\d{4}(-\d\d){0,2}(T[\d:.]+(Z|[+-]\d\d:?\d\d)?)?$/;

/** Gives every text a zone, so that QuickJS does not ask for one. */
function parse(value) {
  const text = `${value}`;
  const iso = ISO.exec(text);
  if (iso) return iso[3] && !iso[4] ? fromLocal(nativeParse(`${text}Z`)) : nativeParse(text);
  // A zone that the text names comes later, and wins over either of these.
  const time = nativeParse(`GMT ${text}`);
  return time === nativeParse(`EST ${text}`) ? time : fromLocal(time);
}

export const now = () => timeOrigin + Math.floor(native.elapsed());

function timeOf(values) {
  if (values.length !== 1) return values.length ? fromLocal(apply(UTC, undefined, values)) : now();
  const value = values[0] instanceof Date ? values[0].getTime() : values[0];
  const primitive = Object(value) === value ? value.valueOf() : value;
  return typeof primitive === 'string' || Object(primitive) === primitive ? parse(primitive) : +primitive;
}

export function Date(...values) {
  return new.target ? construct(NativeDate, [timeOf(values)], new.target) : new Date().toString();
}

prototype.constructor = Object.assign(Date, { prototype, parse, UTC, now });
