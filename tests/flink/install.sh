#!/usr/bin/env bash
# Installs what a local Flink cluster needs from conda-forge, in .cache/flink, and prints that folder. Needs micromamba.
set -euo pipefail

version=2.2.0
home=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)/.cache/flink

if [[ ! -f $home/lib/flink-dist-$version.jar ]]; then
  rm -rf "$home"
  micromamba create -q -y -p "$home/env" --override-channels -c conda-forge --no-deps \
    "apache-flink-libraries=$version" >&2
  mkdir "$home/draft"
  for name in flink-dist log4j-api log4j-core log4j-slf4j-impl; do
    cp "$(find "$home/env" -name "$name-[0-9]*.jar" -print -quit)" "$home/draft"
  done
  mv "$home/draft" "$home/lib"
  rm -rf "$home/env"
fi
echo "$home"
