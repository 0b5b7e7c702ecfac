// The functions through which Rust enters. What this imports is evaluated for every page.

import native from 'native';
import { answers, listeners, window } from './base.js';
import { click } from './click.js';
import { fire } from './events.js';
import { naturalSizes } from './images.js';
import { wrap } from './wrappers.js';
import './tags.js';
import './window.js';

export { advance, enterScript, leaveScript } from './document.js';
export { runTimer } from './timers.js';

export function answer(id, outcome) {
  const settle = answers.get(id);
  answers.delete(id);
  settle?.(outcome);
}

export function awaitImport(id) {
  const imported = new Promise(resolve => answers.set(id, resolve));
  return (resolve, reject) => imported.then(resolve, reject);
}

export function resourceEnded(handle, type, width, height) {
  naturalSizes.set(wrap(handle), { width, height });
  fire(wrap(handle), type);
}

export function hashChanged() {
  listeners.hashChanged?.();
  fire(window, 'popstate', { state: null });
  fire(window, 'hashchange');
}

export const layoutChanged = () => void listeners.layoutChanged?.();
export const ran = evaluation => void evaluation.catch(native.uncaught);
export const fireAt = (handle, type, bubbles) => void fire(wrap(handle) ?? window, type, { bubbles });
export const clickAt = (handle, clientX, clientY) => click(wrap(handle), { clientX, clientY, isTrusted: true });
export const error = (message, error) => fire(window, 'error', { cancelable: true, message, error });
export const rejection = (promise, reason) => fire(window, 'unhandledrejection', { cancelable: true, promise, reason });
