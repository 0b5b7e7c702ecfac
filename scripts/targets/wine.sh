#!/usr/bin/env bash
# Cargo's runner for Windows programs. It runs one under Wine, with no network but its own loopback.
#
#   WINEPREFIX=DIRECTORY scripts/targets/wine.sh PROGRAM ARGUMENT...
set -euo pipefail

if [[ ${1-} != --inside ]]; then exec unshare --net "$0" --inside "$@"; fi
shift
ip link set lo up
export WINEDEBUG=-all WINEDLLOVERRIDES="mscoree,mshtml,winedbg.exe="
# A server that was left running would serve the next program from this namespace.
trap 'wineserver --kill || true; wineserver --wait' EXIT

random=$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll
if [[ ! -e $random ]]; then
  wineboot --init >&2
  # Rust's standard library imports ProcessPrng, which Wine 8 lacks.
  printf 'EXPORTS\nProcessPrng = advapi32.SystemFunction036\n' >"$WINEPREFIX/random.def"
  x86_64-w64-mingw32-gcc -shared -nostdlib -Wl,--entry=0 -o "$random" "$WINEPREFIX/random.def"
fi
wine "$@"
