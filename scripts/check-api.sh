#!/usr/bin/env bash
# Fails unless every line of public-api/released.txt is still true of `ipc-core` and `engine`.
#
#   scripts/check-api.sh            check
#   scripts/check-api.sh --list     print the present API, which at a release replaces released.txt
set -euo pipefail
cd "$(dirname "$0")/.."

tool=$PWD/scripts/public-api
cache=${XDG_CACHE_HOME:-$HOME/.cache}/bulkhead/public-api

# The whole workspace, so that the dependencies are those that `cargo check` has built.
RUSTDOC=$tool/rustdoc RUSTDOCFLAGS="-Z unstable-options --output-format json" \
  cargo doc --quiet --locked --workspace --no-deps --lib
present=$(cargo run --quiet --locked --manifest-path "$tool/Cargo.toml" --target-dir "$cache" \
  -- "${CARGO_TARGET_DIR:-target}/doc")

if [[ ${1:-} == --list ]]; then
  echo "$present"
  exit
fi

broken=$(LC_ALL=C comm -23 <(LC_ALL=C sort "$tool/released.txt") <(LC_ALL=C sort <<<"$present"))
if [[ -n $broken ]]; then
  printf 'These parts of the released API are gone or changed:\n\n%s\n\n' "$broken" >&2
  echo "Restore them. CONTRIBUTING.md says what to do if no program can tell the difference." >&2
  exit 1
fi

# The types of other crates in the API. A breaking release of such a crate breaks this API too.
foreign=$(grep -oP '(?<![:\w])[a-z]\w*::[A-Z]\w*' <<<"$present" |
  grep -vE '^(core|alloc|std|ipc_core|ipc_macros|engine|contracts)::' | LC_ALL=C sort -u)
if ! diff "$tool/foreign.txt" - <<<"$foreign" >&2; then
  echo "The foreign types in the API differ from those in $tool/foreign.txt." >&2
  exit 1
fi
