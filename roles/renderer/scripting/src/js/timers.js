// Timers. Rust keeps their times, and this their callbacks.

import native from 'native';
import { window } from './base.js';

const timers = new Map();

export function startTimer(callback, delay, parameters, repeats) {
  const run =
    typeof callback === 'function' ? () => callback.apply(window, parameters) : () => (0, eval)(`${callback}`);
  const id = native.startTimer(delay | 0, repeats);
  timers.set(id, { run, repeats });
  return id;
}

export function stopTimer(id) {
  if (timers.delete(Number(id))) native.stopTimer(Number(id));
}

/** Milliseconds between animation frames. */
export const FRAME = 16;

export function runTimer(id) {
  const timer = timers.get(id);
  if (!timer?.repeats) timers.delete(id);
  timer?.run();
}
