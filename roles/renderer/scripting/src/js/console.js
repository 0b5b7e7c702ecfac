// `console`.

import native from 'native';
import { words } from './base.js';
import { Element } from './elements.js';

function show(value) {
  try {
    if (value instanceof Element) return `<${value.localName}>`;
    const isData = Array.isArray(value) || (typeof value === 'object' && value?.toString === Object.prototype.toString);
    return isData ? JSON.stringify(value) : String(value);
  } catch {
    return '[object]';
  }
}

function format(values) {
  const substitute = mark => (values.length ? (mark === '%c' ? (values.shift(), '') : show(values.shift())) : mark);
  const first = typeof values[0] === 'string' ? [values.shift().replace(/%[sdifoOc]/g, substitute)] : [];
  return [...first, ...values.map(show)].join(' ');
}

export const console = { assert: (holds, ...values) => void (holds || console.error('assertion failed:', ...values)) };
for (const name of words('debug log info warn error trace dir table group groupCollapsed')) {
  console[name] = (...values) => native.log(name, format(values));
}
for (const name of words('groupEnd time timeEnd timeLog count countReset clear')) console[name] = () => {};
