// `Intl.NumberFormat` and `Intl.PluralRules`, which round in the same way.

import native from 'native';
import { numberingSystemOf, resolveLocale } from './locales.js';
import { choice, integer, toObjects, toOptions, toText, unsupported, withoutUndefined } from './options.js';

const ROUNDING_MODES = 'ceil floor expand trunc halfCeil halfFloor halfExpand halfTrunc halfEven';
const INCREMENTS = '1 2 5 10 20 25 50 100 200 250 500 1000 2000 2500 5000';
const NOTATIONS = 'standard scientific engineering compact';

/** The locales whose pattern for compact money, which ICU4X lacks, is not that for other money. */
const OWN_COMPACT_MONEY = /^(ar|he|nl|de-AT|de-CH|es-AR|es-CL|es-CO|it-CH)\b/;

const DECIMAL = /^\s*([+-]?\d+(\.\d+)?)\s*$/;

/** A number as the natives read it. A `BigInt` and a string of digits keep all their digits. */
export function numeral(value) {
  const exact = typeof value === 'bigint' ? `${value}` : typeof value === 'string' && DECIMAL.exec(value)?.[1];
  return exact || (Object.is(+value, -0) ? '-0' : `${+value}`);
}

function fractionDigits(options, least, most) {
  const given = integer(options, 'minimumFractionDigits', 0, 100);
  const maximumFractionDigits = integer(options, 'maximumFractionDigits', given ?? 0, 100, Math.max(given ?? 0, most));
  return { minimumFractionDigits: given ?? Math.min(least, maximumFractionDigits), maximumFractionDigits };
}

function significantDigits(options, most = 21) {
  const minimumSignificantDigits = integer(options, 'minimumSignificantDigits', 1, 21, 1);
  const maximumSignificantDigits = integer(options, 'maximumSignificantDigits', minimumSignificantDigits, 21, most);
  return { minimumSignificantDigits, maximumSignificantDigits };
}

/** Resolves the options about digits. `least` and `most` are the style's usual digits of fraction. */
function resolveDigits(options, least, most, notation) {
  const has = kind => (options[`minimum${kind}Digits`] ?? options[`maximum${kind}Digits`]) !== undefined;
  const roundingIncrement = +choice(options, 'roundingIncrement', INCREMENTS, 1);
  const fraction = () => fractionDigits(options, least, roundingIncrement === 1 ? most : least);
  let roundingPriority = choice(options, 'roundingPriority', 'auto morePrecision lessPrecision', 'auto');
  let counts;
  if (roundingPriority !== 'auto') counts = { ...fraction(), ...significantDigits(options) };
  else if (has('Significant')) counts = significantDigits(options);
  else if (has('Fraction') || notation !== 'compact') counts = fraction();
  else [counts, roundingPriority] = [{ ...fractionDigits({}, 0, 0), ...significantDigits({}, 2) }, 'morePrecision'];

  if (roundingIncrement !== 1) {
    if (counts.maximumSignificantDigits) throw new TypeError('roundingIncrement cannot go with significant digits');
    if (counts.minimumFractionDigits !== counts.maximumFractionDigits) {
      throw new RangeError('roundingIncrement needs a fixed number of fraction digits');
    }
  }
  return {
    minimumIntegerDigits: integer(options, 'minimumIntegerDigits', 1, 21, 1),
    ...counts,
    roundingIncrement,
    roundingMode: choice(options, 'roundingMode', ROUNDING_MODES, 'halfExpand'),
    roundingPriority,
    trailingZeroDisplay: choice(options, 'trailingZeroDisplay', 'auto stripIfInteger', 'auto'),
  };
}

function resolveStyle(options) {
  const style = choice(options, 'style', 'decimal percent currency unit', 'decimal');
  const currency = options.currency === undefined ? undefined : `${options.currency}`.toUpperCase();
  if (!/^[A-Z]{3}$/.test(currency ?? 'XXX')) throw new RangeError(`invalid currency: ${options.currency}`);
  if (style !== 'currency' && style !== 'unit') return { style };
  if (options[style] === undefined) throw new TypeError(`the style ${style} needs a ${style}`);
  if (style === 'unit') {
    return {
      style,
      unit: `${options.unit}`,
      unitDisplay: choice(options, 'unitDisplay', 'short narrow long', 'short'),
    };
  }
  return {
    style,
    currency,
    currencyDisplay: choice(options, 'currencyDisplay', 'code symbol narrowSymbol name', 'symbol'),
    currencySign: choice(options, 'currencySign', 'standard accounting', 'standard'),
  };
}

