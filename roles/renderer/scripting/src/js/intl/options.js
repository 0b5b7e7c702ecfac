// What the classes of `Intl` share: reading options, and their outward shape.

import native from 'native';
import { words } from '../base.js';

export function toOptions(options = Object.create(null)) {
  if (options === null) throw new TypeError('options cannot be null');
  return Object(options);
}

/** Reads an option that is one of the words in `allowed`. */
export function choice(options, name, allowed, fallback) {
  const given = options[name];
  if (given === undefined) return fallback;
  const value = `${given}`;
  if (!words(allowed).includes(value)) throw new RangeError(`${name} cannot be ${value}`);
  return value;
}

export function integer(options, name, least, most, fallback) {
  const given = options[name];
  if (given === undefined) return fallback;
  if (!(+given >= least && +given <= most)) throw new RangeError(`${name} must be from ${least} to ${most}`);
  return Math.floor(given);
}

export const flag = (options, name) => (options[name] === undefined ? undefined : !!options[name]);

/** Reports a value of an option that is not honoured. */
export const unsupported = (name, value) => native.unsupported(`Intl's ${name} ${JSON.stringify(`${value}`)}`);

export const withoutUndefined = object =>
  Object.fromEntries(Object.entries(object).filter(([, value]) => value !== undefined));

// A native gives each part of a text as its type and its value.
export const toText = parts => parts.reduce((text, [, value]) => text + value, '');
export const toObjects = parts => parts.map(([type, value]) => ({ type, value }));

/** Lets a class be called without `new`, as the oldest three can be. */
export function callable(Class) {
  return (Class.prototype.constructor = new Proxy(Class, { apply: (_, __, values) => new Class(...values) }));
}
