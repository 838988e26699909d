#!/usr/bin/env bash
# Publishes a signed release: the images and the chart to REGISTRY, and its files to dist/release.
# It contacts no host but that registry, those of the base images, and Go's module proxy.
# "make release" runs it with its tools on the PATH.
#
#   COSIGN_KEY=cosign.key hack/release.sh VERSION REGISTRY
set -euo pipefail
cd "$(dirname "$0")/.."

version=${1:?usage: hack/release.sh VERSION REGISTRY} registry=${2:?usage: hack/release.sh VERSION REGISTRY}
arches=(amd64 arm64)
out=dist/release
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

# Without these two empty lists of services, cosign would use those of Sigstore.
cosign signing-config create --out "$work/services.json"
cosign trusted-root create --out "$work/root.json"
signing=(--yes --key "${COSIGN_KEY:?set COSIGN_KEY to the key that signs the release}"
  --signing-config "$work/services.json" --trusted-root "$work/root.json")
# A key that cannot be opened must stop the release before anything is pushed.
cosign public-key --key "$COSIGN_KEY" >/dev/null

# Takes the SBOM's name, what to scan, and flags for syft.
sbom() {
  SYFT_CHECK_FOR_APP_UPDATE=false syft scan --quiet --source-name "$1" --source-version "$version" \
    --output "spdx-json=$out/$1.spdx.json" "${@:2}"
}

make --silent --no-print-directory dist VERSION="$version" REGISTRY="$registry"
for archive in "$out"/*.tar.gz; do
  sbom "$(basename "$archive" .tar.gz)" "file:$archive"
done
sbom "web_$version" file:hack/web/package-lock.json

make --silent --no-print-directory images PUSH=1 ARCH="${arches[*]}" VERSION="$version" REGISTRY="$registry" >"$out/images.txt"
echo "image:" >"$out/digests.yaml"
for name in manager agent; do
  image=$(grep -F "$registry/$name:" "$out/images.txt")
  echo "  ${name}Digest: ${image#*@}" >>"$out/digests.yaml"
  for arch in "${arches[@]}"; do
    sbom "${name}_${version}_linux_$arch" "registry:$image" --platform "linux/$arch"
  done
done

# Unlike the other tools, Helm does not use plain HTTP for loopback by itself.
plain=false
[[ ! $registry =~ ^(localhost|127\.0\.0\.1)[:/] ]] || plain=true
helm push "$out/baton-$version.tgz" "oci://$registry/charts" --plain-http=$plain
chart=$registry/charts/baton:$version
digest=$(crane digest "$chart")
echo "$chart@$digest" >>"$out/images.txt"

xargs cosign sign "${signing[@]}" --recursive <"$out/images.txt"
rm "$out/checksums.txt"
(cd "$out" && shasum -a 256 -- *) >"$work/checksums.txt"
cp "$work/checksums.txt" "$out"
cosign sign-blob "${signing[@]}" --bundle "$out/checksums.txt.sigstore.json" "$out/checksums.txt"
cat "$out/images.txt"
