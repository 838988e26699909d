name: Vulnerabilities

# A vulnerability can become known while the code stays the same.
on:
  pull_request:
  schedule:
  - cron: "17 5 * * 1"
  workflow_call:

permissions:
  contents: read

jobs:
  govulncheck:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
    - uses: actions/checkout@fbc6f3992d24b796d5a048ff273f7fcc4a7b6c09 # v5.1.0
      with: {persist-credentials: false}
    - uses: actions/setup-go@924ae3a1cded613372ab5595356fb5720e22ba16 # v6.5.0
      with: {go-version-file: go.mod}
    - run: make vulncheck
