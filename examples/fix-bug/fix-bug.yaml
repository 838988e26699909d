apiVersion: baton.dev/v1alpha1
kind: Workflow
metadata:
  name: fix-bug
spec:
  description: Find a bug in a Go module, fix it until the tests pass, and have the fix reviewed.
  requireInput: true
  budget: {usd: 2}
  defaults:
    model: smart
    timeout: 10m
    pod: {image: "golang:1.26"}
  steps:
  - name: diagnose
    model: fast
    isolation: ReadOnly
    prompt: |
      Find the cause of this bug, and say which code has to change. Change nothing yet.

      {{input}}

  - name: repair
    loop: {max: 4, until: steps.tests.succeeded}
    steps:
    - name: fix
      role: developer
      session: fix
      prompt: |
        Fix this bug. Leave the tests as they are.

        {{diagnose}}
      followUp: |
        The tests fail:

        {{tests}}
    - name: tests
      run: go test ./...
      continueOnError: true

  - name: checks
    parallel: {}
    steps:
    - name: vet
      run: go vet ./...
    - name: review
      isolation: ReadOnly
      prompt: |
        Review the fix of this bug: {{input}}

        Its author says: {{fix}}

        End with a line that is either APPROVE or REJECT.
      # Anchored to a whole line, so that "I cannot APPROVE this" does not pass.
      failWhen: '!steps.review.output.matches("(?m)^APPROVE$")'

  output: "{{fix}}"
