// `Intl.Collator` and `Intl.Segmenter`.

import native from 'native';
import { resolveLocale } from './locales.js';
import { choice, flag, toOptions, unsupported } from './options.js';

export class Collator {
  #resolved;
  #compare;

  constructor(locales, given) {
    const options = toOptions(given);
    const { locale, tag, language, collation, caseFirst, numeric } = resolveLocale(locales, {
      collation: options.collation,
      caseFirst: choice(options, 'caseFirst', 'upper lower false'),
      numeric: flag(options, 'numeric'),
    });
    const usage = choice(options, 'usage', 'sort search', 'sort');
    // ICU4X has no orders for searching. That of English is the one for sorting.
    if (usage === 'search' && language !== 'en') unsupported('usage', usage);
    const strictness = {
      sensitivity: choice(options, 'sensitivity', 'base accent case variant', 'variant'),
      ignorePunctuation: flag(options, 'ignorePunctuation') ?? language === 'th',
    };
    this.#resolved = {
      locale,
      usage,
      ...strictness,
      collation: collation ?? 'default',
      numeric: numeric === 'true',
      caseFirst: caseFirst ?? (language === 'da' ? 'upper' : 'false'),
    };
    const settings = JSON.stringify(strictness);
    this.#compare = (left, right) => native.compareText(tag, settings, `${left}`, `${right}`);
  }

  get compare() {
    return this.#compare;
  }

  resolvedOptions() {
    return { ...this.#resolved };
  }
}

export class Segmenter {
  #resolved;

  constructor(locales, options) {
    const granularity = choice(toOptions(options), 'granularity', 'grapheme word sentence', 'grapheme');
    this.#resolved = { locale: resolveLocale(locales).locale, granularity };
  }

  segment(text) {
    const [input, { granularity }] = [`${text}`, this.#resolved];
    const ends = native.segmentText(JSON.stringify(granularity), input);
    const describe = ([end, isWordLike], position) => {
      const index = ends[position - 1]?.[0] ?? 0;
      return { segment: input.slice(index, end), index, input, ...(granularity === 'word' && { isWordLike }) };
    };
    return {
      containing(index) {
        const at = Math.trunc(index) || 0;
        const position = at < 0 ? -1 : ends.findIndex(([end]) => at < end);
        return position < 0 ? undefined : describe(ends[position], position);
      },
      [Symbol.iterator]: () => ends.map(describe).values(),
    };
  }

  resolvedOptions() {
    return { ...this.#resolved };
  }
}
