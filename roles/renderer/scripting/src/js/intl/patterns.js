// Finds the pattern of a date, such as `d. MMM y`, in a locale's table.
//
// A skeleton lists the fields that are wanted, in Unicode's letters: `['y', 'MMM', 'd']`. A style is
// a field too: `[long]` for the date, and `h[long]` or `H[long]` for the time. A table holds only the
// patterns that `findPattern` would not derive, as scripts/intl-tables.js runs it to write them.

/** The field for each value of each option, in a skeleton's order. An `H` is for a 24-hour clock. */
export const FIELDS = {
  era: { short: 'G', long: 'GGGG', narrow: 'GGGGG' },
  year: { numeric: 'y', '2-digit': 'yy' },
  month: { numeric: 'M', '2-digit': 'MM', short: 'MMM', long: 'MMMM', narrow: 'MMMMM' },
  weekday: { short: 'E', long: 'EEEE', narrow: 'EEEEE' },
  day: { numeric: 'd', '2-digit': 'dd' },
  dateStyle: { full: '[full]', long: '[long]', medium: '[medium]', short: '[short]' },
  hour: { numeric: 'h', '2-digit': 'hh' },
  minute: { numeric: 'm', '2-digit': 'mm' },
  second: { numeric: 's', '2-digit': 'ss' },
  timeZoneName: { short: 'z', long: 'zzzz', shortOffset: 'O', longOffset: 'OOOO' },
  timeStyle: { full: 'h[full]', long: 'h[long]', medium: 'h[medium]', short: 'h[short]' },
};

/** The type of part that each letter of a pattern makes. `L` and `c` are names that stand alone. */
export const TYPES = {
  G: 'era',
  y: 'year',
  M: 'month',
  L: 'month',
  E: 'weekday',
  c: 'weekday',
  d: 'day',
  a: 'dayPeriod',
  B: 'dayPeriod',
  h: 'hour',
  H: 'hour',
  m: 'minute',
  s: 'second',
  z: 'timeZoneName',
  O: 'timeZoneName',
};

/** A field, and the one whose pattern it mostly shares. Those that most often do come first. */
const PLAINER = Object.entries({
  GGGGG: 'G',
  GGGG: 'G',
  EEEEE: 'E',
  MMMMM: 'MMM',
  OOOO: 'O',
  O: 'z',
  zzzz: 'z',
  ss: 's',
  mm: 'm',
  hh: 'h',
  HH: 'H',
  yy: 'y',
  dd: 'd',
  EEEE: 'E',
  MM: 'M',
  MMMM: 'MMM',
});

/** A field, a quoted text, or other text. */
export const TOKEN = /([a-zA-Z])\1*|'[^']*'|[^a-zA-Z']+/g;

export function skeletonOf(options, is24Hours) {
  const fields = Object.keys(FIELDS).flatMap(name => FIELDS[name][options[name]] ?? []);
  return is24Hours ? fields.map(field => field.replace(/^h+/, letters => letters.toUpperCase())) : fields;
}

export const isName = field => /^[GEcaBzO]|^[ML]{3}/.test(field);
export const inContext = field =>
  field
    .replace(/^c{3}$/, 'E')
    .replaceAll('c', 'E')
    .replaceAll('L', 'M');
const isTime = field => /^[hHmszO]/.test(field);

/** Gives the pattern's own field of the same type the width of `field`. */
function widen(pattern, field) {
  return pattern?.replace(TOKEN, own => {
    if (TYPES[own[0]] !== TYPES[field[0]] || isName(own) !== isName(field)) return own;
    return /^[Lc]/.test(own) ? own[0].repeat(field.length) : field;
  });
}

/** The key of the pattern that joins a time, as `{0}`, to this date, as `{1}`. */
export function glueKey(date) {
  if (date[0].startsWith('[')) return `+${date[0]}`;
  if (date.includes('MMMM')) return date.some(field => field[0] === 'E') ? '+[full]' : '+[long]';
  return date.includes('MMM') ? '+[medium]' : '+[short]';
}

/** Gives undefined for an odd set of fields, such as a year and a day. */
export function findPattern(table, skeleton) {
  const key = skeleton.join('');
  if (table.has(key)) return table.get(key);

  const [date, time] = [skeleton.filter(field => !isTime(field)), skeleton.filter(isTime)];
  const [field, plainer] = PLAINER.find(([field]) => skeleton.includes(field)) ?? [];
  // A weekday and a time have patterns of their own.
  const isWhole = !date.length || !time.length || date.every(field => field[0] === 'E');
  if (field && isWhole) return widen(findPattern(table, skeleton.with(skeleton.indexOf(field), plainer)), field);
  if (!date.length || !time.length) return undefined;

  const halves = [findPattern(table, time), findPattern(table, date)];
  return halves.includes(undefined) ? undefined : table.get(glueKey(date)).replace(/\{(\d)\}/g, (_, n) => halves[n]);
}
