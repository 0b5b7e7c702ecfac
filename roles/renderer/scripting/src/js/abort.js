// `AbortController` and `AbortSignal`.

import { EventTarget, fire } from './events.js';
import { startTimer } from './timers.js';

function abort(signal, reason = new DOMException('it was aborted', 'AbortError')) {
  if (!signal.aborted) fire(Object.assign(signal, { aborted: true, reason }), 'abort');
  return signal;
}

export class AbortSignal extends EventTarget {
  aborted = false;
  reason = undefined;

  static abort(reason) {
    return abort(new AbortSignal(), reason);
  }
  static timeout(delay) {
    const signal = new AbortSignal();
    startTimer(() => abort(signal, new DOMException('it timed out', 'TimeoutError')), delay, [], false);
    return signal;
  }
  static any(sources) {
    const signal = new AbortSignal();
    for (const source of sources) {
      if (source.aborted) return abort(signal, source.reason);
      source.addEventListener('abort', () => abort(signal, source.reason));
    }
    return signal;
  }
  throwIfAborted() {
    if (this.aborted) throw this.reason;
  }
}

export class AbortController {
  signal = new AbortSignal();
  abort(reason) {
    abort(this.signal, reason);
  }
}
