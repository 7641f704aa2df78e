#!/usr/bin/env bash
# Usage: wheels.sh ENVIRONMENT OUTPUT_DIR
# Called by `./dev package`. Makes a wheel and an sdist of `ballast-client` and of `ballast-full`.
# The tools that pyproject.toml asks for are installed from PyPI, beside the environment.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
tools=$1-wheels
output=$(realpath -m "$2")

cd "$root"
[[ -x $tools/bin/pip ]] || "$1/bin/python" -m venv "$tools"
"$tools/bin/python" -c 'import tomllib
print(*tomllib.load(open("pyproject.toml", "rb"))["build-system"]["requires"], sep="\n")' |
  "$tools/bin/pip" install --quiet --disable-pip-version-check --requirement /dev/stdin
for project in "$root/client/python" "$root"; do
  (cd "$project" && "$tools/bin/hatchling" build --directory "$output")
done
