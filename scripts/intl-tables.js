// Writes the locale data that `Intl` needs and ICU4X lacks: chiefly a pattern for each set of a date's
// fields. It reads them off what Node's own `Intl` writes, so they are facts of Unicode's CLDR.
//
//   node scripts/intl-tables.js > roles/renderer/scripting/src/js/intl/tables.js
//   scripts/check-js.sh --write

import process from 'node:process';
import {
  FIELDS,
  findPattern,
  glueKey,
  inContext,
  skeletonOf,
  TOKEN,
} from '../roles/renderer/scripting/src/js/intl/patterns.js';

/** Each language that Chromium has and that we have compared with it, and then its regions or scripts. */
const LOCALES = `
  ar AE EG SA, bg BG, ca ES, cs CZ, da DK, de AT CH DE LU, el GR,
  en AE AU CA GB HK IE IN KE MY NG NZ PH PK SG US ZA, es 419 AR CL CO ES MX PE US, et EE, fi FI, fil PH,
  fr BE CA CH FR LU, he IL, hi IN, hr HR, hu HU, id ID, it CH IT, ja JP, ko KR, lt LT, lv LV, ms MY, nb NO, nl BE NL,
  no NO, pl PL, pt BR PT, ro RO, ru RU, sk SK, sl SI, sr RS, sv SE, th TH, tr TR, uk UA, vi VN,
  zh CN HK Hans Hans-CN Hant Hant-HK Hant-TW SG TW`;

/** The options that make sense together. */
const DATES = ['year', 'month', 'day', 'weekday', 'year month', 'month day', 'weekday day', 'month weekday day'];
DATES.push('year month day', 'year month weekday day');
const CLOCKS = ['hour', 'hour minute', 'hour minute second'];
const TIMES = [...CLOCKS, 'minute', 'second', 'minute second'];
TIMES.push(...CLOCKS.map(names => `${names} timeZoneName`));
const SETS = [...DATES, 'era year', 'era year month day', 'dateStyle', ...TIMES, 'timeStyle'];
const JOINED = [...CLOCKS.map(names => `weekday ${names}`), 'dateStyle timeStyle'];

/** Each number in it has one digit, so padding shows. */
const PROBE = Date.UTC(2003, 1, 4, 1, 6, 7);
const HOUR = 3_600_000;

const formatter = (locale, options) =>
  new Intl.DateTimeFormat(locale, { ...options, calendar: 'gregory', numberingSystem: 'latn', timeZone: 'UTC' });
const partOf = (format, type, time) => format.formatToParts(time).find(part => part.type === type)?.value;

/** A year's worth of a format's months or weekdays. */
const namesOf = (format, type) =>
  Array.from({ length: 12 }, (_, index) => partOf(format, type, PROBE + index * 31 * 24 * HOUR)).join();

const known = new Map();
function usualNames(locale, type, options) {
  const key = JSON.stringify([locale, type, options]);
  if (!known.has(key)) known.set(key, namesOf(formatter(locale, options), type));
  return known.get(key);
}

function nameField(locale, format, type) {
  const names = namesOf(format, type);
  const long = [{}, { day: 'numeric', month: 'long' }].map(more =>
    usualNames(locale, type, { ...more, [type]: 'long' }),
  );
  const width = format.resolvedOptions()[type] ?? (long.includes(names) ? 'long' : 'short');
  const field = FIELDS[type][width];
  // Greek writes a lone month as it does with a day, and has its other form with a year.
  const [alone, withDay, withYear] = [{}, { day: 'numeric' }, { year: 'numeric' }].map(more =>
    usualNames(locale, type, { ...more, [type]: width }),
  );
  if (names !== (type === 'month' && alone === withDay ? withYear : alone)) return field;
  return (type === 'month' ? 'L' : 'c').repeat(Math.max(field.length, 3));
}

/** The field or text of a pattern that made this part. */
function tokenOf(locale, format, { type, value }) {
  const resolved = format.resolvedOptions();
  switch (type) {
    case 'literal':
      return value.replace(/[\u2009\u202f]/g, ' ').replace(/[a-z]+/gi, "'$&'");
    case 'era':
      return FIELDS.era[resolved.era ?? 'short'];
    case 'year':
      return value.length === 2 ? 'yy' : 'y';
    case 'dayPeriod':
      return value === partOf(format, type, PROBE + 9 * HOUR) ? 'a' : 'B';
    case 'timeZoneName':
      return FIELDS[type][resolved[type] ?? (resolved.timeStyle === 'full' ? 'long' : 'short')];
    case 'hour':
      return (resolved.hour12 ? 'h' : 'H').repeat(value.length);
    default:
      return /^\d+$/.test(value) && !/^(long|short|narrow)$/.test(resolved[type])
        ? FIELDS[type].numeric.repeat(value.length)
        : nameField(locale, format, type);
  }
}

function patternOf(locale, options) {
  const format = formatter(locale, options);
  return format
    .formatToParts(PROBE)
    .map(part => tokenOf(locale, format, part))
    .join('');
}

