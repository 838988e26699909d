#!/usr/bin/env bash
# Makes base root file systems for "make images" where no image registry can be reached.
# Needs root, debootstrap and a Debian mirror.
#
#   hack/rootfs.sh DIR    writes DIR/agent and DIR/manager, unless they are there
set -euo pipefail

dir=${1:?usage: hack/rootfs.sh DIR}
[[ -d $dir/agent && -d $dir/manager ]] && exit 0

mkdir -p "$dir"
work=$(mktemp -d "$dir/partial.XXXXXX")
trap 'rm -rf --one-file-system "$work"' EXIT

# In its own mount namespace, an interrupted debootstrap leaves no mounts behind.
unshare --mount debootstrap --variant=minbase --include=git,openssh-client,ca-certificates \
  bookworm "$work/agent" >"$work/log" 2>&1 || { cat "$work/log" >&2; exit 1; }
rm -rf "$work"/agent/{dev/*,etc/{hostname,resolv.conf},usr/share/{doc,info,locale,man},var/{cache/apt,lib/apt/lists,log}/*}

# The manager is a static binary, and needs only the certificates of model providers.
install -D -m 644 "$work/agent/etc/ssl/certs/ca-certificates.crt" "$work/manager/etc/ssl/certs/ca-certificates.crt"

mv "$work/agent" "$work/manager" "$dir"