function resolveGrouping(options, fallback) {
  const given = options.useGrouping;
  if (given === undefined || given === 'true' || given === 'false') return fallback;
  return given === true ? 'always' : !!given && choice(options, 'useGrouping', 'min2 auto always');
}

/** What the native is told in place of these options. Those that need names which we lack are reported. */
function standIns({ style, currency, currencyDisplay }, table) {
  if (style === 'unit') {
    unsupported('style', style);
    return { style: 'decimal' };
  }
  if (currencyDisplay === 'name') unsupported('currencyDisplay', currencyDisplay);
  // Where a locale's symbol is the code itself, ICU4X gives that of the locale's parent. The table lists those.
  const isCode = currencyDisplay === 'name' || table.get(currencyDisplay)?.includes(currency);
  return isCode ? { currencyDisplay: 'code' } : {};
}

export class NumberFormat {
  #resolved;
  #parts;
  #format;

  constructor(locales, given) {
    const options = toOptions(given);
    const chosen = resolveLocale(locales, { numberingSystem: options.numberingSystem });
    const style = resolveStyle(options);
    const notation = choice(options, 'notation', NOTATIONS, 'standard');
    const isCompact = notation === 'compact';
    if (isCompact && style.currency && OWN_COMPACT_MONEY.test(chosen.baseName)) {
      unsupported('compact currency in the locale', chosen.baseName);
    }
    const fixed = style.currency && notation === 'standard' ? native.currencyDigits(style.currency) : undefined;
    this.#resolved = withoutUndefined({
      locale: chosen.locale,
      numberingSystem: numberingSystemOf(chosen),
      ...style,
      ...resolveDigits(options, fixed ?? 0, fixed ?? (style.style === 'percent' ? 0 : 3), notation),
      useGrouping: resolveGrouping(options, isCompact ? 'min2' : 'auto'),
      notation,
      compactDisplay: isCompact ? choice(options, 'compactDisplay', 'short long', 'short') : undefined,
      signDisplay: choice(options, 'signDisplay', 'auto never always exceptZero negative', 'auto'),
    });
    const settings = JSON.stringify({
      ...this.#resolved,
      ...standIns(style, chosen.table),
      grouping: this.#resolved.useGrouping || 'never',
    });
    // The table has the symbols that ICU4X lacks, by the type of their part. A `$` marks those for money.
    const symbols =
      this.#resolved.numberingSystem === native.numberingSystem(chosen.baseName) ? chosen.table : new Map();
    const localize = ([type, text]) => [type, (style.currency && symbols.get(`$${type}`)) ?? symbols.get(type) ?? text];
    this.#parts = value => native.formatNumber(chosen.tag, settings, numeral(value)).map(localize);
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

export class PluralRules {
  #resolved;
  #tag;
  #settings;

  constructor(locales, given) {
    const options = toOptions(given);
    const { tag, language } = resolveLocale(locales);
    const type = choice(options, 'type', 'cardinal ordinal', 'cardinal');
    const notation = choice(options, 'notation', NOTATIONS, 'standard');
    if (notation !== 'standard') unsupported('notation', notation);
    // Only in Portugal does a region have rules of its own.
    this.#resolved = { locale: tag === 'pt-PT' ? tag : language, type, notation, ...resolveDigits(options, 0, 3) };
    this.#tag = tag;
    this.#settings = JSON.stringify(this.#resolved);
  }

  select(value) {
    return Number.isFinite(+value) ? native.selectPlural(this.#tag, this.#settings, numeral(+value)) : 'other';
  }

  resolvedOptions() {
    return { ...this.#resolved, pluralCategories: native.pluralCategories(this.#tag, this.#settings) };
  }
}
