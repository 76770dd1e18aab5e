#!/usr/bin/env bash
# Usage: tests/exports/check.sh NM LIBRARY LIST POINTER_BYTES
# Shows how the library's symbols, with their versions, differ from the list. c++filt reads them.
set -euo pipefail
pointer_bytes=$4
# The lists are of 64-bit builds. In others, size_t and int64_t go by other names.
comparable() {
  if [ "$pointer_bytes" = 8 ]; then
    cat
  else
    c++filt | sed -E 's/long long/long/g; s/unsigned (int|long)/unsigned/g; s/[0-9]{10,}ul?/dynamic/g' | LC_ALL=C sort
  fi
}
# Type A is the name of a version.
"$1" --dynamic --defined-only "$2" | awk '$2 != "A" { print $3 }' | LC_ALL=C sort | comparable |
  diff -u <(comparable <"$3") -
