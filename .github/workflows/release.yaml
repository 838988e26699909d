name: Release

on:
  push:
    tags: ["v[0-9]*"]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/test.yaml

  release:
    needs: test
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
    - uses: actions/checkout@v5
      with: {persist-credentials: false}
    - uses: actions/setup-go@v6
      with: {go-version-file: go.mod, cache: false}
    - uses: azure/setup-helm@v4
    - name: Name the release
      run: |
        echo "VERSION=${GITHUB_REF_NAME#v}" >>"$GITHUB_ENV"
        echo "REGISTRY=ghcr.io/${GITHUB_REPOSITORY,,}" >>"$GITHUB_ENV"
    - run: make dist
    - name: Push the images and the chart
      run: |
        docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
        helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
        for arch in amd64 arm64; do
          make images PUSH=1 ARCH="$arch" VERSION="$VERSION-$arch"
        done
        for image in manager agent; do
          docker buildx imagetools create --tag "$REGISTRY/$image:$VERSION" "$REGISTRY/$image:$VERSION"-{amd64,arm64}
        done
        helm push "dist/release/baton-$VERSION.tgz" "oci://$REGISTRY/charts"
    - name: Draft the release
      run: gh release create "$GITHUB_REF_NAME" dist/release/* --draft --verify-tag --generate-notes
