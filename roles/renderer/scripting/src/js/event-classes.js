// The classes of events that differ from their parents only in their fields.

import { Event, MODIFIERS, MouseEvent, UIEvent } from './events.js';

function eventClass(name, parent, defaults) {
  const kind = class extends parent {
    constructor(type, init) {
      super(type, { ...defaults, ...init });
    }
  };
  return Object.defineProperty(kind, 'name', { value: name });
}

export const AnimationEvent = eventClass('AnimationEvent', Event, { animationName: '', elapsedTime: 0 });
export const ErrorEvent = eventClass('ErrorEvent', Event, { message: '', filename: '', lineno: 0, colno: 0 });
export const FocusEvent = eventClass('FocusEvent', UIEvent, { relatedTarget: null });
export const HashChangeEvent = eventClass('HashChangeEvent', Event, { oldURL: '', newURL: '' });
export const InputEvent = eventClass('InputEvent', UIEvent, { data: null, inputType: '', isComposing: false });
export const KeyboardEvent = eventClass('KeyboardEvent', UIEvent, {
  ...MODIFIERS,
  key: '',
  code: '',
  keyCode: 0,
  repeat: false,
});
export const MessageEvent = eventClass('MessageEvent', Event, { data: null, origin: '', source: null, ports: [] });
export const PointerEvent = eventClass('PointerEvent', MouseEvent, { pointerId: 0, pointerType: '', isPrimary: false });
export const PopStateEvent = eventClass('PopStateEvent', Event, { state: null });
export const ProgressEvent = eventClass('ProgressEvent', Event, { lengthComputable: false, loaded: 0, total: 0 });
export const PromiseRejectionEvent = eventClass('PromiseRejectionEvent', Event, {});
export const StorageEvent = eventClass('StorageEvent', Event, { key: null, oldValue: null, newValue: null });
export const SubmitEvent = eventClass('SubmitEvent', Event, { submitter: null });
export const TransitionEvent = eventClass('TransitionEvent', Event, { propertyName: '', elapsedTime: 0 });
export const WheelEvent = eventClass('WheelEvent', MouseEvent, { deltaX: 0, deltaY: 0, deltaMode: 0 });
