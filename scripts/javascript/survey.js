// Lists a browser's APIs, for `missing-apis.sh`.

/* exported survey, lacking */

const isObject = value => Object(value) === value;

/** The names of the properties of `object`, own or inherited. */
function membersOf(object) {
  return isObject(object) ? [...Object.getOwnPropertyNames(object), ...membersOf(Object.getPrototypeOf(object))] : [];
}

/** The members of each global and of its instances, and the same for the classes in a namespace such as `Intl`. */
function survey() {
  const members = value => [...new Set([...membersOf(value), ...membersOf(value?.prototype)])];
  const found = {};
  for (const name of membersOf(window)) {
    if (['survey', 'lacking', 'membersOf', '__proto__'].includes(name)) continue;
    found[name] = members(window[name]);
    if (!/^[A-Z]/.test(name) || typeof window[name] !== 'object') continue;
    for (const inner of found[name].filter(each => /^[A-Z]/.test(each)))
      found[`${name}.${inner}`] = members(window[name][inner]);
  }
  return found;
}

/** Lines of the globals in `theirs` that we lack, and of the members that we have on nothing. */
function lacking(theirs) {
  const ours = survey();
  const known = new Set(Object.values(ours).flat());
  // Fields that constructors set are on no prototype.
  const samples = [
    new Event(''),
    new MouseEvent(''),
    new XMLHttpRequest(),
    new Response(),
    new Request(''),
    new File([], ''),
  ];
  samples.push(new FileReader(), new AbortController(), AbortSignal.abort(), new MessageEvent(''), new ErrorEvent(''));
  for (const name of samples.flatMap(membersOf)) known.add(name);
  const globals = Object.keys(theirs).filter(name => !(name in ours) && !name.includes('.'));
  // A style's properties are not listed, and no script calls one.
  const shared = Object.keys(theirs).filter(name => name in ours && name !== 'CSSStyleDeclaration');
  const members = shared
    .flatMap(name => theirs[name])
    .filter(name => !known.has(name) && !(name in theirs && /^[A-Z]/.test(name)));
  const isApi = name => !/^(on[a-z]+|aria[A-Z]\w+|[A-Z_\d]+_\w+|\W.*|\d+)$/.test(name);
  const names = [
    ...globals.filter(isApi).sort(),
    ...[...new Set(members)]
      .filter(isApi)
      .sort()
      .map(name => `.${name}`),
  ];
  return names
    .join(' ')
    .match(/\S.{0,2000}(?= |$)/g)
    .map(line => `names: ${line}`);
}
