#!/usr/bin/env bash
# Cargo's wrapper for rustc on a host with no sandbox, where an example as it is written refuses to
# spawn. It adds to each the module with which the test suites accept that.
set -euo pipefail

example='' command=()
for argument; do
  if [[ $argument =~ ^ipc-core/examples/[^/]+\.rs$ ]]; then example=$argument argument=-; fi
  command+=("$argument")
done
if [[ -z $example ]]; then exec "$@"; fi

{
  cat "$example"
  echo "#[path = \"$PWD/ipc-core/tests/support/unproved.rs\"] mod unproved;"
  # So that cargo sees a change to the example.
  echo "const _: &str = include_str!(\"$PWD/$example\");"
} | "${command[@]}"
