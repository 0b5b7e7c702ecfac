// `Intl.DateTimeFormat`, in the Gregorian calendar.

import native from 'native';
import { construct, NativeDate } from '../base.js';
import { now } from '../date.js';
import { HOUR_CYCLES, numberingSystemOf, resolveLocale } from './locales.js';
import { choice, flag, integer, toObjects, toOptions, toText, unsupported, withoutUndefined } from './options.js';
import { FIELDS, findPattern, inContext, isName, skeletonOf, TOKEN, TYPES } from './patterns.js';

const DATE = ['weekday', 'year', 'month', 'day'];
const TIME = ['dayPeriod', 'hour', 'minute', 'second', 'fractionalSecondDigits'];

const YMD = { year: 'numeric', month: 'numeric', day: 'numeric' };
const HMS = { hour: 'numeric', minute: 'numeric', second: 'numeric' };

/** Who formats: it adds its `defaults` unless the page has chosen one of the options that it `needs`. */
export const USES = {
  format: { needs: [...DATE, ...TIME], defaults: YMD },
  toLocaleString: { needs: [...DATE, ...TIME], defaults: { ...YMD, ...HMS } },
  toLocaleDateString: { needs: DATE, defaults: YMD, refuses: 'timeStyle' },
  toLocaleTimeString: { needs: TIME, defaults: HMS, refuses: 'dateStyle' },
};

/** The number on the clock's face for an hour from 0 to 23. */
const FACES = { h11: hour => hour % 12, h12: hour => hour % 12 || 12, h23: hour => hour, h24: hour => hour || 24 };

/** The number in each field, from a date whose UTC fields show the local time. */
const NUMBERS = {
  year: date => (date.getUTCFullYear() > 0 ? date.getUTCFullYear() : 1 - date.getUTCFullYear()),
  month: date => date.getUTCMonth() + 1,
  day: date => date.getUTCDate(),
  hour: (date, hourCycle) => FACES[hourCycle](date.getUTCHours()),
  minute: date => date.getUTCMinutes(),
  second: date => date.getUTCSeconds(),
};

/** Reads the options that choose fields. */
function readFields(options, { needs, defaults, refuses }) {
  const read = name => choice(options, name, Object.keys(FIELDS[name]).join(' '));
  const isGeneric = /^(short|long)Generic$/.test(options.timeZoneName);
  if (isGeneric) unsupported('timeZoneName', options.timeZoneName);
  const { dateStyle, timeStyle, ...fields } = withoutUndefined({
    ...Object.fromEntries(
      Object.keys(FIELDS).map(name => [name, isGeneric && name === 'timeZoneName' ? 'short' : read(name)]),
    ),
    dayPeriod: choice(options, 'dayPeriod', 'narrow short long'),
    fractionalSecondDigits: integer(options, 'fractionalSecondDigits', 1, 3),
  });
  if (!dateStyle && !timeStyle) return needs.some(name => fields[name]) ? fields : { ...fields, ...defaults };

  const clash = Object.keys(fields)[0] ?? (refuses && options[refuses] && refuses);
  if (clash) throw new TypeError(`${clash} cannot be set here`);
  return { dateStyle, timeStyle };
}

function resolveHourCycle({ hourCycle, language, table }, hour12) {
  if (hour12 === undefined) return Object.hasOwn(FACES, hourCycle) ? hourCycle : table.get('hourCycle');
  return hour12 ? (language === 'ja' ? 'h11' : 'h12') : 'h23';
}

/** The fields and texts of the locale's pattern. */
function tokensOf(table, fields, is24Hours) {
  if (fields.dayPeriod) unsupported('dayPeriod', fields.dayPeriod);
  const skeleton = skeletonOf(fields, is24Hours);
  const pattern = findPattern(table, skeleton);
  if (!pattern || (fields.fractionalSecondDigits && !fields.second)) {
    native.unsupported(`Intl.DateTimeFormat with only ${Object.keys(fields).join(' and ')}`);
  }
  return (pattern ?? skeleton.join(' ')).match(TOKEN) ?? [];
}

/** The options that describe a pattern's fields. */
function describe(tokens) {
  const usual = token => inContext(token).replaceAll('H', 'h');
  const valueOf = name => Object.keys(FIELDS[name]).find(value => tokens.some(it => usual(it) === FIELDS[name][value]));
  return Object.fromEntries(Object.keys(FIELDS).map(name => [name, valueOf(name)]));
}

