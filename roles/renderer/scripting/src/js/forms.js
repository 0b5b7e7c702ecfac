// Forms and their controls.
//
// Blitz draws a control from its attributes, so those hold its present state. Its default, which they
// hold in a browser, is put aside when the state first changes.

import native from 'native';
import { keep, quote, words } from './base.js';
import { fire } from './events.js';
import { childMembers, list, liveList, named } from './nodes.js';
import { defineTag, textMembers } from './tags.js';
import { document, HANDLE, handleOf } from './wrappers.js';

const CONTROLS = 'button, fieldset, input, output, select, textarea';
const LABELABLE = 'button, input, meter, output, progress, select, textarea';

const defaults = new WeakMap();
const defaultsOf = control => defaults.get(control) ?? defaults.set(control, {}).get(control);

/** Changes a part of a control's state, which `read` and `write` reach. */
function change(control, name, { read, write, isOwnDefault }, value) {
  if (!isOwnDefault?.(control)) defaultsOf(control)[name] ??= read(control);
  write(control, value);
}

/** Gives the property `name` and its default, such as `value` and `defaultValue`. */
function stateMembers(name, state) {
  const defaultName = `default${name[0].toUpperCase()}${name.slice(1)}`;
  return {
    get [name]() {
      return state.read(this);
    },
    set [name](value) {
      change(this, name, state, value);
    },
    get [defaultName]() {
      return defaultsOf(this)[name] ?? state.read(this);
    },
    set [defaultName](value) {
      if (name in defaultsOf(this)) defaultsOf(this)[name] = value;
      else state.write(this, value);
    },
  };
}

const isToggle = input => input.type === 'checkbox' || input.type === 'radio';

const INPUT_VALUE = {
  read: input => input.getAttribute('value') ?? (isToggle(input) ? 'on' : ''),
  write: (input, value) => input.setAttribute('value', value ?? ''),
  // No user can edit these, so a reset leaves them as they are.
  isOwnDefault: input => /^(button|checkbox|hidden|image|radio|reset|submit)$/.test(input.type),
};

const TEXTAREA_VALUE = {
  read: area => area.textContent,
  write(area, text) {
    area.textContent = text;
    // Blitz reads the text once, and after that only this attribute.
    area.setAttribute('value', area.textContent);
  },
};

/** A state of which at most one control among `rivalsOf` has the attribute. */
const flag = (name, rivalsOf) => ({
  read: control => control.hasAttribute(name),
  write(control, isSet) {
    for (const rival of isSet ? rivalsOf(control) : []) {
      if (rival === control || !rival.hasAttribute(name)) continue;
      defaultsOf(rival)[name] ??= true;
      rival.removeAttribute(name);
    }
    control.toggleAttribute(name, Boolean(isSet));
  },
});

export function radioGroup(input) {
  if (input.type !== 'radio' || !input.name) return [];
  const radios = document.querySelectorAll(`input[type=radio i][name=${quote(input.name)}]`);
  return radios.filter(radio => radio.form === input.form);
}

const CHECKED = flag('checked', radioGroup);
const SELECTED = flag(
  'selected',
  option => option.closest('select:not([multiple])')?.querySelectorAll('option[selected]') ?? [],
);

/** A click calls this, and not the setter, through which React tells its own changes from the user's. */
export const setChecked = (input, isChecked) => change(input, 'checked', CHECKED, isChecked);

function reset(control) {
  const states = {
    value: control.localName === 'input' ? INPUT_VALUE : TEXTAREA_VALUE,
    checked: CHECKED,
    selected: SELECTED,
  };
  for (const [name, value] of Object.entries(defaultsOf(control))) states[name].write(control, value);
  defaults.delete(control);
}

/** As in browsers, a pattern that is not valid allows everything. */
function fitsPattern(value, pattern) {
  try {
    return new RegExp(`^(?:${pattern})$`, 'v').test(value);
  } catch {
    return true;
  }
}

