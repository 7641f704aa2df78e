#!/usr/bin/env bash
# Usage: stage.sh BUILD_DIR FOLDER [--tests]
# Fills FOLDER with the programs that `./dev` built, their libraries and their licences, so that it
# runs on another machine. The tarball, the platform wheel and the image are all made from it.
set -euo pipefail

build=$1
folder=$2
prefix=$(sed -n 's/^CMAKE_PREFIX_PATH:[A-Z]*=//p' "$build/CMakeCache.txt")
components=(runtime)
[[ ${3:-} != --tests ]] || components+=(testing)

for component in "${components[@]}"; do
  "$prefix/bin/cmake" --install "$build" --prefix "$folder" --component "$component" --strip \
    >/dev/null
done

# The environment's compiler adds its own folder to every program's search path.
for program in "$folder"/bin/*; do
  echo "file(RPATH_SET FILE [[$program]] NEW_RPATH \$ORIGIN/../lib/ballast)"
done >"$build/relocate.cmake"
"$prefix/bin/cmake" -P "$build/relocate.cmake" >/dev/null

# The libraries travel stripped, and with the licences of the conda packages that they came from.
field() { grep -o "\"$1\": *\"[^\"]*" "$2" | tail -n 1 | cut -d '"' -f 4; }
licenses=$folder/share/doc/ballast/third-party
mkdir -p "$licenses"
{
  find "$folder/lib" -type f | while read -r library; do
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
