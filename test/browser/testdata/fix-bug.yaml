apiVersion: baton.dev/v1alpha1
kind: Workflow
metadata: {name: fix-bug}
spec:
  budget: {usd: 2}
  steps:
  - name: diagnose
    model: anthropic:claude-haiku-4-5
    isolation: ReadOnly
    prompt: "Find the cause of this bug: {{input}}"
  - name: repair
    loop: {max: 4, until: steps.tests.succeeded}
    steps:
    - {name: fix, role: developer, model: "anthropic:claude-sonnet-4-6", isolation: Merge, prompt: "Fix this: {{diagnose}} {{tests}}"}
    - {name: tests, run: sh test.sh, continueOnError: true}
  - name: checks
    parallel: {}
    steps:
    - name: review
      forEach: {items: '["rounding", "overflow", "no people", "refunds", "naming", "tests"]'}
      model: anthropic:claude-haiku-4-5
      prompt: "Review the fix for {{item}}."
    - {name: lint, run: sh -n split.sh}
  - name: publish
    approval: {message: "The tests pass and no review objects. Publish the fix?"}
    run: echo published
