#!/usr/bin/env bash
# Fails if "make generate docs" changes anything, and shows what.
set -euo pipefail
cd "$(dirname "$0")/.."

before=$(mktemp -d)
trap 'rm -r "$before"' EXIT
folders=(api charts config docs test/browser/testdata/chart test/integration/testdata)
cp -R "${folders[@]}" "$before"
make --no-print-directory generate docs
for folder in "${folders[@]}"; do
  diff -ru "$before/${folder##*/}" "$folder" || { echo "Generated files were out of date; commit the new ones." >&2; exit 1; }
done
