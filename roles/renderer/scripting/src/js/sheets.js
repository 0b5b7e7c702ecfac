// Style sheets and their rules. Stylo holds the rules, and an object here only knows where its own is.

import native from 'native';
import { extend, keep, words } from './base.js';
import { list, NodeList } from './nodes.js';
import { declaredStyle } from './style.js';
import { handleOf, HTML } from './wrappers.js';

/** A sheet's owner, whose handle the natives know it by, and what a constructed sheet was told. */
const sheets = new WeakMap();

/** A rule's `parent`, which is a sheet or a rule, and its `index` there. A deleted rule has neither. */
const places = new WeakMap();

/** The owner and the indices that lead to a sheet or a rule. */
function address(item) {
  if (sheets.has(item)) return [sheets.get(item).handle, []];
  const { parent, index } = places.get(item);
  if (!parent) throw new DOMException('the rule has been deleted', 'InvalidStateError');
  const [owner, path] = address(parent);
  return [owner, [...path, index]];
}

/** The rules of a sheet or a rule that have been given objects, by index. */
function knownRules(parent) {
  const known = keep(parent, 'rules', () => ({}));
  const epoch = native.sheetEpoch(address(parent)[0]);
  if (known.epoch !== epoch) Object.assign(known, { epoch, rules: [] });
  return known.rules;
}

function ruleAt(parent, index) {
  const known = knownRules(parent);
  if (!known[index]) {
    const [owner, path] = address(parent);
    const name = native.rule(owner, [...path, index])?.[0];
    if (!name) return undefined;
    known[index] = Object.create((RULE_CLASSES[name] ?? CSSRule).prototype);
    places.set(known[index], { parent, index });
  }
  return known[index];
}

/** Follows an insertion or a deletion, whose arguments are those of `splice`. */
function renumber(parent, start, ...change) {
  const known = knownRules(parent);
  if (start >= known.length) return;
  for (const deleted of known.splice(start, ...change)) if (deleted) places.set(deleted, {});
  for (let index = start; index < known.length; index++) if (known[index]) places.get(known[index]).index = index;
}

function insertRule(parent, css, index) {
  native.insertRule(...address(parent), index, css);
  renumber(parent, index, 0, undefined);
  return index;
}

export class CSSRuleList {
  item(index) {
    return this[index] ?? null;
  }
}
CSSRuleList.prototype[Symbol.iterator] = Array.prototype.values;

const listMembers = {
  get cssRules() {
    const count = () => native.ruleCount(...address(this));
    // This throws for a sheet from another origin.
    count();
    const isIndex = key => typeof key === 'string' && /^\d{1,9}$/.test(key);
    const indices = {
      get: (list, key) => (key === 'length' ? count() : isIndex(key) ? ruleAt(this, Number(key)) : list[key]),
      has: (list, key) => key === 'length' || (isIndex(key) ? key < count() : key in list),
    };
    return keep(this, 'cssRules', () => new Proxy(new CSSRuleList(), indices));
  },
  insertRule(css, index = 0) {
    return insertRule(this, css, index >>> 0);
  },
  deleteRule(index) {
    native.deleteRule(...address(this), index >>> 0);
    renumber(this, index >>> 0, 1);
  },
};

const styleMembers = {
  get style() {
    return keep(this, 'style', () =>
      declaredStyle(
        () => native.ruleStyle(...address(this)),
        css => native.setRuleStyle(...address(this), css),
      ),
    );
  },
  set style(css) {
    this.style.cssText = css;
  },
};

function describe(rule) {
  const [, type, cssText, attributes] = native.rule(...address(rule));
  return { type, cssText, ...Object.fromEntries(attributes) };
}

const refuseChange = () => native.unsupported('a change to the media or the name of a style sheet or a rule');

/** Gives a class the read-only `attributes`, and `members`. */
function defineRule(kind, attributes, ...members) {
  for (const name of words(attributes)) {
    Object.defineProperty(kind.prototype, name, {
      get() {
        return describe(this)[name];
      },
      set: refuseChange,
      configurable: true,
    });
  }
  for (const each of members) extend(kind.prototype, each);
}

const mediaList = text =>
  Object.defineProperty(text.split(/\s*,\s*/).filter(Boolean), 'mediaText', { get: () => text, set: refuseChange });

export class CSSRule {
  get parentRule() {
    const { parent } = places.get(this);
    return parent instanceof CSSRule ? parent : null;
  }
  get parentStyleSheet() {
    return this.parentRule?.parentStyleSheet ?? places.get(this).parent ?? null;
  }
}

export class CSSStyleRule extends CSSRule {
  get selectorText() {
    return describe(this).selectorText;
  }
  set selectorText(selector) {
    native.setSelector(...address(this), selector);
  }
}

export class CSSGroupingRule extends CSSRule {}
export class CSSSupportsRule extends CSSGroupingRule {}
export class CSSLayerBlockRule extends CSSGroupingRule {}
export class CSSImportRule extends CSSRule {}
export class CSSKeyframeRule extends CSSRule {}

export class CSSMediaRule extends CSSGroupingRule {
  get media() {
    return mediaList(this.conditionText);
  }
  set media(text) {
    this.media.mediaText = text;
  }
}

