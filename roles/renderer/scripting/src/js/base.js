// What the other files share. The files that every page needs form the body of one strict function
// of `native`, so a page can reach none of their names.
//
// Nothing here is trusted: a page can replace any builtin that it uses. Each native checks its own
// arguments, and is given nothing that a page may not see.

const window = globalThis;

/** Copies accessors and methods, which a page may then replace. */
function extend(target, members) {
  return Object.defineProperties(target, Object.getOwnPropertyDescriptors(members));
}

/** Defines a property that gives `get()` until something is assigned to it. */
function replaceable(target, name, get) {
  const set = value => Object.defineProperty(window, name, { value, writable: true, configurable: true });
  Object.defineProperty(target, name, { get, set, configurable: true });
}

/**
 * Defines globals whose file is compiled only when one of them is first used. Gives a function that
 * gives the file's exports.
 */
function onDemand(file, names, given) {
  let exports;
  const load = () => (exports ??= native.compile(file)(native, given));
  for (const name of names) replaceable(window, name, () => load()[name]);
  return load;
}

const kept = new WeakMap();

/** Gives the one value that `owner` has under `key`, such as an element's `classList`. */
function keep(owner, key, make) {
  if (!kept.has(owner)) kept.set(owner, Object.create(null));
  return (kept.get(owner)[key] ??= make());
}

const words = text => text.split(/[\t\n\f\r ]+/).filter(Boolean);
const hyphenate = name => name.replace(/[A-Z]/g, letter => `-${letter.toLowerCase()}`);
const camelize = name => name.replace(/-([a-z])/g, (_, letter) => letter.toUpperCase());

/** An object whose string properties, beyond those of `methods`, are the entries of `store`. */
function record(methods, store) {
  const isEntry = key => typeof key === 'string' && !(key in methods);
  const has = key => isEntry(key) && store.get(key) != null;
  return new Proxy(Object.create(methods), {
    get: (_, key) => (isEntry(key) ? (store.get(key) ?? undefined) : methods[key]),
    set: (_, key, value) => (isEntry(key) ? store.set(key, value) : (methods[key] = value), true),
    deleteProperty: (_, key) => (isEntry(key) && store.remove(key), true),
    has: (_, key) => key in methods || has(key),
    ownKeys: () => store.keys(),
    getOwnPropertyDescriptor: (_, key) =>
      has(key) ? { value: store.get(key), writable: true, enumerable: true, configurable: true } : undefined,
  });
}
