// `Intl`, and the bodies of the language's own methods that depend on a locale.

import native from 'native';
import { DateTimeFormat, USES } from './dates.js';
import { getCanonicalLocales, Locale, supportedLocalesOf, wantedLocales } from './locales.js';
import { NumberFormat, PluralRules } from './numbers.js';
import { callable } from './options.js';
import { ListFormat, RelativeTimeFormat } from './phrases.js';
import { Collator, Segmenter } from './text.js';

/** Formatters that are kept for the methods, which a page may call for each cell of a table. */
const MAX_KEPT = 64;

const define = (object, name, value) =>
  Object.defineProperty(object, name, { value, writable: true, configurable: true });

export const Intl = define({}, Symbol.toStringTag, 'Intl');
define(Intl, 'getCanonicalLocales', getCanonicalLocales);
define(Intl, 'Locale', Locale);
define(Locale.prototype, Symbol.toStringTag, 'Intl.Locale');

for (const Class of [Collator, DateTimeFormat, NumberFormat, ListFormat, PluralRules, RelativeTimeFormat, Segmenter]) {
  define(Class, 'supportedLocalesOf', supportedLocalesOf);
  define(Class.prototype, Symbol.toStringTag, `Intl.${Class.name}`);
  define(Intl, Class.name, [Collator, DateTimeFormat, NumberFormat].includes(Class) ? callable(Class) : Class);
}

const kept = new Map();

const isPlain = value => value === undefined || typeof value === 'string' || value?.constructor === Object;

/** Gives `new Class(locales, options)`, or the one made for the same `method` and arguments. */
function reuse(Class, method, locales, options) {
  if (!isPlain(locales) || !isPlain(options)) return new Class(locales, options, USES[method]);
  const key = locales === undefined && !options ? method : JSON.stringify([method, locales, options]);
  if (!kept.has(key)) {
    if (kept.size === MAX_KEPT) kept.clear();
    kept.set(key, new Class(locales, options, USES[method]));
  }
  return kept.get(key);
}

export const formatNumber = (number, locales, options) =>
  reuse(NumberFormat, 'number', locales, options).format(number);

export const formatDate = (method, time, locales, options) =>
  reuse(DateTimeFormat, method, locales, options).format(time);

export const compare = (left, right, locales, options) =>
  reuse(Collator, 'compare', locales, options).compare(left, right);

export const upperCase = (text, locales) => native.upperCase(wantedLocales(locales)[0], text);
export const lowerCase = (text, locales) => native.lowerCase(wantedLocales(locales)[0], text);
