#!/usr/bin/env bash
# Checks that sandboxed code starts in programs that a test binary cannot stand for: from two library
# crates, under `#[tokio::main]`, with LTO, beside C++ constructors, inside Python, on other
# allocators, on both sides of a Rust dylib, and with `panic = "abort"`.
#
# It needs a C++ compiler, make and python3.
set -euo pipefail
cd "$(dirname "$0")/.."

export CARGO_TARGET_DIR="${CARGO_TARGET_DIR:-$PWD/target}/hosts"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# The same versions as the workspace has.
cp Cargo.lock tests/hosts/
cargo build --quiet --release --manifest-path tests/hosts/Cargo.toml
built=$CARGO_TARGET_DIR/release
RUSTFLAGS="-C prefer-dynamic" cargo build --quiet --manifest-path tests/hosts/Cargo.toml -p linked -p extension
dynamic=$CARGO_TARGET_DIR/debug
cargo build --quiet --profile abort --manifest-path tests/hosts/Cargo.toml -p aborting
standard_library=$(rustc --print target-libdir)

# expect WHAT TEXT COMMAND...
expect() {
  local printed
  printed=$("${@:3}" 2>&1) || true
  if [[ $printed != *"$2"* ]]; then
    printf '%s: expected `%s` in:\n%s\n' "$1" "$2" "$printed" >&2
    exit 1
  fi
  echo "$1: passed"
}

# in_python LIBRARY [STATEMENT] loads the library, runs the statement, and calls the library.
in_python() {
  python3 -c "import ctypes, os, sys; library = ctypes.CDLL(sys.argv[1]); ${2:-pass}; library.shout()" "$1"
}

expect "two libraries" 'Ok(5) Ok("HÉLLO!")' "$built/app"
for allocator in jemalloc mimalloc; do
  expect $allocator '[100, 100, 16]; `capped` crashed with SIGABRT' "$built/with-$allocator"
done
for has_hook in false true; do
  expect "an abort, hook $has_hook" "panicked: bad header $has_hook (at " "$CARGO_TARGET_DIR/abort/aborting"
done

mkdir "$work/with space"
cp "$built/libplugin.so" "$work/with space"
cp "$built/libplugin.so" "$work"
cd "$work"
expect "Python" 'Ok("HÉLLO!")' in_python ./libplugin.so 'os.chdir("/")'
expect "a library that cannot be preloaded" 'Spawner::executable' in_python "with space/libplugin.so"
expect "a library that has gone" 'has been replaced or removed' in_python ./libplugin.so 'os.remove(sys.argv[1])'

# with_dylib DIRECTORY COMMAND... runs the command with the dylib that is in the directory.
with_dylib() { LD_LIBRARY_PATH=$1:$standard_library "${@:2}"; }

both='dylib executable 4 6' late='Ok("dylib") Ok("extension")'
cp "$dynamic/libshared.so" "with space"
expect "a dylib and its executable" "$both"$'\nSuccess' with_dylib "$dynamic" "$dynamic/linked"
expect "a dylib that needs no preloading" "$both" with_dylib "$work/with space" "$dynamic/linked"
expect "a dylib, its executable and an extension" "$late"$'\n'"$both" \
  with_dylib "$dynamic" "$dynamic/linked" "$dynamic/libextension.so"
expect "a dylib and an extension in Python" "$late" with_dylib "$dynamic" in_python "$dynamic/libextension.so"

# Only root can make a program that is setuid to another user.
if [[ $(id -u) == 0 ]]; then
  install --owner nobody --mode u+s,a+x "$built/app" "$built/setuid-app"
  expect "setuid" 'runs no registered role' env IPC_CORE_ROLES_IN= "$built/setuid-app"
  rm "$built/setuid-app"
else
  echo "NOT TESTED: a setuid program needs root" >&2
fi
