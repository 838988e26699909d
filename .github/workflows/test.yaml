name: Test

on:
  pull_request:
  push:
    branches: [main]
  workflow_call:

permissions:
  contents: read

jobs:
  check:
    name: make ${{ matrix.targets }}
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        targets:
        - test demo
        - test-race
        - lint typecheck verify-web-libraries
        - verify
    steps:
    - uses: actions/checkout@fbc6f3992d24b796d5a048ff273f7fcc4a7b6c09 # v5.1.0
      with: {persist-credentials: false}
    - uses: actions/setup-go@924ae3a1cded613372ab5595356fb5720e22ba16 # v6.5.0
      with: {go-version-file: go.mod}
    - uses: azure/setup-helm@9bc31f4ebc9c6b171d7bfbaa5d006ae7abdb4310 # v5.0.1
      with: {version: v4.2.0}
    - run: make ${{ matrix.targets }}

  release:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
    - uses: actions/checkout@fbc6f3992d24b796d5a048ff273f7fcc4a7b6c09 # v5.1.0
      with: {persist-credentials: false}
    - uses: actions/setup-go@924ae3a1cded613372ab5595356fb5720e22ba16 # v6.5.0
      with: {go-version-file: go.mod}
    - uses: mamba-org/setup-micromamba@d7c9bd84e824b79d2af72a2d4196c7f4300d3476 # v3.0.0
      with: {init-shell: none}
    - run: make test-release CROSS_COMPILE=1

  macos:
    runs-on: macos-latest
    timeout-minutes: 30
    steps:
    - uses: actions/checkout@fbc6f3992d24b796d5a048ff273f7fcc4a7b6c09 # v5.1.0
      with: {persist-credentials: false}
    - uses: actions/setup-go@924ae3a1cded613372ab5595356fb5720e22ba16 # v6.5.0
      with: {go-version-file: go.mod}
    - run: go test ./cmd/baton/... ./internal/agent/... ./internal/local/...

  e2e:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
    - uses: actions/checkout@fbc6f3992d24b796d5a048ff273f7fcc4a7b6c09 # v5.1.0
      with: {persist-credentials: false}
    - uses: actions/setup-go@924ae3a1cded613372ab5595356fb5720e22ba16 # v6.5.0
      with: {go-version-file: go.mod}
    - uses: azure/setup-helm@9bc31f4ebc9c6b171d7bfbaa5d006ae7abdb4310 # v5.0.1
      with: {version: v4.2.0}
    - uses: helm/kind-action@ef37e7f390d99f746eb8b610417061a60e82a6cc # v1.14.0
      with: {cluster_name: kind}
    - name: Install the previous release, and upgrade it
      run: |
        make images
        previous=$(hack/previous.sh)
        for image in {.,"$previous"}/dist/{manager,agent}.tar; do kind load image-archive "$image"; done
        host=$(docker inspect kind-control-plane --format '{{.NetworkSettings.Networks.kind.Gateway}}')
        make e2e-upgrade PREVIOUS="$previous" CALLBACK_HOST="$host"
    - run: make e2e
    - if: failure()
      run: kubectl logs deployment/baton -n baton-system --tail=200
