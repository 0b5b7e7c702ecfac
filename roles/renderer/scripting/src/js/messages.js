// Messages that a page sends to itself, through its window or a `MessageChannel`.

import native from 'native';
import { window } from './base.js';
import { structuredClone } from './clone.js';
import { MessageEvent } from './event-classes.js';
import { dispatch, EventTarget } from './events.js';
import { startTimer } from './timers.js';
import { URL } from './url.js';

/** Copies the data now, and gives a function that delivers it in a later turn. */
function prepare(target, message, transfer, init) {
  const ports = [...(transfer?.transfer ?? (Array.isArray(transfer) ? transfer : []))].filter(
    item => item instanceof MessagePort,
  );
  const event = new MessageEvent('message', { data: structuredClone(message), ports, ...init });
  return () => void startTimer(() => dispatch(target, event), 0, [], false);
}

export function postMessage(message, options = '/', transfer = options) {
  const origin = native.urlPart(native.location(), 'origin');
  const wanted = typeof options === 'object' ? (options?.targetOrigin ?? '/') : `${options}`;
  const send = prepare(window, message, transfer, { origin, source: window });
  if (wanted === '*' || wanted === '/' || new URL(wanted).origin === origin) send();
}

const peers = new WeakMap();

export class MessagePort extends EventTarget {
  /** The messages that came before it was started, or null once it has been. */
  #waiting = [];

  get onmessage() {
    return super.onmessage;
  }
  set onmessage(callback) {
    super.onmessage = callback;
    this.start();
  }
  postMessage(message, transfer) {
    const peer = peers.get(this);
    if (!peer) return;
    const send = prepare(peer, message, transfer);
    if (peer.#waiting) peer.#waiting.push(send);
    else send();
  }
  start() {
    for (const send of this.#waiting ?? []) send();
    this.#waiting = null;
  }
  close() {
    peers.delete(peers.get(this));
    peers.delete(this);
  }
}

export class MessageChannel {
  port1 = new MessagePort();
  port2 = new MessagePort();
  constructor() {
    peers.set(this.port1, this.port2).set(this.port2, this.port1);
  }
}
