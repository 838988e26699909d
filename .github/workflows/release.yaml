name: Release

on:
  push:
    tags: ["v[0-9]*"]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/test.yaml

  vulnerabilities:
    uses: ./.github/workflows/vulnerabilities.yaml

  release:
    needs: [test, vulnerabilities]
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: write
      packages: write
    steps:
    - uses: actions/checkout@fbc6f3992d24b796d5a048ff273f7fcc4a7b6c09 # v5.1.0
      with: {persist-credentials: false}
    - name: Check that the tag is the chart's version
      run: |
        grep -Fx "version: ${GITHUB_REF_NAME#v}" charts/baton/Chart.yaml
        grep -Fx "appVersion: ${GITHUB_REF_NAME#v}" charts/baton/Chart.yaml
    - uses: actions/setup-go@924ae3a1cded613372ab5595356fb5720e22ba16 # v6.5.0
      with: {go-version-file: go.mod, cache: false}
    - uses: mamba-org/setup-micromamba@d7c9bd84e824b79d2af72a2d4196c7f4300d3476 # v3.0.0
      with: {init-shell: none}
    - name: Log in to the registry
      env:
        GH_TOKEN: ${{ github.token }}
      run: docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
    - name: Publish and sign
      env:
        COSIGN_PRIVATE_KEY: ${{ secrets.COSIGN_PRIVATE_KEY }}
        COSIGN_PASSWORD: ${{ secrets.COSIGN_PASSWORD }}
      run: make release REGISTRY="ghcr.io/${GITHUB_REPOSITORY,,}" COSIGN_KEY=env://COSIGN_PRIVATE_KEY
    - name: Draft the release
      env:
        GH_TOKEN: ${{ github.token }}
      run: gh release create "$GITHUB_REF_NAME" dist/release/* --draft --verify-tag --generate-notes
