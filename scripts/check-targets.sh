#!/usr/bin/env bash
# Checks ipc-core away from x86_64 glibc Linux. It needs root on Debian 12, and installs what it lacks.
#
#   scripts/check-targets.sh [portable|musl|aarch64|windows|macos]...     the default is all of them
set -euo pipefail
cd "$(dirname "$0")/.."

# Apart from other builds, which these flags would otherwise invalidate.
work=$(realpath -m "${CARGO_TARGET_DIR:-target}/targets")

install() {
  dpkg -s "$@" >/dev/null 2>&1 ||
    { apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends "$@"; }
}

# cross TARGET COMMAND ARGUMENT...
cross() {
  local sysroot
  sysroot=$(scripts/targets/sysroot.sh "$1" "$work")
  RUSTFLAGS="--sysroot=$sysroot" RUSTDOCFLAGS="--sysroot=$sysroot" \
    cargo "$2" --locked -p ipc-core --target "$1" --target-dir "$work/$1" "${@:3}"
}

portable() {
  local cargo=(env CARGO_TARGET_DIR="$work/portable" RUSTFLAGS="--cfg ipc_core_portable" cargo) refusal
  "${cargo[@]}" test --locked -p ipc-core --no-default-features --lib --test session --test threads
  refusal=$("${cargo[@]}" check --locked -p ipc-core 2>&1) || true
  if [[ $refusal != *"has a sandbox only on Linux"* ]]; then
    echo "the portable backend did not refuse the multi-process feature: $refusal" >&2
    return 1
  fi
}

musl() {
  install musl-tools g++
  # A static program can load no library.
  BULKHEAD_EXPECTED_SKIPS=cgroup,system-libraries cross x86_64-unknown-linux-musl test
}

aarch64() {
  install gcc-aarch64-linux-gnu libc6-dev-arm64-cross mmdebstrap cpio
  local target=aarch64-unknown-linux-gnu
  local -x CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
  local -x CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER=$PWD/scripts/targets/arm-guest.sh
  local -x ARM_GUEST=$work/arm-guest BULKHEAD_EXPECTED_SKIPS=cgroup,c-compiler
  # Emulated, a build with no optimisation overruns the tests' guards against hangs.
  local -x CARGO_PROFILE_DEV_OPT_LEVEL=1 CARGO_PROFILE_DEV_DEBUG=false
  cross $target build --examples
  # Each doctest would need a boot of its own.
  cross $target test --tests --no-fail-fast
}

# These two have roles only as threads.
windows() { cross x86_64-pc-windows-msvc check --no-default-features --features tokio,tracing --lib --test threads; }
macos() { cross aarch64-apple-darwin check --no-default-features --features tokio,tracing --lib --test threads; }

(($#)) || set -- portable musl aarch64 windows macos
for part in "$@"; do
  case $part in
    portable | musl | aarch64 | windows | macos) echo "== $part"; "$part" ;;
    *) echo "there is no part called $part" >&2 && exit 2 ;;
  esac
done
