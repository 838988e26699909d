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
git -c user.name=Demo -c user.email=demo@baton.invalid -c commit.gpgSign=false commit --quiet --no-verify --message "Split a bill"
git clone --quiet --bare . ../remote.git
git remote add origin "$scratch/remote.git"

echo "Fixing a bug in a scratch copy of examples/fix-bug/app."
echo "The model is scripted (examples/fix-bug/replies.yaml); its tools, the edits and the tests are real."
echo
export XDG_STATE_HOME="$scratch/state" GOWORK=off
"$baton" run "$example/fix-bug.yaml" --script "$example/replies.yaml" --set publish=false \
	"Splitting \$100 among three people loses a cent."

echo
GIT_PAGER=cat "$baton" diff "$(ls "$XDG_STATE_HOME/baton/runs")"
