// `localStorage` keeps nothing here, unless the page has no origin to keep it under. It then ends
// with the document, as `sessionStorage` does.

import native from 'native';
import { record } from './base.js';

const storage = store =>
  record(
    {
      get length() {
        return store.keys().length;
      },
      key: index => store.keys()[index] ?? null,
      getItem: key => store.get(key) ?? null,
      setItem: (key, value) => void store.set(key, value),
      removeItem: key => void store.remove(key),
      clear: () => store.clear(),
    },
    store,
  );

const transient = (items = new Map()) =>
  storage({
    get: key => items.get(`${key}`),
    set: (key, value) => items.set(`${key}`, `${value}`),
    remove: key => items.delete(`${key}`),
    keys: () => [...items.keys()],
    clear: () => items.clear(),
  });

const { item: get, setItem: set, removeItem: remove, keys, clearItems: clear } = native;

export const localStorage = native.hasStorage() ? storage({ get, set, remove, keys, clear }) : transient();
export const sessionStorage = transient();
