#!/usr/bin/env bash
# Usage: tools/lint.sh [--all], after `make lint` has installed the tools
# Checks all code with clang-format, ruff and mypy. clang-tidy is slow, so without --all it reads
# only the files that differ from the last release.
set -euo pipefail
cd "$(dirname "$0")/.."
bin=build/venv/dev/bin
release=e7ee0cd

git ls-files -z '*.cc' '*.c' '*.h' | xargs -0 clang-format --dry-run --Werror
$bin/ruff check .
$bin/ruff format --check .
git ls-files -z '*.py' '*.pyi' | grep -zvE '(^|/)(tests/|test_)' | xargs -0 $bin/mypy

if [ "${1:-}" = --all ]; then
  files=$(git ls-files '*.cc')
else
  files=$(git diff --name-only --diff-filter=d $release -- '*.cc')
fi
$bin/python tools/tidy.py build/release $files
