#!/usr/bin/env bash
# Runs an aarch64 test program on Debian's arm64 kernel under QEMU, with no network. It is cargo's runner.
#
#   ARM_GUEST=DIRECTORY scripts/targets/arm-guest.sh PROGRAM [ARGUMENT...]
#
# The first run unpacks QEMU and the guest's files into that directory. That needs root and mmdebstrap.
set -euo pipefail

program=$(realpath "$1") guest=${ARM_GUEST:?}

# unpack ARCHITECTURE PACKAGES DIRECTORY
unpack() {
  rm -rf "$3"
  mmdebstrap --quiet --variant=extract --skip=check/qemu --architectures="$1" --include="$2" \
    --setup-hook='for it in bin sbin lib; do mkdir -p "$1/usr/$it" && ln -s "usr/$it" "$1/$it"; done' \
    bookworm "$3"
}

# Writes the present directory as an initramfs. The kernel unpacks several that are joined.
archive() { find . | cpio --quiet --create --format=newc --owner=0:0; }

if [[ ! -f $guest/system.cpio ]]; then
  mkdir -p "$guest"
  unpack amd64 qemu-system-arm "$guest/qemu"
  unpack arm64 linux-image-cloud-arm64 "$guest/kernel"
  unpack arm64 bash,busybox-static,coreutils,dash,diffutils,grep,gzip,libc-bin,libgcc-s1,libsqlite3-0,libxml2,mount,python3-minimal,libpython3-stdlib,sed,tar,tzdata,util-linux "$guest/system"
  (
    cd "$guest/system"
    rm -rf usr/share/{doc,locale,man} var/*
    mkdir -p dev proc sys tmp && chmod 1777 tmp
    ln -sf /usr/share/zoneinfo/Etc/UTC etc/localtime
    echo '127.0.0.1 localhost' >etc/hosts
    echo 'nameserver 127.0.0.1' >etc/resolv.conf
    archive >../system.new
  )
  mv "$guest/system.new" "$guest/system.cpio"
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work"/root/{etc,tmp} && chmod 1777 "$work/root/tmp"
# A probe needs a second user, to see that a command does not find it.
printf '%s\n' root:x:0:0::/tmp:/bin/sh nobody:x:65534:65534::/:/bin/sh >"$work/root/etc/passwd"
# The tests find the examples beside themselves, and the package's files in their directory.
mapfile -t examples < <(find "${program%/*/*}/examples" -type f -executable ! -name '*-*')
cp --parents -r -t "$work/root" "$program" "${examples[@]}" "$PWD"/{Cargo.toml,examples,src,tests}
cat >"$work/root/init" <<INIT
#!/bin/bash
export PATH=/usr/bin:/usr/sbin BULKHEAD_EXPECTED_SKIPS=${BULKHEAD_EXPECTED_SKIPS@Q}
# Like an installed system, it leaves the initial RAM disk, on which there is no pivot_root.
[[ -d /new ]] || { mkdir /new && busybox mount -o bind / /new && cd /new && busybox mount -o move . / && exec busybox chroot . /init; }
busybox mount -t proc proc /proc
busybox mount -t sysfs sysfs /sys
busybox mount -t devtmpfs dev /dev
mkdir -m 1777 /dev/shm
ln -s /proc/self/fd /dev/fd && ln -s fd/0 /dev/stdin && ln -s fd/1 /dev/stdout && ln -s fd/2 /dev/stderr
busybox ip link set lo up
ldconfig
cd ${PWD@Q} && ${program@Q} ${*:2} </dev/null 2>&1 | cat
echo "The guest's program exited with \${PIPESTATUS[0]}."
busybox poweroff -f
INIT
chmod +x "$work/root/init"
(cd "$work/root" && archive) | cat "$guest/system.cpio" - >"$work/initramfs"

libraries=$guest/qemu/usr/lib/x86_64-linux-gnu
timeout 3600 "$libraries/ld-linux-x86-64.so.2" --library-path "$libraries" "$guest/qemu/usr/bin/qemu-system-aarch64" \
  -M virt -cpu cortex-a72 -smp 2 -m 4096 -nographic -no-reboot -nic none \
  -kernel "$guest"/kernel/boot/vmlinuz-* -initrd "$work/initramfs" -append 'quiet loglevel=0 panic=-1' \
  </dev/null | sed -u 's/\r$//' | tee "$work/log"
grep -q "^The guest's program exited with 0" "$work/log"
