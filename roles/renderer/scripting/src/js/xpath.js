// The common part of XPath 1.0. An expression that needs any other is reported.
//
// An expression is compiled to a function of a context: a node, its position and the size of its list.
// A value is a number, a string, a boolean, or an array of nodes in the order of the markup.

import native from 'native';
import { words } from './base.js';
import { following } from './traversal.js';

const TOKEN = /"[^"]*"|'[^']*'|\d*\.?\d+|\/\/|\.\.|::|[!<>]=|[a-z_][\w.-]*|\S/gi;

const textOf = node => node.textContent ?? node.documentElement.textContent;
const string = value => (Array.isArray(value) ? (value.length ? textOf(value[0]) : '') : `${value}`);
const number = value => (typeof value === 'boolean' ? Number(value) : Number(string(value).trim() || NaN));
const boolean = value => (Array.isArray(value) ? value.length > 0 : Boolean(value));
const parentOf = node => node.ownerElement ?? node.parentNode;

function chain(node, step) {
  const nodes = [];
  for (; node; node = step(node)) nodes.push(node);
  return nodes;
}

const subtree = root => chain(root, node => following(node, root));

/** Each gives its nodes from the nearest to the farthest. */
const AXES = {
  self: node => [node],
  parent: node => [parentOf(node)].filter(Boolean),
  child: node => [...(node.childNodes ?? [])],
  attribute: node => [...(node.attributes ?? [])],
  ancestor: node => chain(parentOf(node), parentOf),
  'ancestor-or-self': node => chain(node, parentOf),
  descendant: node => subtree(node).slice(1),
  'descendant-or-self': subtree,
  'following-sibling': node => chain(node.nextSibling, each => each.nextSibling),
  'preceding-sibling': node => chain(node.previousSibling, each => each.previousSibling),
};

const NODE_TESTS = { node: () => true, text: node => node.nodeType === 3, comment: node => node.nodeType === 8 };

const nameOf = ({ node }, nodes = [node]) => nodes[0]?.localName ?? '';
const FUNCTIONS = {
  last: ({ size }) => size,
  position: ({ position }) => position,
  name: nameOf,
  'local-name': nameOf,
  count: (_, nodes) => nodes.length,
  not: (_, value) => !boolean(value),
  boolean: (_, value) => boolean(value),
  number: ({ node }, value = [node]) => number(value),
  string: ({ node }, value = [node]) => string(value),
  'string-length': ({ node }, value = [node]) => string(value).length,
  'normalize-space': ({ node }, value = [node]) => words(string(value)).join(' '),
  concat: (_, ...values) => values.map(string).join(''),
  contains: (_, text, part) => string(text).includes(string(part)),
  'starts-with': (_, text, part) => string(text).startsWith(string(part)),
};

/** A list of nodes compares as true if any of them does. */
const comparison = test => (left, right) => {
  const types = [typeof left, typeof right];
  const convert = types.includes('boolean') ? boolean : types.includes('number') ? number : string;
  const items = value => (Array.isArray(value) && convert !== boolean ? value.map(textOf) : [value]).map(convert);
  return items(left).some(one => items(right).some(other => test(one, other)));
};

/** From the loosest to the tightest. */
const OPERATORS = [
  { or: (left, right) => boolean(left) || boolean(right) },
  { and: (left, right) => boolean(left) && boolean(right) },
  { '=': comparison((left, right) => left === right), '!=': comparison((left, right) => left !== right) },
  {
    '<': comparison((left, right) => number(left) < number(right)),
    '>': comparison((left, right) => number(left) > number(right)),
    '<=': comparison((left, right) => number(left) <= number(right)),
    '>=': comparison((left, right) => number(left) >= number(right)),
  },
  { '+': (left, right) => number(left) + number(right), '-': (left, right) => number(left) - number(right) },
  { '|': (left, right) => inOrder([...left, ...right]) },
];

function inOrder(nodes) {
  const unique = [...new Set(nodes)];
  if (unique.length < 2) return unique;
  const placed = node => node.ownerElement ?? node;
  const ranks = new Map(subtree(placed(unique[0]).getRootNode()).map((node, rank) => [node, rank]));
  return unique.sort((one, other) => ranks.get(placed(one)) - ranks.get(placed(other)));
}

/** A predicate that gives a number asks for that position. */
const filtered = (nodes, predicate) =>
  nodes.filter((node, index) => {
    const value = predicate({ node, position: index + 1, size: nodes.length });
    return typeof value === 'number' ? value === index + 1 : boolean(value);
  });

/** Gives a function from the nodes before a step to those after it. */
function step(axis, test, predicates) {
  const from = node => predicates.reduce(filtered, AXES[axis](node).filter(test));
  const isBackward = /ancestor|preceding/.test(axis);
  return nodes => (nodes.length === 1 && !isBackward ? from(nodes[0]) : inOrder(nodes.flatMap(from)));
}

