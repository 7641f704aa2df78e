#!/usr/bin/env bash
# Usage: package.sh BUILD_DIR OUTPUT_DIR [--tests]. Called by `./dev package`; prints the tarball's path.
set -euo pipefail

build=$1
output=$2
components=(runtime)
name=ballast-$(sed -n 's/^CMAKE_PROJECT_VERSION:STATIC=//p' "$build/CMakeCache.txt")-linux-$(uname -m)
if [[ ${3:-} == --tests ]]; then
  components+=(testing)
  name+=-tests
fi

stage=$build/package
rm -rf "$stage"
for component in "${components[@]}"; do
  cmake --install "$build" --prefix "$stage/$name" --component "$component" --strip >/dev/null
done

mkdir -p "$output"
tar -C "$stage" --owner=0 --group=0 --sort=name -cf - "$name" |
  xz --threads=0 >"$stage/$name.tar.xz"
mv "$stage/$name.tar.xz" "$output/"
echo "$output/$name.tar.xz"
