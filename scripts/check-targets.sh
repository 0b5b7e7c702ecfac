#!/usr/bin/env bash
# Checks ipc-core away from its home: runs the portable backend's tests here, and compiles for
# Windows (threads only) and for Linux on Arm (with the sandbox).
#
# A target's standard library comes from rustup, or else from conda-forge through micromamba.
# Exits with 77 if all that could run passed, but a target had to be skipped.
set -euo pipefail
cd "$(dirname "$0")/.."

# Apart from other builds, which these flags would otherwise invalidate.
work="${CARGO_TARGET_DIR:-$PWD/target}/targets"
mkdir -p "$work"
work=$(cd "$work" && pwd)
version=$(rustc --version | cut -d' ' -f2)
status=0

# Whether the toolchain or environment at PREFIX has TARGET's standard library.
has_std() { [[ -d $1/lib/rustlib/$2 ]]; }

# check TARGET CARGO_ARGUMENT...
check() (
  target=$1 library="$work/std-$1-$version"
  shift
  if ! has_std "$(rustc --print sysroot)" "$target" && ! rustup target add "$target"; then
    has_std "$library" "$target" ||
      micromamba create --yes --quiet --no-deps --prefix "$library" \
        --override-channels --channel conda-forge "rust-std-$target=$version"
    if ! has_std "$library" "$target"; then
      echo "SKIPPED $target: neither rustup nor micromamba has its standard library" >&2
      return 77
    fi
    export RUSTFLAGS="--sysroot=$library"
  fi
  echo "== $target: $*"
  CARGO_TARGET_DIR="$work/$target" cargo check --locked -p ipc-core --target "$target" "$@"
)

# A skip is remembered, and a failure ends the script.
try() {
  check "$@" || { status=$? && [[ $status == 77 ]]; } || exit "$status"
}

echo "== the portable backend, on this machine"
portable() {
  CARGO_TARGET_DIR="$work/portable" RUSTFLAGS="--cfg ipc_core_portable" \
    cargo "$1" --locked -p ipc-core "${@:2}"
}
portable test --no-default-features --lib --test session --test threads
refusal=$(portable check 2>&1) || true
if [[ $refusal != *"has a sandbox only on Linux"* ]]; then
  echo "the portable backend did not refuse the multi-process feature:" >&2
  echo "$refusal" >&2
  exit 1
fi

try x86_64-pc-windows-msvc --no-default-features
try x86_64-pc-windows-msvc --no-default-features --features tokio,tracing --test threads
try aarch64-unknown-linux-gnu --all-features --all-targets
exit "$status"
