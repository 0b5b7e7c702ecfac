// `Intl.RelativeTimeFormat` and `Intl.ListFormat`.

import native from 'native';
import { numberingSystemOf, resolveLocale } from './locales.js';
import { numeral } from './numbers.js';
import { choice, toObjects, toOptions, toText } from './options.js';

const UNITS = 'second minute hour day week month quarter year';

const styleOf = options => choice(options, 'style', 'long short narrow', 'long');
const singular = unit => choice({ unit: `${unit}`.replace(/s$/, '') }, 'unit', UNITS);

export class RelativeTimeFormat {
  #resolved;
  #tag;

  constructor(locales, given) {
    const options = toOptions(given);
    const chosen = resolveLocale(locales, { numberingSystem: options.numberingSystem });
    this.#tag = chosen.tag;
    this.#resolved = {
      locale: chosen.locale,
      style: styleOf(options),
      numeric: choice(options, 'numeric', 'always auto', 'always'),
      numberingSystem: numberingSystemOf(chosen),
    };
    if (this.#resolved.style !== 'long') native.unsupported('a short or narrow Intl.RelativeTimeFormat');
  }

  #parts(value, unit) {
    const settings = JSON.stringify({ ...this.#resolved, unit: singular(unit) });
    return native.formatRelativeTime(this.#tag, settings, numeral(+value));
  }

  format(value, unit) {
    return toText(this.#parts(value, unit));
  }

  formatToParts(value, unit) {
    const withUnit = part => (part.type === 'literal' ? part : { ...part, unit: singular(unit) });
    return toObjects(this.#parts(value, unit)).map(withUnit);
  }

  resolvedOptions() {
    return { ...this.#resolved };
  }
}

export class ListFormat {
  #resolved;

  constructor(locales, given) {
    const options = toOptions(given);
    this.#resolved = {
      locale: resolveLocale(locales).locale,
      type: choice(options, 'type', 'conjunction disjunction unit', 'conjunction'),
      style: styleOf(options),
    };
  }

  #parts(list = []) {
    const items = [...list];
    if (items.some(item => typeof item !== 'string')) throw new TypeError('a list can hold only strings');
    return native.formatList(this.#resolved.locale, JSON.stringify(this.#resolved), items);
  }

  format(list) {
    return toText(this.#parts(list));
  }

  formatToParts(list) {
    return toObjects(this.#parts(list));
  }

  resolvedOptions() {
    return { ...this.#resolved };
  }
}
