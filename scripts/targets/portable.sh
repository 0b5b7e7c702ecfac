#!/usr/bin/env bash
# Runs a cargo command on the library, its examples, and those of its test suites that need no Linux.
#
#   scripts/targets/portable.sh test|clippy ARGUMENT...
set -euo pipefail

if [[ $1 == test && ,${BULKHEAD_EXPECTED_SKIPS-}, == *,sandbox,* ]]; then
  RUSTC_WORKSPACE_WRAPPER=$(realpath "$(dirname "$0")/unproved-examples.sh")
  export RUSTC_WORKSPACE_WRAPPER
fi

# `cargo test --examples` would build them as tests, and not as the programs that the suite runs.
if [[ $1 == test ]]; then cargo build --locked -p ipc-core --examples; else set -- "$1" --examples "${@:2}"; fi

exec cargo "$1" --locked -p ipc-core --lib --test children --test examples --test layers --test process \
  --test sandboxed --test session --test threads --test unproved --test values "${@:2}"
