#!/usr/bin/env bash
# Usage: tests/exports/check.sh NM LIBRARY LIST
# Shows how the library's symbols, with their versions, differ from the list. c++filt reads them.
set -euo pipefail
# Type A is the name of a version.
"$1" --dynamic --defined-only "$2" | awk '$2 != "A" { print $3 }' | LC_ALL=C sort | diff -u "$3" -
