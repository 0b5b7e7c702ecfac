// Documents besides the page's own. Each is a fragment in Rust, so nothing in it loads, runs or is laid out.

import native from 'native';
import { quote } from './base.js';
import { Document } from './document.js';
import { HANDLE, wrappers } from './wrappers.js';

class InertDocument extends Document {
  get defaultView() {
    return null;
  }
  get location() {
    return null;
  }
  get URL() {
    return 'about:blank';
  }
  get readyState() {
    return 'complete';
  }
  get currentScript() {
    return null;
  }
  get compatMode() {
    return 'CSS1Compat';
  }
  get cookie() {
    return '';
  }
  set cookie(_) {}
  getElementById(id) {
    return this.querySelector(`[id=${quote(id)}]`);
  }
  write() {
    throw new DOMException('only the page itself can be written to', 'NotSupportedError');
  }
}

function parse(html) {
  const handle = native.createFragment();
  const made = Object.create(InertDocument.prototype, { [HANDLE]: { value: handle }, nodeType: { value: 9 } });
  wrappers[handle] = made;
  made.appendChild(made.createElement('html')).innerHTML = html;
  return made;
}

export const implementation = {
  hasFeature: () => true,
  createHTMLDocument: title => Object.assign(parse(''), title !== undefined && { title }),
};

export class DOMParser {
  parseFromString(text, type) {
    if (type === 'text/html') return parse(`${text}`);
    native.unsupported('XML in a script');
    throw new DOMException(`${type} cannot be parsed`, 'NotSupportedError');
  }
}
