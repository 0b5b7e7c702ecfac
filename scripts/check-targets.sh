#!/usr/bin/env bash
# Checks the library and the engine away from x86_64 glibc Linux. It needs root on Debian 12, and installs what it lacks.
#
#   scripts/check-targets.sh [windows|macos|unix|wine|musl|aarch64]...     the default is all of them
#
# The first two only type-check, and need no root. musl and aarch64 are for the library alone.
set -euo pipefail
cd "$(dirname "$0")/.."

# Apart from other builds, which these flags would otherwise invalidate.
work=$(realpath -m "${CARGO_TARGET_DIR:-target}/targets")

install() {
  dpkg -s "$@" >/dev/null 2>&1 ||
    { apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends "$@"; }
}

# cross TARGET COMMAND... runs a command with cargo set to build for TARGET.
cross() {
  local sysroot
  sysroot=$(scripts/targets/sysroot.sh "$1" "$work")
  RUSTFLAGS="--sysroot=$sysroot" RUSTDOCFLAGS="--sysroot=$sysroot" \
    CARGO_BUILD_TARGET=$1 CARGO_TARGET_DIR=$work/$1 "${@:2}"
}

library=(--locked -p ipc-core)
engine=(--locked -p engine --lib --bins --test portable)

# lint TARGET type-checks the library and its tests, the library with roles as threads, and the engine less its C.
lint() {
  cross "$1" scripts/targets/portable.sh clippy -- -D warnings
  cross "$1" cargo clippy "${library[@]}" --no-default-features -- -D warnings
  local -x TARGET_CC=$PWD/scripts/targets/no-compiler.sh TARGET_AR=$PWD/scripts/targets/no-compiler.sh SDKROOT=/
  cross "$1" cargo clippy "${engine[@]}" -- -D warnings
}

# macOS's backend, less Seatbelt. The second run has roles as threads.
unix() {
  local -x CARGO_TARGET_DIR=$work/portable RUSTFLAGS="--cfg ipc_core_portable" BULKHEAD_EXPECTED_SKIPS=sandbox
  scripts/targets/portable.sh clippy -- -D warnings
  scripts/targets/portable.sh test --no-fail-fast
  cargo test "${library[@]}" --no-default-features --lib --test session --test threads
  cargo test "${engine[@]}" --no-fail-fast
}

wine() {
  install wine wine64 gcc-mingw-w64-x86-64-win32 iproute2
  local -x CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER=$PWD/scripts/targets/wine.sh
  local -x WINEPREFIX=$work/wine BULKHEAD_EXPECTED_SKIPS=sandbox
  cross x86_64-pc-windows-gnu scripts/targets/portable.sh test --no-fail-fast
  cross x86_64-pc-windows-gnu cargo test "${engine[@]}" --no-fail-fast
}

musl() {
  install musl-tools g++
  # A static program can load no library.
  BULKHEAD_EXPECTED_SKIPS=cgroup,system-libraries cross x86_64-unknown-linux-musl cargo test "${library[@]}"
}

aarch64() {
  install gcc-aarch64-linux-gnu libc6-dev-arm64-cross mmdebstrap cpio
  local target=aarch64-unknown-linux-gnu
  local -x CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
  local -x CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER=$PWD/scripts/targets/arm-guest.sh
  local -x ARM_GUEST=$work/arm-guest BULKHEAD_EXPECTED_SKIPS=cgroup,c-compiler,programs
  # Emulated, a build with no optimisation overruns the tests' guards against hangs.
  local -x CARGO_PROFILE_DEV_OPT_LEVEL=1 CARGO_PROFILE_DEV_DEBUG=false
  cross $target cargo build "${library[@]}" --examples
  # Each doctest would need a boot of its own.
  cross $target cargo test "${library[@]}" --tests --no-fail-fast
}

windows() { lint x86_64-pc-windows-msvc; }
macos() { lint aarch64-apple-darwin; }

(($#)) || set -- windows macos unix wine musl aarch64
for part in "$@"; do
  case $part in
    windows | macos | unix | wine | musl | aarch64) echo "== $part"; "$part" ;;
    *) echo "there is no part called $part" >&2 && exit 2 ;;
  esac
done
