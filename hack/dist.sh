#!/usr/bin/env bash
# Writes the files of a release to dist/release. The chart and the manifest name the images that
# "make images" gives the same VERSION and REGISTRY.
#
#   hack/dist.sh VERSION REGISTRY OS/ARCH...
set -euo pipefail
cd "$(dirname "$0")/.."

version=${1:?usage: hack/dist.sh VERSION REGISTRY OS/ARCH...} registry=$2
shift 2
out=$PWD/dist/release
stage=$(mktemp -d)
trap 'rm -r "$stage"' EXIT
rm -rf "$out" && mkdir -p "$out"

cp -R charts/baton "$stage/chart"
sed "s|^  registry: .*|  registry: $registry|" charts/baton/values.yaml >"$stage/chart/values.yaml"
helm package "$stage/chart" --version "$version" --app-version "$version" --destination "$out" >/dev/null
{
  cat config/default/namespace.yaml
  helm template baton "$out/baton-$version.tgz" --namespace baton-system --kube-version 1.30.0 --no-hooks |
    grep -Ev '^# Source:|helm.sh/chart:|managed-by: Helm'
} >"$out/install.yaml"

for platform; do
  folder=baton_${version}_${platform/\//_}
  GOOS=${platform%/*} GOARCH=${platform#*/} CGO_ENABLED=0 \
    go build -ldflags "-s -w -X main.release=v$version" -o "$stage/$folder/baton" ./cmd/baton
  ln -s baton "$stage/$folder/kubectl-baton"
  ln -s baton "$stage/$folder/kubectl_complete-baton"
  go run ./hack/notices "$platform" "$stage/$folder" ./cmd/baton
  tar -czf "$out/$folder.tar.gz" --owner=0 --group=0 -C "$stage" "$folder"
done

cd "$out"
shasum -a 256 -- * >"$stage/checksums.txt"
cp "$stage/checksums.txt" .
cat checksums.txt
