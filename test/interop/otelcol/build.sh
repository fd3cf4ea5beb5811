#!/usr/bin/env bash
# Builds the OpenTelemetry Collector into the cache, unless it is there already, and prints its path.
set -euo pipefail
cd "$(dirname "$0")"
hash=$(cat main.go go.mod go.sum | sha256sum | cut -c1-12)
program="${XDG_CACHE_HOME:-$HOME/.cache}/stormgauge-interop/otelcol-$hash"
if [ ! -x "$program" ]; then
  # Optimising would take longer than all the tests that use it.
  go build -gcflags='all=-N -l -dwarf=false' -ldflags='-s -w' -o "$program.$$" . >&2
  mv "$program.$$" "$program"
fi
echo "$program"
