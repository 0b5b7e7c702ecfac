// `Intl.Locale`, and the choice of a locale among those that a page asks for.

import native from 'native';
import TABLES from './tables.js';
import { choice, flag, toOptions, unsupported } from './options.js';

/** The key of each option in a tag's `-u-` extension. */
const KEYS = {
  calendar: 'ca',
  collation: 'co',
  hourCycle: 'hc',
  caseFirst: 'kf',
  numeric: 'kn',
  numberingSystem: 'nu',
};

export const HOUR_CYCLES = 'h11 h12 h23 h24';

/** Takes a canonical tag apart. */
function split(tag) {
  const [, baseName, extensions = '', privateUse = ''] = /^(.*?)(-[^x]-.*?)?(-x-.*)?$/.exec(tag);
  const [unicode = ''] = /-u(-\w{2,8})+/.exec(extensions) ?? [];
  const pairs = [...unicode.matchAll(/-(\w\w)\b((?:-\w{3,8})*)/g)].map(([, key, value]) => [key, value.slice(1)]);
  return { baseName, keywords: Object.fromEntries(pairs), rest: extensions.replace(unicode, '') + privateUse };
}

function join({ baseName, keywords, rest = '' }) {
  const pairs = Object.entries(keywords).filter(([, value]) => value !== undefined);
  return baseName + (pairs.length ? `-u-${pairs.flat().filter(Boolean).join('-')}` : '') + rest;
}

function subtagsOf(baseName) {
  const [, language, script, region, variants] = /^(\w+)(?:-([A-Z][a-z]{3}))?(?:-([A-Z]{2}|\d{3})\b)?(?:-(.+))?$/.exec(
    baseName,
  );
  return { language, script, region, variants };
}

/** A valid tag that names no language, and that ICU4X refuses. Pages write `default` to get the user's locale. */
const UNASSIGNED = /^[a-z]{5,8}$/i;

function canonical(tag) {
  if (typeof tag !== 'string' && Object(tag) !== tag) throw new TypeError('a locale must be a string or an object');
  return UNASSIGNED.test(tag) ? `${tag}`.toLowerCase() : native.canonicalLocale(tag);
}

export function getCanonicalLocales(locales = []) {
  const list = typeof locales === 'string' || locales instanceof Locale ? [locales] : Array.from(locales);
  return [...new Set(list.map(canonical))];
}

/** The locales that a page asks for, and then the user's. */
export const wantedLocales = locales => [
  ...getCanonicalLocales(locales).filter(tag => !UNASSIGNED.test(tag)),
  native.locale(),
];

const isListed = name => Object.hasOwn(TABLES, name);

/** The listed locale that is nearest to `tag`, if its language is listed. */
function nearest(tag) {
  const { language, script, region } = subtagsOf(split(tag).baseName);
  const names = [[script, region], [script], [region], []].map(more => [language, ...more].filter(Boolean).join('-'));
  return names.find(isListed);
}

export const supportedLocalesOf = locales => getCanonicalLocales(locales).filter(nearest);

const tables = new Map();

/** A listed locale's entries, over those of the locale that it names as its `parent`. */
function tableOf(name) {
  if (!tables.has(name)) {
    const own = new Map(TABLES[name].split('|').map(entry => entry.split('=')));
    tables.set(name, new Map([...(own.has('parent') ? tableOf(own.get('parent')) : []), ...own]));
  }
  return tables.get(name);
}

/**
 * Chooses a locale. `settings` has the options that its tag can also set, which are undefined if the
 * page left them out. Gives them filled in from the tag, with:
 * - `locale`, for `resolvedOptions`;
 * - `tag`, which has all the settings, for the natives;
 * - `baseName`, `language`, and the locale's `table`.
 */
export function resolveLocale(locales, settings = {}) {
  const wanted = wantedLocales(locales);
  const first = split(wanted[0]).baseName;
  if (!isListed(first)) unsupported('locale', first);

  const chosen = wanted.find(nearest) ?? 'en-US';
  const { baseName, keywords } = split(chosen);
  const [resolved, kept, all] = [{}, {}, {}];
  for (const [name, given] of Object.entries(settings)) {
    const key = KEYS[name];
    const inTag = keywords[key] === '' ? 'true' : keywords[key];
    resolved[name] = all[key] = given === undefined ? inTag : `${given}`;
    if (resolved[name] === inTag) kept[key] = keywords[key];
  }
  return {
    ...resolved,
    locale: join({ baseName, keywords: kept }),
    tag: native.canonicalLocale(join({ baseName, keywords: all })),
    baseName,
    language: subtagsOf(baseName).language,
    table: tableOf(nearest(chosen)),
  };
}

/** The numbering system of what `resolveLocale` gave. */
export function numberingSystemOf({ baseName, numberingSystem: wanted }) {
  const usual = native.numberingSystem(baseName);
  // ICU4X has the digits of other systems, but not their separators and signs.
  if (wanted !== undefined && wanted !== usual && wanted !== 'latn') unsupported('numberingSystem', wanted);
  return wanted ?? usual;
}

export class Locale {
  #tag;

  constructor(tag, given) {
    const options = toOptions(given);
    const { baseName, keywords, rest } = split(canonical(tag));
    const subtags = Object.entries(subtagsOf(baseName)).map(([name, subtag]) => options[name] ?? subtag);
    choice(options, 'hourCycle', HOUR_CYCLES);
    for (const [name, key] of Object.entries(KEYS)) {
      const value = name === 'numeric' ? flag(options, name) : options[name];
      if (value !== undefined) keywords[key] = `${value}`;
    }
    if (options.firstDayOfWeek !== undefined) unsupported('firstDayOfWeek', options.firstDayOfWeek);
    this.#tag = canonical(join({ baseName: subtags.filter(Boolean).join('-'), keywords, rest }));
  }

  static {
    const define = (name, get) => Object.defineProperty(this.prototype, name, { get, configurable: true });
    for (const name of ['language', 'script', 'region', 'variants']) {
      define(name, function () {
        return subtagsOf(this.baseName)[name];
      });
    }
    for (const [name, key] of Object.entries(KEYS)) {
      define(name, function () {
        const value = split(this.#tag).keywords[key];
        return name === 'numeric' ? value === '' : value;
      });
    }
  }

  get baseName() {
    return split(this.#tag).baseName;
  }

  maximize() {
    return new Locale(native.maximizeLocale(this.#tag));
  }

  minimize() {
    return new Locale(native.minimizeLocale(this.#tag));
  }

  getTextInfo() {
    return { direction: native.isRightToLeft(this.#tag) ? 'rtl' : 'ltr' };
  }

  getWeekInfo() {
    const [firstDay, weekend] = native.week(this.#tag);
    return { firstDay, weekend };
  }

  toString() {
    return this.#tag;
  }
}
