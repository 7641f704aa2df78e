#!/usr/bin/env bash
# Usage: jvm.sh [4|3.5]...
# Builds the JVM client for those Sparks, or for both, and prints the path of each jar. A jar that
# is up to date is left alone. Maven's downloads are kept beside the environment of `./dev`.
set -euo pipefail
shopt -s nullglob

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
prefix=${BALLAST_ENV:-${XDG_CACHE_HOME:-$HOME/.cache}/ballast/env}
client=$root/client/jvm

options="-XX:TieredStopAtLevel=1 -XX:+UseSerialGC" # Short runs take least CPU time this way.
# Conda's Java does not know the authorities added to the system, as for a company's proxy.
for store in /etc/ssl/certs/java/cacerts /etc/pki/java/cacerts; do
  [[ ! -f $store ]] || options+=" -Djavax.net.ssl.trustStore=$store"
done

# The test environment has Maven and Java. Without it, they get a small one of their own.
tools=$prefix
[[ -x $tools/bin/mvn ]] || tools=$prefix-java
install_tools() {
  local tool
  tool=$(type -P micromamba mamba conda | head -n 1) || true
  if [[ -z $tool ]]; then
    echo "jvm: found none of micromamba, mamba and conda, which install Maven and Java" >&2
    exit 1
  fi
  echo "jvm: installing Maven and Java into $tools" >&2
  "$tool" create --yes --quiet --prefix "$tools" --override-channels --channel conda-forge \
    maven=3 openjdk=21 >&2
}

(($#)) || set -- 4 3.5
for line in "$@"; do
  if [[ $line != 4 && $line != 3.5 ]]; then
    echo "jvm: there is a jar for Spark 4 and one for 3.5, but none for $line" >&2
    exit 2
  fi
  target=$client/target/spark-$line
  stamp=$target/built
  sources=("$client/pom.xml" "$client/src" "$root/proto")
  if [[ ! -f $stamp || -n $(find "${sources[@]}" -newer "$stamp") ]]; then
    [[ -x $tools/bin/mvn ]] || install_tools
    echo "jvm: building the jar for Spark $line" >&2
    mkdir -p "$target"
    # The classes of deleted sources would otherwise stay. With its old timestamp, Scala would
    # compile nothing in their place.
    rm -rf "$stamp" "$target"/*.jar "$target/classes/ballast" "$target"/classes.*timestamp
    touch "$stamp.new"
    if ! JAVA_HOME=$tools/lib/jvm MAVEN_OPTS="$options ${MAVEN_OPTS:-}" "$tools/bin/mvn" \
      --batch-mode --file "$client/pom.xml" -Dmaven.repo.local="$prefix-maven" "-Pspark-$line" \
      package >"$target/maven.log" 2>&1; then
      grep -v -e '^\[INFO\]' -e '^ *at ' "$target/maven.log" >&2
      exit 1
    fi
    mv "$stamp.new" "$stamp"
  fi
  echo "$target"/ballast-spark-*.jar
done
