// What a click does.

import native from 'native';
import { extend, load } from './base.js';
import { HTMLElement } from './elements.js';
import { dispatch, fire, MouseEvent } from './events.js';
import { HANDLE } from './wrappers.js';

/** Dispatches a click, and gives whether its default action is left for the renderer. */
export function click(target, init) {
  if (target.closest(':is(button, input, select, textarea)[disabled]')) return false;
  const isToggle = target.matches('input:is([type=checkbox i], [type=radio i])');
  const { radioGroup, setChecked } = isToggle ? load('./forms.js') : {};
  const wasChecked = target.checked;
  const previous = isToggle && radioGroup(target).find(radio => radio.checked);
  if (isToggle) setChecked(target, target.type === 'radio' || !wasChecked);
  const isWanted = dispatch(target, new MouseEvent('click', { bubbles: true, cancelable: true, ...init }));
  if (isToggle) {
    if (!isWanted) setChecked(previous || target, Boolean(previous) || wasChecked);
    else if (target.checked !== wasChecked)
      for (const type of ['input', 'change']) fire(target, type, { bubbles: true });
    return false;
  }
  if (!isWanted) return false;
  const actor = target.closest('a[href], button, input, select, textarea, label');
  if (actor?.localName === 'label') {
    actor.control?.click();
    return false;
  }
  if (actor?.type === 'reset') actor.form?.reset();
  const submits = actor?.type === 'submit' && actor.form;
  return !submits || fire(submits, 'submit', { bubbles: true, cancelable: true, submitter: actor });
}

/** What a click may have a default action on. A turn has few such actions, so no other click asks for one. */
const ACTIVE = 'a[href], area[href], form button, button[form], input, label, summary, textarea';

extend(HTMLElement.prototype, {
  click() {
    if (click(this) && this.closest(ACTIVE)) native.activate(this[HANDLE], false);
  },
});