export class CSSKeyframesRule extends CSSRule {
  appendRule(css) {
    insertRule(this, css, this.cssRules.length);
  }
}
Object.defineProperty(CSSKeyframesRule.prototype, 'cssRules', Object.getOwnPropertyDescriptor(listMembers, 'cssRules'));

export class CSSFontFaceRule extends CSSRule {
  get style() {
    native.unsupported('the descriptors of a @font-face in a script');
    throw new DOMException('descriptors cannot be read', 'NotSupportedError');
  }
}

defineRule(CSSRule, 'type cssText');
defineRule(CSSStyleRule, '', styleMembers, listMembers);
defineRule(CSSGroupingRule, '', listMembers);
defineRule(CSSMediaRule, 'conditionText');
defineRule(CSSSupportsRule, 'conditionText');
defineRule(CSSLayerBlockRule, 'name');
defineRule(CSSImportRule, 'href');
defineRule(CSSKeyframesRule, 'name');
defineRule(CSSKeyframeRule, 'keyText', styleMembers);

const RULE_CLASSES = {
  CSSFontFaceRule,
  CSSImportRule,
  CSSKeyframeRule,
  CSSKeyframesRule,
  CSSLayerBlockRule,
  CSSMediaRule,
  CSSStyleRule,
  CSSSupportsRule,
};

const TYPES = { STYLE: 1, IMPORT: 3, MEDIA: 4, FONT_FACE: 5, PAGE: 6, KEYFRAMES: 7, KEYFRAME: 8, SUPPORTS: 12 };
for (const holder of [CSSRule, CSSRule.prototype]) for (const name in TYPES) holder[`${name}_RULE`] = TYPES[name];

export class CSSStyleSheet {
  constructor({ disabled = false, media, baseURL } = {}) {
    if (media || baseURL) native.unsupported('the media or the base of a constructed style sheet');
    sheets.set(this, { handle: native.createElement(HTML, 'style'), element: null, isDisabled: Boolean(disabled) });
    native.constructSheet(sheets.get(this).handle, '');
  }
  get type() {
    return 'text/css';
  }
  get ownerNode() {
    return sheets.get(this).element;
  }
  get href() {
    return this.ownerNode?.localName === 'link' ? this.ownerNode.href : null;
  }
  get title() {
    return this.ownerNode?.getAttribute('title') ?? null;
  }
  get media() {
    return mediaList(this.ownerNode?.getAttribute('media') ?? '');
  }
  set media(text) {
    this.media.mediaText = text;
  }
  get disabled() {
    const { handle, element, isDisabled } = sheets.get(this);
    return element ? native.isSheetDisabled(handle) : isDisabled;
  }
  set disabled(isDisabled) {
    const state = Object.assign(sheets.get(this), { isDisabled: Boolean(isDisabled) });
    if (state.element) native.disableSheet(state.handle, state.isDisabled);
    else applyAdopted();
  }
  get rules() {
    return this.cssRules;
  }
  addRule(selector, declarations, index = this.cssRules.length) {
    this.insertRule(`${selector} { ${declarations} }`, index);
    return -1;
  }
  removeRule(index = 0) {
    this.deleteRule(index);
  }
  replaceSync(css) {
    if (this.ownerNode) throw new DOMException('the sheet belongs to an element', 'NotAllowedError');
    native.constructSheet(sheets.get(this).handle, css);
    if (adopted.includes(this)) applyAdopted();
  }
  async replace(css) {
    this.replaceSync(css);
    return this;
  }
}
extend(CSSStyleSheet.prototype, listMembers);

/** The sheet of a `<style>` or a `<link>`, or null. */
export function sheetOf(element) {
  const handle = handleOf(element);
  if (native.sheetEpoch(handle) === undefined) return null;
  return keep(element, 'sheet', () => {
    const sheet = Object.create(CSSStyleSheet.prototype);
    sheets.set(sheet, { handle, element });
    return sheet;
  });
}

export const styleSheets = () => Object.setPrototypeOf(list(native.sheetOwners()).map(sheetOf), NodeList.prototype);

const adopted = [];

function applyAdopted() {
  native.adoptSheets(adopted.filter(sheet => !sheet.disabled).map(sheet => sheets.get(sheet).handle));
}

/** An array that takes effect whenever it is changed. */
export const adoptedStyleSheets = new Proxy(adopted, {
  set(_, key, value) {
    if (key !== 'length' && sheets.get(value)?.element !== null)
      throw new DOMException('only a constructed sheet can be adopted', 'NotAllowedError');
    adopted[key] = value;
    applyAdopted();
    return true;
  },
});

function escape(text) {
  const inHex = character => (character === '\0' ? '\uFFFD' : `\\${character.charCodeAt(0).toString(16)} `);
  return `${text}`
    .replace(/^-$|[^\w\x80-\uffff-]/g, mark => (mark < ' ' || mark === '\x7f' ? inHex(mark) : `\\${mark}`))
    .replace(/(?<=^-?)\d/, inHex);
}

export const CSS = { escape, supports: (...parts) => native.supports(parts.slice(0, 2).join(':')) };
