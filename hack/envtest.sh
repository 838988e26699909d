#!/usr/bin/env bash
# Prints a folder that holds kube-apiserver and etcd for envtest, installing them at first use.
#
#   hack/envtest.sh DIR SETUP_ENVTEST
#
# They come from setup-envtest or, where its download cannot be reached, from conda-forge and Go.
set -euo pipefail

kubernetes=1.34 etcd=v3.6.17
dir=${1:?usage: hack/envtest.sh DIR SETUP_ENVTEST} setup_envtest=$2
conda=$dir/conda-$kubernetes

if [[ ! -x $conda/bin/etcd ]]; then
  "$setup_envtest" use "$kubernetes" --bin-dir "$dir" --installed-only --print path 2>/dev/null && exit
  "$setup_envtest" use "$kubernetes" --bin-dir "$dir" --print path && exit

  if ! command -v micromamba >/dev/null; then
    echo "Set KUBEBUILDER_ASSETS to a folder with kube-apiserver and etcd, or install micromamba." >&2
    exit 1
  fi
  echo "Taking kube-apiserver from conda-forge and building etcd instead." >&2
  micromamba create -y -q -p "$conda" -c conda-forge "kubernetes-server=$kubernetes" "kubernetes-client=$kubernetes" >&2
  # conda-forge's etcd is too old, and etcd's replace directives rule out "go install".
  module=$(mktemp -d)
  trap 'rm -r "$module"' EXIT
  cd "$module"
  { go mod init etcd && go get -tool "go.etcd.io/etcd/server/v3@$etcd"; } >log 2>&1 || { cat log >&2; exit 1; }
  go build -o "$conda/bin/etcd" go.etcd.io/etcd/server/v3
fi
echo "$conda/bin"
