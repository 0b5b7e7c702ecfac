// The elements of tables.

import native from 'native';
import { keep } from './base.js';
import { liveList } from './nodes.js';
import { defineTag } from './tags.js';
import { document, handleOf, wrap } from './wrappers.js';

const childrenNamed = (parent, ...tags) =>
  native.children(handleOf(parent), true).filter(handle => tags.includes(wrap(handle).localName));
const childNamed = (parent, tag) => wrap(childrenNamed(parent, tag)[0]);
const sections = (table, tag) => childrenNamed(table, tag).flatMap(section => childrenNamed(wrap(section), 'tr'));

/** The head's rows come first and the foot's last, wherever they are written. */
function rowsOf(table) {
  const body = childrenNamed(table, 'tbody', 'tr').flatMap(handle =>
    wrap(handle).localName === 'tr' ? handle : childrenNamed(wrap(handle), 'tr'),
  );
  return [...sections(table, 'thead'), ...body, ...sections(table, 'tfoot')];
}

function requireIndex(index, most) {
  if (index < -1 || index > most) throw new DOMException(`${index} is out of range`, 'IndexSizeError');
}

/** Inserts a new element at `index` of `items`. The end of them is in what `lastParent` gives. */
function insertAt(items, index, tag, lastParent) {
  requireIndex(index, items.length);
  const [next, element] = [items[index], document.createElement(tag)];
  return (next?.parentNode ?? lastParent()).insertBefore(element, next);
}

function deleteAt(items, index) {
  requireIndex(index, items.length - 1);
  items.at(index)?.remove();
}

const live = (owner, key, find) => keep(owner, key, () => liveList(find));

defineTag('table', 'Table', 'align bgColor border cellPadding cellSpacing width', {
  get caption() {
    return childNamed(this, 'caption');
  },
  get tHead() {
    return childNamed(this, 'thead');
  },
  get tFoot() {
    return childNamed(this, 'tfoot');
  },
  get tBodies() {
    return live(this, 'tBodies', () => childrenNamed(this, 'tbody'));
  },
  get rows() {
    return live(this, 'rows', () => rowsOf(this));
  },
  createCaption() {
    return this.caption ?? this.insertBefore(document.createElement('caption'), this.firstChild);
  },
  createTHead() {
    const next = this.children.find(child => !child.matches('caption, colgroup'));
    return this.tHead ?? this.insertBefore(document.createElement('thead'), next);
  },
  createTBody() {
    return this.insertBefore(document.createElement('tbody'), this.tBodies.at(-1)?.nextSibling);
  },
  createTFoot() {
    return this.tFoot ?? this.appendChild(document.createElement('tfoot'));
  },
  deleteCaption() {
    this.caption?.remove();
  },
  deleteTHead() {
    this.tHead?.remove();
  },
  deleteTFoot() {
    this.tFoot?.remove();
  },
  insertRow(index = -1) {
    return insertAt(
      this.rows,
      index,
      'tr',
      () => this.rows.at(-1)?.parentNode ?? this.tBodies.at(-1) ?? this.createTBody(),
    );
  },
  deleteRow(index) {
    deleteAt(this.rows, index);
  },
});

defineTag('thead tbody tfoot', 'TableSection', 'align vAlign', {
  get rows() {
    return live(this, 'rows', () => childrenNamed(this, 'tr'));
  },
  insertRow(index = -1) {
    return index === -1 ? this.appendChild(document.createElement('tr')) : insertAt(this.rows, index, 'tr', () => this);
  },
  deleteRow(index) {
    deleteAt(this.rows, index);
  },
});

defineTag('tr', 'TableRow', 'align bgColor vAlign', {
  get cells() {
    return live(this, 'cells', () => childrenNamed(this, 'td', 'th'));
  },
  get rowIndex() {
    return this.closest('table')?.rows.indexOf(this) ?? -1;
  },
  get sectionRowIndex() {
    return this.parentNode?.rows?.indexOf(this) ?? -1;
  },
  insertCell(index = -1) {
    return insertAt(this.cells, index, 'td', () => this);
  },
  deleteCell(index) {
    deleteAt(this.cells, index);
  },
});

defineTag('td th', 'TableCell', '#colSpan=1 #rowSpan=1 align bgColor height scope vAlign width ?noWrap', {
  get cellIndex() {
    return this.parentNode?.cells?.indexOf(this) ?? -1;
  },
});
