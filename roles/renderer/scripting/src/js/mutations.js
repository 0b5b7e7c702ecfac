// `MutationObserver`. It wraps the natives that change the tree, so a page without one pays nothing.

import native from 'native';
import { guarded } from './events.js';
import { CharacterData, list } from './nodes.js';
import { handleOf, wrap } from './wrappers.js';

/** For each handle, the observers that watch it. A `transient` one follows a subtree that was removed. */
const registrations = new Map();

/** Each observer's callback and undelivered records. */
const states = new WeakMap();

/** The observers that have something to deliver, or transient registrations to end. */
const pending = new Set();

const registrationsOf = handle => registrations.get(handle) ?? [];

function register(handle, registration) {
  registrations.set(handle, [...registrationsOf(handle), registration]);
  states.get(registration.observer).handles.add(handle);
}

function unregister(observer, handles, isEnded) {
  for (const handle of handles) {
    const left = registrationsOf(handle).filter(each => each.observer !== observer || !isEnded(each));
    if (left.length) registrations.set(handle, left);
    else registrations.delete(handle);
  }
}

/** The registrations that hear of a change to `target`. */
function* watching(target) {
  for (let handle = target; handle != null; handle = native.parent(handle)) {
    yield* registrationsOf(handle).filter(({ options }) => options.subtree || handle === target);
  }
}

function deliver() {
  const observers = [...pending];
  pending.clear();
  for (const observer of observers) {
    const state = states.get(observer);
    unregister(observer, state.removed.splice(0), each => each.transient);
    const records = observer.takeRecords();
    if (records.length) guarded(() => state.callback.call(observer, records, observer));
  }
}

function wake(observer) {
  if (!pending.size) queueMicrotask(deliver);
  pending.add(observer);
}

function queue(type, target, { oldValue = null, added = [], removed = [], previous, next, attributeName = null }) {
  const wantsOldValue = new Map();
  for (const { observer, options } of [...watching(target)]) {
    for (const handle of options.subtree ? removed : []) {
      register(handle, { observer, options, transient: true });
      states.get(observer).removed.push(handle);
      wake(observer);
    }
    if (!options[type] || (attributeName && options.attributeFilter?.includes(attributeName) === false)) continue;
    const wants = options[type === 'attributes' ? 'attributeOldValue' : 'characterDataOldValue'];
    wantsOldValue.set(observer, wantsOldValue.get(observer) || wants);
  }
  for (const [observer, wants] of wantsOldValue) {
    states.get(observer).records.push({
      type,
      target: wrap(target),
      attributeName,
      attributeNamespace: null,
      oldValue: wants ? oldValue : null,
      addedNodes: list(added),
      removedNodes: list(removed),
      previousSibling: wrap(previous),
      nextSibling: wrap(next),
    });
    wake(observer);
  }
}

/** Has `prepare` look at the tree before each call of a native, and calls what it gives afterwards. */
function around(name, prepare) {
  const change = native[name];
  native[name] = (...values) => {
    const finish = registrations.size ? prepare(...values) : null;
    change(...values);
    finish?.();
  };
}

const childrenOf = handle => native.children(handle, false);
const siblings = (first, last) => ({
  previous: native.sibling(first, false, false),
  next: native.sibling(last, true, false),
});

function removal(nodes) {
  const parent = nodes.length ? native.parent(nodes[0]) : null;
  if (parent == null) return null;
  const place = siblings(nodes[0], nodes.at(-1));
  return () => queue('childList', parent, { removed: nodes, ...place });
}

function replacement(parent) {
  if (watching(parent).next().done) return null;
  const removed = childrenOf(parent);
  return () => {
    const added = childrenOf(parent);
    if (added.length || removed.length) queue('childList', parent, { added, removed });
  };
}

function attributeChange(element, attributeName, isChange) {
  const oldValue = native.attribute(element, attributeName) ?? null;
  return () => isChange(oldValue) && queue('attributes', element, { attributeName, oldValue });
}

around('remove', node => removal([node]));
around('insert', (parent, node) => {
  const added = wrap(node).nodeType === 11 ? childrenOf(node) : [node];
  const finishRemoval = removal(added);
  return () => {
    finishRemoval?.();
    if (added.length) queue('childList', parent, { added, ...siblings(added[0], added.at(-1)) });
  };
});
around('setHtml', (_, holder) => replacement(holder));
around('setText', node => {
  if (!(wrap(node) instanceof CharacterData)) return replacement(node);
  const oldValue = native.text(node);
  return () => queue('characterData', node, { oldValue });
});
around('setAttribute', (element, name) => attributeChange(element, name, () => true));
around('removeAttribute', (element, name) => attributeChange(element, name, old => old !== null));

export class MutationObserver {
  constructor(callback) {
    if (typeof callback !== 'function') throw new TypeError('the callback is not a function');
    states.set(this, { callback, records: [], handles: new Set(), removed: [] });
  }
  observe(target, init) {
    const options = { ...init, attributeFilter: init?.attributeFilter && [...init.attributeFilter] };
    options.attributes ??= options.attributeOldValue !== undefined || options.attributeFilter !== undefined;
    options.characterData ??= options.characterDataOldValue !== undefined;
    if (!options.childList && !options.attributes && !options.characterData)
      throw new TypeError('there is nothing to observe');
    unregister(this, [handleOf(target)], () => true);
    register(handleOf(target), { observer: this, options });
  }
  disconnect() {
    const { handles } = states.get(this);
    unregister(this, handles, () => true);
    handles.clear();
    this.takeRecords();
  }
  takeRecords() {
    return states.get(this).records.splice(0);
  }
}
