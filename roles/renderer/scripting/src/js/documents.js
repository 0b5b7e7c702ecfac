// Documents besides the page's own. Each is a fragment in Rust, so nothing in it loads, runs or is laid out.

import native from 'native';
import { quote } from './base.js';
import { Document } from './document.js';
import { document, HANDLE, wrappers } from './wrappers.js';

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
    native.unsupported('document.write in another document');
    throw new DOMException('only the page itself can be written to', 'NotSupportedError');
  }
}

function create(root) {
  const handle = native.createFragment();
  const made = Object.create(InertDocument.prototype, { [HANDLE]: { value: handle }, nodeType: { value: 9 } });
  wrappers[handle] = made;
  if (root) made.appendChild(root);
  return made;
}

const parse = html => create(Object.assign(document.createElement('html'), { innerHTML: html }));

export const implementation = {
  hasFeature: () => true,
  createDocument: (namespace, tag) => create(tag && document.createElementNS(namespace, tag)),
  createHTMLDocument: title => Object.assign(parse(''), title !== undefined && { title }),
};

export class DOMParser {
  parseFromString(text, type) {
    if (type === 'text/html') return parse(`${text}`);
    native.unsupported('XML in a script');
    throw new DOMException(`${type} cannot be parsed`, 'NotSupportedError');
  }
}
