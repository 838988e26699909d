# In a project: baton run reviewed-change.yaml --set 'test=npm test' "Add a --quiet flag."
apiVersion: baton.dev/v1alpha1
kind: Workflow
metadata:
  name: reviewed-change
spec:
  description: Make a change, run the project's tests, and have the change reviewed.
  requireInput: true
  inputs:
    test: {type: command, default: make test, description: What runs the project's tests.}
    model: {default: smart, description: The developer's model.}
  budget: {usd: 5}
  defaults:
    timeout: 20m
    env: {CI: "true"}
  steps:
  - name: change
    role: developer
    model: "{{inputs.model}}"
    prompt: |
      Make this change, with a test for it. The tests run with: {{inputs.test}}

      {{input}}

  - name: tests
    run: "{{inputs.test}}"

  - name: review
    uses: ../review/review.yaml
    with:
      input: "The task: {{input}}\n\n${{ steps.change.patch }}"
      strict: true

  output: "{{change}}\n\nThe review: {{review}}"
