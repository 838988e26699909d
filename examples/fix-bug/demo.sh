#!/bin/sh
# Fixes the bug in ./app with the fix-bug workflow, in a scratch copy. Usage: demo.sh BATON
set -eu

baton=$(command -v "${1:?usage: demo.sh BATON}")
baton=$(cd "$(dirname "$baton")" && pwd)/$(basename "$baton")
example=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'exit 130' INT TERM

cp -R "$example/app" "$scratch/app"
cd "$scratch/app"
git init --quiet
git add .

echo "Fixing a bug in a scratch copy of examples/fix-bug/app."
echo "The model is scripted (examples/fix-bug/replies.yaml); its tools, the edits and the tests are real."
echo
XDG_STATE_HOME=$scratch/state GOWORK=off \
	"$baton" run "$example/fix-bug.yaml" --script "$example/replies.yaml" \
	"Splitting \$100 among three people loses a cent."

echo
git --no-pager diff
