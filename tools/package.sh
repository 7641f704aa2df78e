#!/usr/bin/env bash
# Usage: package.sh ENVIRONMENT BUILD_DIR OUTPUT_DIR [--tests]
# Called by `./dev package`. Makes the tarball, and prints its path. Without --tests, it also makes
# the wheels and the sdists.
set -euo pipefail

tools=$(dirname "${BASH_SOURCE[0]}")
prefix=$1
build=$2
output=$3
shift 3
name=ballast-$(sed -n 's/^CMAKE_PROJECT_VERSION:STATIC=//p' "$build/CMakeCache.txt")-linux-$(uname -m)
[[ ${1:-} != --tests ]] || name+=-tests

stage=$build/package
rm -rf "$stage"
"$tools/stage.sh" "$build" "$stage/$name" "$@"

mkdir -p "$output"
tar -C "$stage" --owner=0 --group=0 --sort=name -cf - "$name" |
  xz --threads=0 >"$stage/$name.tar.xz"
mv "$stage/$name.tar.xz" "$output/"
[[ ${1:-} == --tests ]] || "$tools/wheels.sh" "$prefix" "$output" >&2
echo "$output/$name.tar.xz"