/** Each skeleton of these sets with its pattern. One comes after those that it is derived from. */
function patternsOf(locale, sets) {
  const withEach = (choices, name) =>
    choices.flatMap(it => Object.keys(FIELDS[name]).map(value => ({ ...it, [name]: value })));
  return sets
    .flatMap(names => names.split(' ').reduce(withEach, [{}]))
    .flatMap(it => (it.hour || it.timeStyle ? ['h12', 'h23'].map(hourCycle => ({ ...it, hourCycle })) : it))
    .map(options => [skeletonOf(options, options.hourCycle === 'h23'), patternOf(locale, options)]);
}

/** Where a locale has one form of a name, says so with the same letter throughout. */
function unify(patterns) {
  const used = new Set(patterns.flatMap(([, pattern]) => pattern.match(TOKEN)));
  const usual = field => (/^[Lc]/.test(field) && !used.has(inContext(field)) ? inContext(field) : field);
  return patterns.map(([skeleton, pattern]) => [skeleton, pattern.replace(TOKEN, usual)]);
}

/** The currencies that a locale writes as their codes, though one that it could inherit from does not. */
function codedCurrencies(locale, ancestors, currencyDisplay) {
  const isCoded = (locale, currency) =>
    partOf(new Intl.NumberFormat(locale, { style: 'currency', currency, currencyDisplay }), 'currency', 1) === currency;
  const differs = currency => isCoded(locale, currency) && ['en', ...ancestors].some(it => !isCoded(it, currency));
  return Intl.supportedValuesOf('currency').filter(differs).join(' ');
}

function numberFactsOf(locale, ancestors) {
  const symbol = (type, options, number = 1234567.5) => partOf(new Intl.NumberFormat(locale, options), type, number);
  const money = { style: 'currency', currency: 'USD' };
  return Object.entries({
    nan: symbol('nan', {}, NaN),
    exponentSeparator: symbol('exponentSeparator', { notation: 'scientific' }),
    percentSign: symbol('percentSign', { style: 'percent' }),
    group: symbol('group'),
    decimal: symbol('decimal'),
    $group: symbol('group', money),
    $decimal: symbol('decimal', money),
    symbol: codedCurrencies(locale, ancestors, 'symbol'),
    narrowSymbol: codedCurrencies(locale, ancestors, 'narrowSymbol'),
  });
}

function dateFactsOf(locale) {
  const { calendar, hourCycle } = new Intl.DateTimeFormat(locale, { hour: 'numeric' }).resolvedOptions();
  const facts = Object.entries({ calendar, hourCycle, z: 'z' });
  const time = { hour: 'numeric', minute: 'numeric' };
  for (const more of [
    { month: 'long', weekday: 'long' },
    { month: 'long' },
    { month: 'short' },
    { month: 'numeric' },
  ]) {
    const date = { year: 'numeric', day: 'numeric', ...more };
    const whole = patternOf(locale, { ...date, ...time });
    const glue = whole.replace(patternOf(locale, date), '{1}').replace(patternOf(locale, time), '{0}');
    if (!/\{0\}/.test(glue) || !/\{1\}/.test(glue)) throw new Error(`${locale} joins a date and a time as ${glue}`);
    facts.push([glueKey(skeletonOf(date)), glue]);
  }
  return facts;
}

/** The entries that a table must have beyond those that it inherits. */
function differences(inherited, facts, patterns) {
  const table = new Map([...inherited, ...facts]);
  for (const [skeleton, pattern] of patterns) {
    if (findPattern(table, skeleton) !== pattern) table.set(skeleton.join(''), pattern);
  }
  return { table, own: [...table].filter(([key, value]) => inherited.get(key) !== value) };
}

console.log(
  `// Written by scripts/intl-tables.js, from CLDR ${process.versions.cldr}. patterns.js and numbers.js explain the keys.\n`,
);
console.log('export default {');
for (const line of LOCALES.split(',')) {
  const [language, ...regions] = line.trim().split(/\s+/);
  const relatives = new Map([[undefined, new Map()]]);
  for (const locale of [language, ...regions.map(region => `${language}-${region}`)]) {
    const ancestors = [language, ...(language === 'es' ? ['es-419'] : [])];
    const facts = [...numberFactsOf(locale, ancestors), ...dateFactsOf(locale)];
    const patterns = unify(patternsOf(locale, [...SETS, ...JOINED]));
    const choices = [...relatives].map(([parent, table]) => ({ parent, ...differences(table, facts, patterns) }));
    const { parent, table, own } = choices.reduce((best, it) => (it.own.length < best.own.length ? it : best));
    relatives.set(locale, table);
    const entries = [...(parent ? [['parent', parent]] : []), ...own].map(entry => entry.join('='));
    console.log(`${JSON.stringify(locale)}: ${JSON.stringify(entries.join('|'))},`);
  }
}
console.log('};');
