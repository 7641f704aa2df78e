#!/usr/bin/env bash
# Runs fuzzers that are built in FOLDER, one after another. Called by `./dev fuzz`.
# Usage: fuzz.sh FOLDER [TARGET...]
set -euo pipefail

seeds=$(cd "$(dirname "${BASH_SOURCE[0]}")/../tests/fuzz/seeds" && pwd)
folder=$1
shift
(($#)) || set -- delimited shift_jis libsvm arff keel json_lines xlsx zip model libsvm_model ranges \
  float_lists delta_log delta_checkpoint deletion_vector

# Our own model files are binary, so their seeds are trained here.
train_seeds() {
  ballast train "$seeds/delimited/commas" -o "$1/table" --device cpu
  ballast train "$seeds/libsvm/rows" -o "$1/sparse" --device cpu --kernel polynomial
  ballast train "$seeds/arff/rows" -o "$1/regression" --device cpu --type epsilon-svr --label n
}

for target; do
  corpus=$folder/corpus/$target
  mkdir -p "$corpus"
  length=2048
  case $target in
    delimited | shift_jis | libsvm | arff | keel | json_lines | xlsx | zip) program=table_fuzzer ;;
    float_lists) program=float_lists_fuzzer length=600 ;;
    libsvm_model | ranges | model) program=model_fuzzer ;;
    delta_log | delta_checkpoint | deletion_vector) program=delta_fuzzer length=10000 ;;
    *) echo "dev: there is no fuzz target '$target'" >&2 && exit 2 ;;
  esac
  if [[ $target == model ]]; then train_seeds "$corpus" >/dev/null; else cp "$seeds/$target"/* "$corpus"; fi
  echo "dev: fuzzing $target" >&2
  # Arrow's own allocator would hide its buffers from the sanitizer.
  ARROW_DEFAULT_MEMORY_POOL=system BALLAST_FUZZ_TARGET=$target "$folder/bin/$program" "$corpus" \
    -max_total_time="${BALLAST_FUZZ_SECONDS:-180}" -max_len="$length" -timeout=20 -verbosity=0 \
    -print_funcs=0 -print_final_stats=1 -artifact_prefix="$folder/$target-"
done
