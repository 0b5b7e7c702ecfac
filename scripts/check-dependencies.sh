#!/usr/bin/env bash
# Checks the dependencies against deny.toml: their licences, their sources and duplicate versions.
#
#   scripts/check-dependencies.sh [advisories]     `advisories` also downloads RustSec's database
#
# It uses the cargo-deny that is installed, or else gets conda-forge's through micromamba.
set -euo pipefail
cd "$(dirname "$0")/.."

cache=${XDG_CACHE_HOME:-$HOME/.cache}/bulkhead/cargo-deny
PATH=$PATH:$cache/bin
if ! command -v cargo-deny >/dev/null; then
  micromamba create --yes --quiet --prefix "$cache" --override-channels --channel conda-forge cargo-deny=0.19
fi
cargo-deny --locked --workspace check licenses sources bans "$@"
