#!/usr/bin/env bash
# Installs the Flink jars and compiles the benchmark into the cache directory, then prints three
# class paths: for DataStream jobs, for SQL, and for SQL on files.
# Safe to run repeatedly and concurrently. Needs micromamba and a JDK (17+).
set -euo pipefail

version=2.2.0
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
cache=${MILLRACE_FLINK_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/millrace-flink}
# CEP is for the pattern workload, and the SQL planner loads its classes too.
jars=("$cache"/flink-{dist,table-api-java-uber,table-runtime,table-planner-loader,cep}-$version.jar)
all=$(IFS=:; echo "${jars[*]}")
file_jars=("$cache"/flink-{connector-files,csv,json}-$version.jar)
# The JVM ignores an archive of classes that another version made, so its version is part of the name.
jobs=$cache/jobs-$version-$({ java -version 2>&1; cat "$here"/src/*.java; } | sha256sum | cut -c1-12).jar

mkdir -p "$cache"
exec 9>"$cache/install.lock"
flock 9

if [[ ! -f ${file_jars[-1]} ]]; then
  echo "installing Flink $version into $cache" >&2
  rm -rf "$cache/env"
  micromamba create -q -y -p "$cache/env" --override-channels -c conda-forge --no-deps \
    "apache-flink-libraries=$version" >&2
  for jar in "${jars[@]}" "${file_jars[@]}"; do
    [[ -f $jar ]] && continue
    cp "$(find "$cache/env" -name "${jar##*/}" -print -quit)" "$jar.part"
    mv "$jar.part" "$jar"
  done
  rm -rf "$cache/env"
fi

# A jar, because the JVM keeps no archive of classes that come from a directory.
if [[ ! -f $jobs ]]; then
  echo "compiling the benchmark" >&2
  rm -rf "$cache/classes"
  javac --release 17 -encoding UTF-8 -proc:none -cp "$all" -d "$cache/classes" "$here"/src/*.java >&2
  mkdir -p "$cache/classes/META-INF/services"
  echo 'Sql$Factory' >"$cache/classes/META-INF/services/org.apache.flink.table.factories.Factory"
  jar --create --file "$jobs.part" -C "$cache/classes" .
  mv "$jobs.part" "$jobs"
  rm -rf "$cache/classes"
fi

echo "$jobs:${jars[0]}:${jars[-1]}"
echo "$jobs:$all"
echo "$jobs:$all:$(IFS=:; echo "${file_jars[*]}")"
