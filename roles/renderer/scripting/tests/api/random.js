/* global seed:writable */

const below = limit => (seed = (seed * 48271) % 2147483647) % limit;
const pick = items => items[below(items.length)];
const split = text => text.split('|');

const TAGS = split(
  'div|p|span|b|a|ul|li|table|tr|td|img|input|textarea|button|select|option|form|label|' +
    'style|link|template|svg|canvas|iframe|details|summary|br|title|body|html',
);
const NAMES = split('id|class|src|href|rel|type|value|checked|disabled|hidden|open|colspan|width|for|form|name');
const VALUES = split('a|b||1|99999999999|-1|false|http://[|stylesheet|checkbox|radio|submit|text|hidden');
const STYLES = split(
  'display:none|display:flex|display:grid|display:contents|display:table|display:table-cell|' +
    'display:inline|display:inline-block|display:list-item|display:block|float:left|position:absolute|' +
    'position:fixed;z-index:1|position:relative;z-index:-1|overflow:scroll;height:9px|opacity:.5|transition:1s|' +
    'animation:k 9s|background:url(a.png)',
);
const TEXTS = [
  '',
  ' ',
  'some words',
  '@imp',
  "ort 'http://[';",
  '.a::before{content:"x"}',
  '@keyframes k{to{opacity:0}}',
];

const known = [document.body];
const attached = () => pick(document.body?.querySelectorAll('*') ?? []) ?? document.documentElement;
const node = () => (below(2) ? pick(known) : attached());
const remember = node => (known.push(node), node);
const html = () =>
  Array.from(
    { length: below(12) },
    () =>
      `<${below(4) ? '' : '/'}${pick(TAGS)} ${pick(NAMES)}="${pick(VALUES)}" style="${pick(STYLES)}">${pick(TEXTS)}`,
  ).join('');

const ACTIONS = [
  () => node().append(remember(document.createElement(pick(TAGS)))),
  () => node().append(remember(new Text(pick(TEXTS)))),
  () => node()[pick(split('append|prepend|before|after|replaceWith|replaceChildren'))](node(), node()),
  () => node().insertBefore(node(), node()),
  () => document.body.append(node()),
  () => remember(node()).remove(),
  () => remember(node().cloneNode(below(2))),
  () => remember(node()[pick(split('firstChild|lastChild|nextSibling|previousSibling|content'))] ?? node()),
  () => (node().textContent = pick(TEXTS)),
  () => (node().innerHTML = html()),
  () => node().insertAdjacentHTML('afterend', html()),
  () => node().setAttribute(pick(NAMES), pick(VALUES)),
  () => node().removeAttribute(pick(NAMES)),
  () => (node().style = pick(STYLES)),
  () => (node().value = node().outerHTML.slice(0, 9)),
  () => node().click(),
  () => below(4) || node().getBoundingClientRect(),
  () => below(4) || getComputedStyle(node())[pick(split('width|top|marginLeft|color'))],
];

function act() {
  try {
    pick(ACTIONS)();
  } catch (error) {
    if (!(error instanceof DOMException || error instanceof TypeError)) throw error;
  }
}

onclick = act;
setInterval(() => Array.from({ length: 10 }, act));
