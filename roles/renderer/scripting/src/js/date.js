// `Date`, with UTC as the local time. QuickJS asks the C library for the zone, which opens a file,
// and the sandbox kills for that. So no path that asks may be left within a page's reach.

import native from 'native';
import { apply, construct, NativeDate, requireDefaultLocale, timeOrigin } from './base.js';

const { prototype, parse: nativeParse, UTC } = NativeDate;

for (const field of ['FullYear', 'Month', 'Date', 'Hours', 'Minutes', 'Seconds', 'Milliseconds']) {
  for (const verb of ['get', 'set']) prototype[verb + field] = prototype[`${verb}UTC${field}`];
}

/** A method that arranges the weekday, day, month, year and time. */
const formatter = arrange =>
  function () {
    const text = this.toUTCString();
    return text === 'Invalid Date' ? text : arrange(text.split(/,? /), this);
  };

const localFormatter = arrange =>
  function (locales, options) {
    requireDefaultLocale(locales, options);
    return formatter(arrange).call(this);
  };

const day = ([weekday, date, month, year]) => `${weekday} ${month} ${date} ${year}`;
const time = parts => `${parts[4]} GMT+0000 (Coordinated Universal Time)`;
const localDay = (_, date) => `${date.getMonth() + 1}/${date.getDate()}/${date.getFullYear()}`;
const localTime = (parts, date) =>
  `${date.getHours() % 12 || 12}${parts[4].slice(2)} ${date.getHours() < 12 ? 'AM' : 'PM'}`;

prototype.getDay = prototype.getUTCDay;
prototype.getTimezoneOffset = function () {
  return this.getTime() - this.getTime();
};
prototype.getYear = function () {
  return this.getFullYear() - 1900;
};
delete prototype.setYear;
prototype.toDateString = formatter(day);
prototype.toTimeString = formatter(time);
prototype.toString = formatter(parts => `${day(parts)} ${time(parts)}`);
prototype.toLocaleDateString = localFormatter(localDay);
prototype.toLocaleTimeString = localFormatter(localTime);
prototype.toLocaleString = localFormatter((parts, date) => `${localDay(parts, date)}, ${localTime(parts, date)}`);

const ISO = /^([+-]\d\d)?\d{4}(-\d\d){0,2}(T[\d:.]+(Z|[+-]\d\d:?\d\d)?)?$/;

/** Gives every text a zone. One that it names itself comes later, and wins. */
function parse(value) {
  const text = `${value}`;
  const iso = ISO.exec(text);
  return nativeParse(iso ? (iso[3] && !iso[4] ? `${text}Z` : text) : `GMT ${text}`);
}

const now = () => timeOrigin + Math.floor(native.elapsed());

function timeOf(values) {
  if (values.length !== 1) return values.length ? apply(UTC, undefined, values) : now();
  const value = values[0] instanceof Date ? values[0].getTime() : values[0];
  const primitive = Object(value) === value ? value.valueOf() : value;
  return typeof primitive === 'string' || Object(primitive) === primitive ? parse(primitive) : +primitive;
}

export function Date(...values) {
  return new.target ? construct(NativeDate, [timeOf(values)], new.target) : new Date().toString();
}

prototype.constructor = Object.assign(Date, { prototype, parse, UTC, now });
