#!/usr/bin/env bash
# Checks the three ways in which other people get the committed code:
#
#   scripts/check-packages.sh [package] [git] [install]     the default is all three
#
# `install` is a release build of the engine. Set CARGO_TARGET_DIR to reuse an earlier one's
# dependencies.
set -euo pipefail

repository=$(git -C "$(dirname "$0")" rev-parse --show-toplevel)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export CARGO_TARGET_DIR="${CARGO_TARGET_DIR:-$work/target}"
git clone --quiet "$repository" "$work/clone"

# Runs the README's first example as a program of its own, with these lines of dependencies.
run_program() {
  mkdir -p "$work/$1/src"
  cp "$work/clone/ipc-core/examples/parser.rs" "$work/$1/src/main.rs"
  printf '[package]\nname = "from-%s"\nedition = "2024"\n[dependencies]\n%s\n' "$1" "$2" >"$work/$1/Cargo.toml"
  (cd "$work/$1" && cargo run --quiet) | tee "$work/output"
  grep -q 'killed by SIGSYS' "$work/output"
}

check_package() {
  (cd "$work/clone" && cargo package --quiet --locked --target-dir "$work/packaged" -p ipc-macros -p ipc-core)
  for crate in ipc-core ipc-macros; do
    mkdir "$work/$crate"
    tar -xf "$work/packaged/package/$crate"-*.crate -C "$work/$crate" --strip-components=1
    test -s "$work/$crate/LICENSE-MIT" && test -s "$work/$crate/LICENSE-APACHE"
  done
  test -s "$work/ipc-core/guide/tutorial.md"
  run_program package 'ipc-core.path = "../ipc-core"
[patch.crates-io]
ipc-macros.path = "../ipc-macros"'
}

check_git() {
  run_program git "ipc-core.git = \"file://$work/clone\""
}

check_install() {
  # Cargo takes a git checkout never to change, and would install an earlier build of our crates.
  (cd "$work/clone" && cargo clean --quiet --release --workspace)
  cargo install --quiet --locked --git "file://$work/clone" --root "$work/installed" engine
  rm -rf "$work/clone"
  (cd / && TMPDIR=$work "$work/installed/bin/bulkhead")
}

for check in package git install; do
  if [[ $# == 0 || " $* " == *" $check "* ]]; then
    "check_$check"
    echo "$check: passed"
  fi
done