class Parser {
  #tokens;
  constructor(text) {
    this.#tokens = (`${text}`.match(TOKEN) ?? []).reverse();
  }
  #peek(ahead = 0) {
    return this.#tokens.at(-1 - ahead) ?? '';
  }
  #take(token) {
    return this.#peek() === token && this.#tokens.pop();
  }
  #require(holds) {
    if (holds) return;
    native.unsupported('a rare part of XPath');
    throw new DOMException('the expression is not valid, or not supported', 'SyntaxError');
  }
  #closedBy(token) {
    const expression = this.#expression();
    this.#require(this.#take(token));
    return expression;
  }
  whole() {
    const expression = this.#expression();
    this.#require(!this.#tokens.length);
    return expression;
  }
  #expression(level = 0) {
    if (level === OPERATORS.length) return this.#path();
    let expression = this.#expression(level + 1);
    while (Object.hasOwn(OPERATORS[level], this.#peek())) {
      const [left, operate, right] = [expression, OPERATORS[level][this.#tokens.pop()], this.#expression(level + 1)];
      expression = context => operate(left(context), right(context));
    }
    return expression;
  }
  #predicates() {
    const predicates = [];
    while (this.#take('[')) predicates.push(this.#closedBy(']'));
    return predicates;
  }
  /** A literal, a call or an expression in parentheses, if one comes next. */
  #primary() {
    if (/^(["'].|\.?\d)/s.test(this.#peek())) {
      const token = this.#tokens.pop();
      return () => (/^["']/.test(token) ? token.slice(1, -1) : Number(token));
    }
    if (this.#take('(')) {
      const [inner, predicates] = [this.#closedBy(')'), this.#predicates()];
      return context => predicates.reduce(filtered, inner(context));
    }
    if (this.#peek(1) !== '(' || !Object.hasOwn(FUNCTIONS, this.#peek())) return null;
    const [run, parameters] = [FUNCTIONS[this.#tokens.pop()], []];
    while ((this.#take('(') || this.#take(',')) && this.#peek() !== ')') parameters.push(this.#expression());
    this.#require(this.#take(')'));
    return context => run(context, ...parameters.map(parameter => parameter(context)));
  }
  #path() {
    const isSlash = () => this.#peek().startsWith('/');
    const primary = this.#primary();
    const isAbsolute = !primary && isSlash();
    const start = primary ?? (({ node }) => [isAbsolute ? chain(node, parentOf).at(-1) : node]);
    const steps = primary || isAbsolute ? [] : [this.#step()];
    while (isSlash()) {
      if (this.#tokens.pop() === '//') steps.push(step('descendant-or-self', NODE_TESTS.node, []));
      steps.push(this.#step());
    }
    return context => steps.reduce((nodes, each) => each(nodes), start(context));
  }
  #step() {
    if (this.#take('.')) return nodes => nodes;
    if (this.#take('..')) return step('parent', NODE_TESTS.node, []);
    const axis = this.#take('@') ? 'attribute' : this.#peek(1) === '::' ? this.#tokens.pop() : 'child';
    this.#take('::');
    const name = this.#tokens.pop()?.toLowerCase() ?? '';
    this.#require(Object.hasOwn(AXES, axis) && /^[a-z_*]/.test(name));
    const isNamed = node => node.localName !== undefined && (name === '*' || node.localName === name);
    const isType = this.#take('(');
    this.#require(!isType || (Object.hasOwn(NODE_TESTS, name) && this.#take(')')));
    return step(axis, isType ? NODE_TESTS[name] : isNamed, this.#predicates());
  }
}

export class XPathResult {
  #value;
  #next = 0;
  constructor(value, type) {
    this.#value = value;
    this.resultType = type || ({ number: 1, string: 2, boolean: 3 }[typeof value] ?? 4);
  }
  get numberValue() {
    return number(this.#value);
  }
  get stringValue() {
    return string(this.#value);
  }
  get booleanValue() {
    return boolean(this.#value);
  }
  get singleNodeValue() {
    return this.snapshotItem(0);
  }
  get snapshotLength() {
    return this.#value.length;
  }
  snapshotItem(index) {
    return this.#value[index] ?? null;
  }
  iterateNext() {
    return this.snapshotItem(this.#next++);
  }
}

words(`ANY NUMBER STRING BOOLEAN UNORDERED_NODE_ITERATOR ORDERED_NODE_ITERATOR UNORDERED_NODE_SNAPSHOT
  ORDERED_NODE_SNAPSHOT ANY_UNORDERED_NODE FIRST_ORDERED_NODE`).forEach(
  (name, type) => (XPathResult[`${name}_TYPE`] = type),
);

export class XPathEvaluator {
  createExpression(text) {
    const expression = new Parser(text).whole();
    return { evaluate: (node, type) => new XPathResult(expression({ node, position: 1, size: 1 }), type) };
  }
  evaluate(text, node, _, type) {
    return this.createExpression(text).evaluate(node, type);
  }
}
