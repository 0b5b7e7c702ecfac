import js from '@eslint/js';
import globals from 'globals';

export default [
  js.configs.recommended,
  {
    ignores: ['roles/renderer/scripting/src/**'],
    languageOptions: { sourceType: 'script', globals: globals.browser },
  },
  { files: ['**/eslint.config.js', 'scripts/intl-tables.js'], languageOptions: { sourceType: 'module' } },
  {
    // The prelude imports all but the language's globals and these, which QuickJS has.
    files: ['roles/renderer/scripting/src/**/*.js'],
    languageOptions: {
      globals: { atob: 'readonly', btoa: 'readonly', DOMException: 'readonly', queueMicrotask: 'readonly' },
    },
  },
];
