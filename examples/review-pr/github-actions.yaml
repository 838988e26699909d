# Copy this file to .github/workflows/, and run "baton init review-pr" in your project. Put your
# repository into the trigger of review-pr.yaml. In the repository's settings, add the secret
# ANTHROPIC_API_KEY, and the variable BATON_SOURCE with the address of a git repository of Baton.
name: Review

on:
  pull_request:

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: review-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  review:
    # The job of a fork gets no secret.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
    - uses: actions/checkout@fbc6f3992d24b796d5a048ff273f7fcc4a7b6c09 # v5.1.0
      with:
        ref: ${{ github.event.pull_request.head.sha }}
        fetch-depth: 0
        persist-credentials: false
    - uses: actions/setup-go@924ae3a1cded613372ab5595356fb5720e22ba16 # v6.5.0
      with: {go-version: stable, cache: false}
    - name: Install Baton
      env:
        SOURCE: ${{ vars.BATON_SOURCE }}
      run: |
        git clone --depth 1 "$SOURCE" "$RUNNER_TEMP/baton"
        go -C "$RUNNER_TEMP/baton" install ./cmd/baton
    # Baton finds the job's event by itself.
    - run: baton run review-pr.yaml
      env:
        ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        GITHUB_TOKEN: ${{ github.token }}
