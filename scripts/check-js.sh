#!/usr/bin/env bash
# Lints the JavaScript and checks its formatting. With --write, it formats it. Needs Node.js.
set -euo pipefail
cd "$(dirname "$0")/.."

tools=scripts/javascript
npm ci --prefix "$tools" --ignore-scripts --no-audit --no-fund --silent
mapfile -t files < <(git ls-files '*.js')
"$tools/node_modules/.bin/prettier" "${1:---check}" --log-level warn \
  --print-width 120 --single-quote --arrow-parens avoid "${files[@]}"
"$tools/node_modules/.bin/eslint" --config "$tools/eslint.config.js" --max-warnings 0 "${files[@]}"
