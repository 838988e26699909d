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
        - verify dist PLATFORMS=linux/amd64
    steps:
    - uses: actions/checkout@v5
      with: {persist-credentials: false}
    - uses: actions/setup-go@v6
      with: {go-version-file: go.mod}
    - uses: azure/setup-helm@v4
    - run: make ${{ matrix.targets }}

  macos:
    runs-on: macos-latest
    timeout-minutes: 30
    steps:
    - uses: actions/checkout@v5
      with: {persist-credentials: false}
    - uses: actions/setup-go@v6
      with: {go-version-file: go.mod}
    - run: go test ./cmd/baton/... ./internal/agent/... ./internal/local/...

  e2e:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
    - uses: actions/checkout@v5
      with: {persist-credentials: false}
    - uses: actions/setup-go@v6
      with: {go-version-file: go.mod}
    - uses: azure/setup-helm@v4
    - uses: helm/kind-action@v1
      with: {cluster_name: kind}
    - name: Install Baton
      run: |
        make images
        kind load image-archive dist/manager.tar
        kind load image-archive dist/agent.tar
        helm install baton charts/baton -n baton-system --create-namespace --set steps.startGrace=60s --wait
    - run: helm test baton -n baton-system
    - run: make e2e
    - if: failure()
      run: kubectl logs deployment/baton -n baton-system --tail=200
