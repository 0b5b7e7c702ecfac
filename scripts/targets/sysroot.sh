#!/usr/bin/env bash
# Prints a sysroot that has TARGET's standard library, for rustc's --sysroot.
#
#   scripts/targets/sysroot.sh TARGET WORK_DIRECTORY
#
# That is the toolchain's own if rustup has installed the target. Otherwise the library is built once
# beneath WORK_DIRECTORY, from the toolchain's rust-src or else from conda-forge's, through micromamba.
set -euo pipefail

target=$1 version=$(rustc --version | cut -d' ' -f2) toolchain=$(rustc --print sysroot)
work=$(realpath -m "$2/std-$version")
if [[ -d $toolchain/lib/rustlib/$target ]]; then echo "$toolchain" && exit; fi
libraries=$work/lib/rustlib/$target/lib
if [[ -d $libraries ]]; then echo "$work" && exit; fi

source=$work/source
if [[ ! -d $source ]]; then
  mkdir -p "$work"
  if [[ ! -d $toolchain/lib/rustlib/src ]]; then
    toolchain=$work/rust-src
    micromamba create --yes --quiet --no-deps --prefix "$toolchain" \
      --override-channels --channel conda-forge "rust-src=$version" >&2
  fi
  cp -rL "$toolchain/lib/rustlib/src/rust" "$source.new"
  # A shared library would need the target's linker.
  sed -i 's/^crate-type = .*/crate-type = ["rlib"]/' "$source.new/library/std/Cargo.toml"
  mv "$source.new" "$source"
fi

staging=$work/staging-$target
rm -rf "$staging" && mkdir -p "$staging/self-contained"
if [[ $target == x86_64-unknown-linux-musl ]]; then
  # What rustup ships beside it: the C library, the start-up objects and LLVM's unwinder.
  cp /usr/lib/x86_64-linux-musl/{libc.a,*crt*.o} "$staging/self-contained"
  for object in crt{begin,end}{,S}.o; do cp "$(gcc -print-file-name="$object")" "$staging/self-contained"; done
  (
    cd "$staging/self-contained"
    unwinder=$source/src/llvm-project/libunwind
    flags=(-c -O2 -fPIC -w -funwind-tables -DNDEBUG -D_LIBUNWIND_IS_NATIVE_ONLY -I"$unwinder/include")
    musl-gcc "${flags[@]}" -std=c99 -fexceptions "$unwinder"/src/{UnwindLevel1*.c,UnwindRegisters*.S}
    musl-gcc "${flags[@]}" -std=c++17 -nostdinc++ -fno-exceptions -fno-rtti "$unwinder/src/libunwind.cpp"
    ar rcs libunwind.a Unwind*.o libunwind.o && rm Unwind*.o libunwind.o
  )
fi

if [[ $target == *-windows-gnu ]]; then
  for object in rsbegin rsend; do
    RUSTC_BOOTSTRAP=1 rustc --target "$target" --emit=obj -o "$staging/$object.o" \
      "$source/library/rtstartup/$object.rs" >&2
  done
fi

RUSTC_BOOTSTRAP=1 RUSTFLAGS="-Zforce-unstable-if-unmarked -Cembed-bitcode=yes -L$staging/self-contained" \
  cargo build --quiet --release --target "$target" --target-dir "$work/build" \
  --manifest-path "$source/library/sysroot/Cargo.toml" --features backtrace,panic-unwind >&2
cp "$work/build/$target"/release/deps/*.{rlib,rmeta} "$staging"
mkdir -p "$(dirname "$libraries")" && mv "$staging" "$libraries"
echo "$work"
