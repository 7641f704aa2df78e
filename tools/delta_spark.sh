#!/usr/bin/env bash
# Prints the class path of delta-spark for the environment's PySpark, which the slow test of Delta
# tables uses. The jars are fetched from Maven Central on first use, and kept beside the environment.
set -euo pipefail

prefix=${BALLAST_ENV:-${XDG_CACHE_HOME:-$HOME/.cache}/ballast/env}
version=4.3.1
folder=$prefix-delta-spark

options=-XX:TieredStopAtLevel=1
# Conda's Java does not know the authorities that were added to the system, as for a company's proxy.
for store in /etc/ssl/certs/java/cacerts /etc/pki/java/cacerts; do
  [[ ! -f $store ]] || options+=" -Djavax.net.ssl.trustStore=$store"
done

jars=
for artifact in delta-spark_4.1_2.13 delta-storage delta-kernel-api; do
  jar=$folder/$artifact-$version.jar
  [[ -f $jar ]] || JAVA_HOME=$prefix/lib/jvm MAVEN_OPTS=$options "$prefix/bin/mvn" --batch-mode \
    --quiet -Dmaven.repo.local="$prefix-maven" -DoutputDirectory="$folder" \
    org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy \
    -Dartifact="io.delta:$artifact:$version" >&2
  jars+=${jars:+:}$jar
done
echo "$jars"
