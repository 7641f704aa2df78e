#!/usr/bin/env bash
# Installs Spark 3.5 as many clusters have it, with Python 3.10 and Java 17, and prints the prefix.
# It lies beside the environment of `./dev`, and is installed again only when its packages change.
# PREFIX/lib/jvm is its JAVA_HOME, and PREFIX/lib/python3.10/site-packages/pyspark its SPARK_HOME.
# PREFIX/share/spark-connect.jar is its Connect server.
set -euo pipefail

tools=${BALLAST_ENV:-${XDG_CACHE_HOME:-$HOME/.cache}/ballast/env}
prefix=$tools-spark35
version=3.5.7
from_conda=(python=3.10 openjdk=17 pip)
# Spark 3.5 uses names that NumPy 2 removed. The other versions are of the same age.
from_pypi=(
  "pyspark==$version" 'numpy==1.26.*' 'pandas==2.2.*' 'pyarrow==17.*' 'scipy==1.13.*'
  'grpcio==1.66.*' 'grpcio-status==1.66.*' 'googleapis-common-protos==1.*' 'google-crc32c==1.*'
  'typing-extensions==4.*' 'scikit-learn==1.6.*' 'pytest==9.*'
)
wanted="${from_conda[*]} ${from_pypi[*]}"
stamp=$prefix/.ballast-spark35

mkdir -p "$(dirname "$prefix")"
exec 9>"$prefix.lock"
flock 9
if [[ ! -f $stamp || $(<"$stamp") != "$wanted" ]]; then
  tool=$(type -P micromamba mamba conda | head -n 1) || true
  if [[ -z $tool ]]; then
    echo "spark35: found none of micromamba, mamba and conda, which install Python and Java" >&2
    exit 1
  fi
  echo "spark35: installing Spark 3.5 into $prefix" >&2
  verb=create
  [[ -d $prefix/conda-meta ]] && verb=install
  "$tool" $verb --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
    "${from_conda[@]}" >&2
  "$prefix/bin/python" -I -m pip install --quiet --no-compile --root-user-action=ignore \
    "${from_pypi[@]}" >&2
  echo "$wanted" >"$stamp"
fi

# Before Spark 4, the Connect server is a jar of its own. Maven is one of the tools of `./dev`.
jar=$prefix/share/spark-connect.jar
if [[ $stamp -nt $jar ]]; then
  # Conda's Java does not know the authorities that were added to the system.
  store=/etc/ssl/certs/java/cacerts
  [[ ! -f $store ]] || export MAVEN_OPTS="-Djavax.net.ssl.trustStore=$store ${MAVEN_OPTS:-}"
  (cd "$prefix" && JAVA_HOME=$prefix/lib/jvm "$tools/bin/mvn" --batch-mode --quiet \
    -Dmaven.repo.local="$tools-maven" org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy \
    -Dartifact="org.apache.spark:spark-connect_2.12:$version" -DoutputDirectory="$prefix/share") >&2
  mv "$prefix/share/spark-connect_2.12-$version.jar" "$jar"
  touch "$jar"
fi
echo "$prefix"
