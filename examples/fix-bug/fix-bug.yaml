# In a clone of a repository on GitHub, GitLab or Gitea, with the text of an issue:
#   gh issue view 12 --json title,body --jq '.title, .body' | baton run fix-bug.yaml
apiVersion: baton.dev/v1alpha1
kind: Workflow
metadata:
  name: fix-bug
spec:
  description: Take an issue in a Go module to a pull request, once the tests, a review and a person are content.
  requireInput: true
  inputs:
    publish: {type: boolean, default: true, description: False stops before the approval and the push.}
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
        Fix this bug. Leave the tests as they are, and make no commit.

        {{diagnose}}
      followUp: |
        ${{ steps.tests.failed
          ? "The tests fail:\n\n" + steps.tests.output
          : "The maintainer asks for a change:\n\n" + steps.gate.decision.comment }}

        Then describe the whole fix again.
    - name: tests
      run: go test ./...
      continueOnError: true

  - name: checks
    parallel: {}
    steps:
    - name: vet
      run: go vet ./...
    # The whole change so far, new files included. Its copy of the workspace is thrown away.
    - name: diff
      isolation: Scratch
      run: git add --all && git diff --cached
    - name: review
      needs: [diff]
      uses: ../review/review.yaml
      with:
        input: "This is meant to fix: {{input}}\n\n{{diff}}"
        angles: [correctness]
        strict: true

  # The approver sees the diff. A rejection goes back to the same conversation, and through the checks again.
  - name: gate
    when: inputs.publish
    approval:
      message: "{{fix}}"
      onReject: {goto: repair}

  - name: publish
    when: inputs.publish
    push:
      branch: "fix/${{ run.name }}"
      message: &title '${{ input.trim().split("\n")[0] }}'
      pullRequest:
        title: *title
        body: "{{fix}}\n\nThe review: {{review}}\n\nApproved by ${{ steps.gate.decision.user }}."

  output: "{{fix}}\n{{publish}}"