function validityOf(control) {
  const { value, type } = control;
  const limit = name => (value === '' ? NaN : parseFloat(control.getAttribute(name)));
  const isGiven = isToggle(control) ? [control, ...radioGroup(control)].some(each => each.checked) : value !== '';
  const faults = {
    customError: Boolean(keep(control, 'validity', () => ({})).message),
    valueMissing: Boolean(control.required) && !isGiven,
    typeMismatch:
      isGiven &&
      (type === 'email' ? !/^[^\s@]+@[^\s@]+$/.test(value) : type === 'url' && !native.parseUrl(value, null)),
    patternMismatch: isGiven && Boolean(control.pattern) && !fitsPattern(value, control.pattern),
    rangeUnderflow: Number(value) < limit('min'),
    rangeOverflow: Number(value) > limit('max'),
  };
  return { ...faults, valid: !Object.values(faults).includes(true) };
}

const controlMembers = {
  get form() {
    return this.hasAttribute('form') ? document.getElementById(this.getAttribute('form')) : this.closest('form');
  },
  get labels() {
    return this.getRootNode()
      .querySelectorAll('label')
      .filter(label => label.control === this);
  },
  get willValidate() {
    return this.matches(':is(input:not([type=hidden i]), select, textarea):not([disabled], [readonly])');
  },
  get validity() {
    return validityOf(this);
  },
  setCustomValidity(message) {
    keep(this, 'validity', () => ({})).message = `${message}`;
  },
  checkValidity() {
    if (!this.willValidate || this.validity.valid) return true;
    fire(this, 'invalid', { cancelable: true });
    return false;
  },
  reportValidity() {
    return this.checkValidity();
  },
};

const typeMembers = fallback => ({
  get type() {
    return this.getAttribute('type')?.toLowerCase() || fallback;
  },
  set type(type) {
    this.setAttribute('type', type);
  },
});

const TEXT_FIELD = 'name placeholder autocomplete #maxLength=-1 #minLength=-1 ?disabled ?readOnly ?required';

/** The caret is not drawn, so it is only remembered. */
const caretMembers = {
  setSelectionRange(selectionStart, selectionEnd) {
    Object.assign(this, { selectionStart, selectionEnd });
  },
};

defineTag('form', 'Form', '@action enctype method name target autocomplete ?noValidate', {
  get elements() {
    const inside = this.querySelectorAll(CONTROLS).filter(each => (each.getAttribute('form') ?? this.id) === this.id);
    const naming = this.id ? document.querySelectorAll(`:is(${CONTROLS})[form=${quote(this.id)}]`) : [];
    return named(list([...inside, ...naming.filter(each => !this.contains(each))].map(handleOf)));
  },
  get length() {
    return this.elements.length;
  },
  checkValidity() {
    return ![...this.elements].map(control => control.checkValidity()).includes(false);
  },
  reportValidity() {
    return this.checkValidity();
  },
  reset() {
    if (!fire(this, 'reset', { bubbles: true, cancelable: true })) return;
    for (const control of [...this.elements, ...this.querySelectorAll('option')]) reset(control);
  },
  requestSubmit(submitter) {
    if (!this.noValidate && !this.checkValidity()) return;
    if (submitter) submitter.click();
    else if (fire(this, 'submit', { bubbles: true, cancelable: true, submitter: null })) this.submit();
  },
  submit() {
    native.activate(this[HANDLE], true);
  },
});

defineTag('label', 'Label', 'htmlFor', {
  get control() {
    const control = this.htmlFor ? document.getElementById(this.htmlFor) : this.querySelector(LABELABLE);
    return control?.matches(LABELABLE) ? control : null;
  },
});

defineTag('button', 'Button', 'name value ?disabled', controlMembers, typeMembers('submit'));
defineTag('fieldset', 'FieldSet', 'name ?disabled', controlMembers);

defineTag('output', 'Output', 'name', controlMembers, {
  get value() {
    return this.textContent;
  },
  set value(text) {
    this.textContent = text;
  },
});

