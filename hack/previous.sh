#!/usr/bin/env bash
# Builds the previous release from git's history, for the test of the upgrade, and prints its folder.
# That has the release's source, and its images in dist/. The arguments go to its "make images".
#
#   hack/previous.sh [VARIABLE=VALUE...]
set -euo pipefail
cd "$(dirname "$0")/.."

commit=104005bc175c845f89b6ff667b2f725d0fba57d2
dir=${XDG_CACHE_HOME:-$HOME/.cache}/baton/previous/$commit

if ! git cat-file -e "$commit" 2>/dev/null; then
  # A depth would cut the history of a clone that is whole.
  if [[ $(git rev-parse --is-shallow-repository) != true ]] || ! git fetch --quiet --no-tags --depth=1 origin "$commit"; then
    echo "This checkout lacks the previous release, commit $commit. Use a clone with the whole history." >&2
    exit 1
  fi
fi

# Go's cache holds a package under the name of its folder, so that name stays the same.
if [[ ! -e $dir/.complete ]]; then
  mkdir -p "$dir"
  git archive "$commit" | tar -x -C "$dir"
  touch "$dir/.complete"
fi
make --silent -C "$dir" images "$@" >&2
echo "$dir"
