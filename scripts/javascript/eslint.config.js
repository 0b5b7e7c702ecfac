import { readFileSync } from 'node:fs';

import js from '@eslint/js';
import globals from 'globals';

const source = 'roles/renderer/scripting/src';
const captures = (file, pattern) => Array.from(readFileSync(file, 'utf8').matchAll(pattern), match => match[1]);

// The interpreter joins these files into the body of one function, so they see each other's names.
const prelude = captures(`${source}/interpreter.rs`, /include_str!\("(.+)"\)/g).map(file => `${source}/${file}`);
const shared = prelude.flatMap(file => captures(file, /^(?:const|let|class|function\*?) (\w+)/gm));

export default [
  js.configs.recommended,
  { languageOptions: { sourceType: 'script', globals: globals.browser } },
  { files: ['scripts/**'], languageOptions: { sourceType: 'module' } },
  {
    files: [`${source}/js/*.js`],
    languageOptions: {
      parserOptions: { ecmaFeatures: { globalReturn: true } },
      globals: { native: 'readonly', given: 'readonly' },
    },
  },
  {
    files: prelude,
    languageOptions: { globals: Object.fromEntries(shared.map(name => [name, 'writable'])) },
    rules: { 'no-unused-vars': ['error', { varsIgnorePattern: `^(${shared.join('|')})$` }] },
  },
];