defineTag(
  'input',
  'Input',
  `${TEXT_FIELD} accept alt max min pattern step @src #size=20 ?multiple`,
  controlMembers,
  caretMembers,
  typeMembers('text'),
  stateMembers('value', INPUT_VALUE),
  stateMembers('checked', CHECKED),
  {
    get valueAsNumber() {
      return this.value === '' ? NaN : Number(this.value);
    },
    set valueAsNumber(number) {
      this.value = number;
    },
    get files() {
      return this.type === 'file' ? [] : null;
    },
    get indeterminate() {
      return keep(this, 'mixed', () => ({ isMixed: false })).isMixed;
    },
    set indeterminate(isMixed) {
      keep(this, 'mixed', () => ({})).isMixed = Boolean(isMixed);
      if (isMixed) native.unsupported('an indeterminate checkbox');
    },
  },
);

defineTag(
  'textarea',
  'TextArea',
  `${TEXT_FIELD} wrap #cols=20 #rows=2`,
  controlMembers,
  caretMembers,
  stateMembers('value', TEXTAREA_VALUE),
  {
    type: 'textarea',
  },
);

defineTag('option', 'Option', '?disabled', textMembers, stateMembers('selected', SELECTED), {
  get selected() {
    const select = this.closest('select:not([multiple])');
    const isImplied = () =>
      !select.querySelector('option[selected]') && select.querySelector('option:not([disabled])') === this;
    return this.hasAttribute('selected') || (select !== null && isImplied());
  },
  set selected(isSelected) {
    change(this, 'selected', SELECTED, isSelected);
  },
  get index() {
    return this.closest('select')?.options.indexOf(this) ?? 0;
  },
  get label() {
    return this.getAttribute('label') ?? this.text;
  },
  set label(label) {
    this.setAttribute('label', label);
  },
  get value() {
    return this.getAttribute('value') ?? words(this.text).join(' ');
  },
  set value(value) {
    this.setAttribute('value', value);
  },
});

export function Option(text = '', value = undefined, isDefault = false, isSelected = false) {
  const option = Object.assign(document.createElement('option'), { text, defaultSelected: isDefault });
  return Object.assign(option, value !== undefined && { value }, isSelected && { selected: true });
}

/** A select's options. To assign to an index or to `length` changes the select. */
function optionsOf(select) {
  const options = liveList(() => native.query(select[HANDLE], 'option', true));
  return new Proxy(options, {
    get: (_, key) =>
      key === 'add' || key === 'remove'
        ? select[key].bind(select)
        : key === 'selectedIndex'
          ? select[key]
          : options[key],
    set(_, key, value) {
      if (key === 'length' || key === 'selectedIndex') select[key] = value;
      else if (options[key]) options[key].replaceWith(value ?? '');
      else if (value) select.add(value);
      return true;
    },
  });
}

defineTag('select', 'Select', 'name autocomplete #size ?disabled ?multiple ?required', controlMembers, {
  get type() {
    return this.multiple ? 'select-multiple' : 'select-one';
  },
  get options() {
    return keep(this, 'options', () => optionsOf(this));
  },
  get length() {
    return this.options.length;
  },
  set length(length) {
    for (const option of this.options.slice(length)) option.remove();
    while (this.length < length) this.add(new Option());
  },
  get selectedOptions() {
    const marked = this.querySelectorAll('option[selected]');
    if (this.multiple) return marked;
    return list([marked.at(-1) ?? this.querySelector('option:not([disabled])')].filter(Boolean).map(handleOf));
  },
  get selectedIndex() {
    return this.options.indexOf(this.selectedOptions[0]);
  },
  set selectedIndex(index) {
    for (const option of this.querySelectorAll('option[selected]')) option.selected = false;
    if (this.options[index]) this.options[index].selected = true;
  },
  get value() {
    return this.selectedOptions[0]?.value ?? '';
  },
  set value(value) {
    this.selectedIndex = this.options.findIndex(option => option.value === `${value}`);
  },
  item(index) {
    return this.options.item(index);
  },
  add(option, before) {
    const next = typeof before === 'number' ? this.options[before] : before;
    (next?.parentNode ?? this).insertBefore(option, next);
  },
  remove(...indices) {
    if (indices.length) this.options[indices[0]]?.remove();
    else childMembers.remove.call(this);
  },
});
