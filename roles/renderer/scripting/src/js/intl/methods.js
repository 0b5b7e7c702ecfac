// The language's own methods that depend on a locale, which QuickJS ignores. Every page evaluates
// this, so `Intl` is loaded only when one is called. Those of `Date` are in date.js.

import { load } from '../base.js';

const intl = () => load('./intl/index.js');

// Each is there already, so assigning it keeps it from being enumerated.
for (const { prototype } of [Number, BigInt]) {
  prototype.toLocaleString = function (locales, options) {
    return intl().formatNumber(this.valueOf(), locales, options);
  };
}

for (const prototype of [Array.prototype, Object.getPrototypeOf(Uint8Array.prototype)]) {
  prototype.toLocaleString = function (locales, options) {
    return Array.from(this, item => item?.toLocaleString(locales, options)).join();
  };
}

Object.assign(String.prototype, {
  localeCompare(other, locales, options) {
    return intl().compare(this, other, locales, options);
  },
  toLocaleUpperCase(locales) {
    return intl().upperCase(this, locales);
  },
  toLocaleLowerCase(locales) {
    return intl().lowerCase(this, locales);
  },
});
