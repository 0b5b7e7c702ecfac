#!/usr/bin/env bash
# Runs a cargo command on the library and on those of its test suites that need no Linux.
#
#   scripts/targets/portable.sh test|clippy ARGUMENT...
set -euo pipefail

exec cargo "$1" --locked -p ipc-core --lib --test children --test layers --test process --test sandboxed \
  --test session --test threads --test unproved --test values "${@:2}"
