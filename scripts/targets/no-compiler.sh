#!/usr/bin/env bash
# Stands in for a target's C compiler and archiver in a type check, which links nothing.
#
# It makes each file that it is asked for, empty, so that the build scripts of ring and QuickJS succeed.
for argument in "$@"; do
  file=${argument#-Fo} file=${file#-out:}
  case $file in
    "${OUT_DIR:?}"/*.[oa] | "$OUT_DIR"/*.lib) : >"$file" ;;
  esac
done
