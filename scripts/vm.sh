#!/usr/bin/env bash
# Boots Debian's own kernel under QEMU, and there runs `bulkhead doctor` and the demo as an ordinary
# user with a delegated cgroup v2. One of the doctor's probes is a child that goes over `memory.max`.
#
#   scripts/vm.sh [BULKHEAD]     the default is the release build
#
# It needs an x86_64 Debian with qemu-system-x86, busybox-static and cpio. The guest has no network.
set -euo pipefail

bulkhead=$(realpath "${1:-${CARGO_TARGET_DIR:-$(dirname "$0")/../target}/release/bulkhead}")
for tool in "$bulkhead" qemu-system-x86_64 busybox cpio apt-get; do
  command -v "$tool" >/dev/null || { echo "$tool is missing; see the top of $0" >&2; exit 1; }
done
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

kernel=$(apt-cache depends linux-image-cloud-amd64 | awk '/Depends: linux-image/ { print $2 }')
apt-get -qq -o APT::Sandbox::User="$(id -un)" download "$kernel"
dpkg-deb --fsys-tarfile ./*.deb | tar -x ./boot

mkdir -p root/{bin,dev,etc,proc,sys,tmp}
cp "$bulkhead" root/bin/bulkhead
cp "$(command -v busybox)" root/bin/
ldd "$bulkhead" | grep -o '/[^ ]*' | xargs cp --parents --dereference -t root
printf '%s\n' root:x:0:0::/:/bin/sh user:x:1000:1000::/tmp:/bin/sh >root/etc/passwd
cat >root/init <<'INIT'
#!/bin/busybox sh
/bin/busybox --install -s /bin
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs dev /dev
ln -s /proc/self/fd/0 /dev/stdin
mount -t tmpfs tmp /tmp
mount -t cgroup2 cgroup /sys/fs/cgroup
ip link set lo up

# The user owns a subtree, and runs in one leaf of it. The children get the other.
cd /sys/fs/cgroup
mkdir -p user/shell user/children
for parent in . user user/children; do echo +memory >$parent/cgroup.subtree_control; done
chown -R 1000 user
echo $$ >user/shell/cgroup.procs

options="--strict --cgroup /sys/fs/cgroup/user/children --timeout 300"
uname -sr
su - user -c "/bin/bulkhead doctor $options && /bin/bulkhead $options" &&
  [ -z "$(find user/children -mindepth 1 -type d)" ] && echo 'The guest passed.'
poweroff -f
INIT
chmod -R a+rX root && chmod +x root/init
(cd root && find . | cpio --quiet -o -H newc -R 0:0) >initramfs

timeout 1200 qemu-system-x86_64 -nographic -no-reboot -nic none -m 2048 -smp 1 -cpu max \
  -kernel boot/vmlinuz-* -initrd initramfs -append 'console=ttyS0 quiet loglevel=0 panic=-1' \
  </dev/null | sed -n 's/\r$//; s/.*\(Linux [0-9]\)/\1/; /^Linux [0-9]/,$p' | tee log
grep -q '^The guest passed' log
