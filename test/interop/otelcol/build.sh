#!/usr/bin/env bash
# Builds an OpenTelemetry Collector into the cache, unless it is there already, and prints its path.
# With no argument it is the tests' collector. `build.sh servicegraph` builds the benchmark's peer.
set -euo pipefail
cd "$(dirname "$0")"
package=${1:-.}
hash=$(cat "$package/main.go" go.mod go.sum | sha256sum | cut -c1-12)
program="${XDG_CACHE_HOME:-$HOME/.cache}/stormgauge-interop/otelcol-$hash"
if [ ! -x "$program" ]; then
  # Optimising the tests' collector would take longer than all the tests that use it.
  flags='all=-dwarf=false'
  if [ "$package" = . ]; then flags='all=-N -l -dwarf=false'; fi
  go build -gcflags="$flags" -ldflags='-s -w' -o "$program.$$" "./$package" >&2
  mv "$program.$$" "$program"
fi
echo "$program"
