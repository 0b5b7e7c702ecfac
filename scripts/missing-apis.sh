#!/usr/bin/env bash
# Writes the names that Chromium's scripts have and ours lack. Run it after adding an API, with the
# path of a fresh `bulkhead`. Needs `chromium`.
set -euo pipefail
bulkhead=$(realpath "$1")
cd "$(dirname "$0")/.."

work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
survey=$(<scripts/javascript/survey.js)

echo "<body><script>$survey; document.body.textContent = JSON.stringify(survey())</script>" >"$work/theirs.html"
flags=(--headless --no-first-run --disable-background-networking --disable-component-update --disable-sync)
((EUID != 0)) || flags+=(--no-sandbox)
theirs=$(chromium "${flags[@]}" --user-data-dir="$work/profile" --dump-dom "$work/theirs.html" | grep -o '{".*}')

echo "<script>$survey; for (const line of lacking($theirs)) console.log(line)</script>" >"$work/ours.html"
"$bulkhead" render "$work/ours.html" -o "$work/out.png" 2>&1 | sed -n 's/.*names: //p' | fold -s -w 100 | sed 's/ $//' \
  >roles/renderer/scripting/src/missing/names.txt
