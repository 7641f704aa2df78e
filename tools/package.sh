#!/usr/bin/env bash
# Usage: package.sh ENVIRONMENT BUILD_DIR OUTPUT_DIR [--tests]
# Called by `./dev package`. Prints the path of the tarball.
set -euo pipefail

prefix=$1
build=$2
output=$3
components=(runtime)
name=ballast-$(sed -n 's/^CMAKE_PROJECT_VERSION:STATIC=//p' "$build/CMakeCache.txt")-linux-$(uname -m)
if [[ ${4:-} == --tests ]]; then
  components+=(testing)
  name+=-tests
fi

stage=$build/package
rm -rf "$stage"
for component in "${components[@]}"; do
  cmake --install "$build" --prefix "$stage/$name" --component "$component" --strip >/dev/null
done

# The environment's compiler adds its own folder to every program's search path.
for program in "$stage/$name"/bin/*; do
  echo "file(RPATH_SET FILE [[$program]] NEW_RPATH \$ORIGIN/../lib/ballast)"
done >"$stage/relocate.cmake"
cmake -P "$stage/relocate.cmake" >/dev/null

# The libraries travel stripped, and with the licences of the conda packages that they came from.
field() { grep -o "\"$1\": *\"[^\"]*" "$2" | tail -n 1 | cut -d '"' -f 4; }
licenses=$stage/$name/share/doc/ballast/third-party
mkdir -p "$licenses"
{
  find "$stage/$name/lib" -type f | while read -r library; do
    "$prefix/bin/x86_64-conda-linux-gnu-strip" --strip-unneeded "$library"
    grep -lF "\"lib/${library##*/}\"" "$prefix"/conda-meta/*.json
  done
  ls "$prefix"/conda-meta/{onnx,nlohmann_json}-[0-9]*.json # These are compiled in.
} | sort -u | while read -r record; do
  package=$(basename "$record" .json)
  echo "$package: $(field license "$record")" >>"$licenses/INDEX"
  texts=$(field extracted_package_dir "$record")/info/licenses
  [[ ! -d $texts ]] || cp -rL "$texts" "$licenses/$package"
done

mkdir -p "$output"
tar -C "$stage" --owner=0 --group=0 --sort=name -cf - "$name" |
  xz --threads=0 >"$stage/$name.tar.xz"
mv "$stage/$name.tar.xz" "$output/"
echo "$output/$name.tar.xz"
