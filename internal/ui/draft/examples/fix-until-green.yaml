apiVersion: baton.dev/v1alpha1
kind: Workflow
metadata:
  name: fix-until-green
spec:
  description: Fix a bug until the tests pass, then ask before opening a pull request.
  requireInput: true
  budget: {usd: 5}
  steps:
  - name: task
    model: fast
    isolation: ReadOnly
    prompt: "Find the cause of this bug, and state it as one clear task: {{input}}"
  - name: repair
    loop: {max: 5, until: steps.tests.succeeded}
    steps:
    - name: fix
      role: developer
      session: fix
      prompt: "{{task}}"
      followUp: "The tests still fail: {{tests}}"
    - name: tests
      run: make test
      continueOnError: true
  - name: publish
    approval: {message: "Open a pull request for this fix? {{fix}}"}
    push:
      branch: fix/${{ run.name }}
      message: "{{task}}"
      pullRequest: {title: "Fix: {{input}}"}
