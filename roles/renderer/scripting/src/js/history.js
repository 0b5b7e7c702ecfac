// The entries of history that this document has made. The tab's own history knows nothing of them.

import native from 'native';
import { listeners } from './base.js';
import { structuredClone } from './clone.js';
import { location } from './document.js';
import { fire } from './events.js';
import { startTimer } from './timers.js';

/** As in Chromium. The oldest make room. */
const MAX_ENTRIES = 50;

const entries = [{ url: native.location(), state: null }];
let index = 0;

function enter(state, url, replaces) {
  state = structuredClone(state);
  if (url != null && url !== '') native.rewriteUrl(url);
  const entry = { url: native.location(), state };
  if (replaces) {
    entries[index] = entry;
    return;
  }
  entries.splice(index + 1, Infinity, entry);
  if (entries.length > MAX_ENTRIES) entries.shift();
  index = entries.length - 1;
}

function traverse(steps) {
  const [from, to] = [entries[index], entries[index + steps]];
  if (!to) return native.unsupported('history beyond the present document');
  index += steps;
  native.rewriteUrl(to.url);
  fire(globalThis, 'popstate', { state: to.state });
  if (native.urlPart(from.url, 'hash') !== native.urlPart(to.url, 'hash')) fire(globalThis, 'hashchange');
}

/** Adds the entry for a jump to a fragment, if there has been one. */
function noteJump() {
  if (entries[index].url !== native.location()) enter(null, null, false);
}

listeners.hashChanged = noteJump;

export const history = {
  scrollRestoration: 'auto',
  get length() {
    return (noteJump(), entries.length);
  },
  get state() {
    return (noteJump(), entries[index].state);
  },
  pushState: (state, _, url) => (noteJump(), enter(state, url, false)),
  replaceState: (state, _, url) => (noteJump(), enter(state, url, true)),
  go: steps => void (steps | 0 ? startTimer(() => traverse(steps | 0), 0, [], false) : location.reload()),
  back: () => history.go(-1),
  forward: () => history.go(1),
};