export class DateTimeFormat {
  #resolved;
  #tag;
  #tokens;
  #format;

  // Only `Date`'s methods have a `use` to give.
  constructor(locales, given, use) {
    const options = toOptions(given);
    const hour12 = flag(options, 'hour12');
    const chosen = resolveLocale(locales, {
      calendar: options.calendar,
      hourCycle: choice(options, 'hourCycle', HOUR_CYCLES),
      numberingSystem: options.numberingSystem,
    });
    const fields = readFields(options, Object.values(USES).includes(use) ? use : USES.format);
    const hourCycle = fields.hour || fields.timeStyle ? resolveHourCycle(chosen, hour12) : undefined;
    const is24Hours = hourCycle === 'h23' || hourCycle === 'h24';
    this.#tag = chosen.tag;
    this.#tokens = tokensOf(chosen.table, fields, is24Hours);

    const calendar = chosen.calendar ?? chosen.table.get('calendar');
    const showsDate = fields.dateStyle || fields.era || DATE.some(name => fields[name]);
    if (calendar !== 'gregory' && showsDate) unsupported('calendar', calendar);
    this.#resolved = withoutUndefined({
      locale: chosen.locale,
      calendar,
      numberingSystem: numberingSystemOf(chosen),
      timeZone: native.canonicalZone(options.timeZone === undefined ? native.timeZone() : options.timeZone),
      hourCycle,
      hour12: hourCycle && !is24Hours,
      ...fields,
      ...(fields.dateStyle || fields.timeStyle ? {} : describe(this.#tokens)),
    });
  }

  #parts(value = now()) {
    const time = construct(NativeDate, [+value]).getTime();
    if (Number.isNaN(time)) throw new RangeError('Invalid time value');
    const local = time + native.zoneOffset(this.#resolved.timeZone, time) * 1000;
    const date = construct(NativeDate, [local]);
    const parts = [];
    for (const token of this.#tokens) {
      const type = TYPES[token[0]];
      if (!type) {
        if (parts.at(-1)?.[0] !== 'literal') parts.push(['literal', '']);
        parts.at(-1)[1] += token.replaceAll("'", '');
        continue;
      }
      parts.push([type, isName(token) ? this.#name(token, time, local) : this.#number(token, date)]);
      if (type === 'second') parts.push(...this.#fraction(date));
    }
    return parts;
  }

  #name(field, time, local) {
    const isZone = TYPES[field[0]] === 'timeZoneName';
    const name = isZone ? this.#zoneName(field, time) : native.dateName(this.#tag, field, local);
    // As in Chromium, since pages that parse a date do not expect a narrow space.
    return name.replaceAll('\u202f', ' ');
  }

  #zoneName(field, time) {
    const { timeZone, locale } = this.#resolved;
    const name = native.zoneName(this.#tag, field, timeZone, time);
    if (field !== 'z') return name;
    // ICU4X's short names for these two are not Chromium's.
    if (timeZone === 'UTC') return 'UTC';
    return name === 'GMT+0' && /^en\b/.test(locale) && timeZone.includes('/') ? 'GMT' : name;
  }

  #number(field, date) {
    const number = NUMBERS[TYPES[field[0]]](date, this.#resolved.hourCycle);
    const digits = `${field === 'yy' ? number % 100 : number}`.padStart(field.length, '0');
    return this.#resolved.numberingSystem === 'latn' ? digits : native.transcribeNumber(this.#tag, digits);
  }

  #fraction(date) {
    const count = this.#resolved.fractionalSecondDigits;
    if (!count) return [];
    const digits = `${date.getUTCMilliseconds()}`.padStart(3, '0').slice(0, count);
    const [, separator, ...fraction] = native.transcribeNumber(this.#tag, `0.${digits}`);
    return [
      ['literal', separator],
      ['fractionalSecond', fraction.join('')],
    ];
  }

  get format() {
    return (this.#format ??= value => toText(this.#parts(value)));
  }

  formatToParts(value) {
    return toObjects(this.#parts(value));
  }

  resolvedOptions() {
    return { ...this.#resolved };
  }
}
