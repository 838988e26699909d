apiVersion: baton.dev/v1alpha1
kind: Workflow
metadata: {name: stored}
spec:
  budget: {usd: 1}
  workspace: {type: None}
  defaults: {model: "stored:small"}
  steps:
  - {name: plan, session: main, prompt: "plan {{input}}"}
  - name: parts
    forEach: {items: '["a", "b", "c"]'}
    join: Plain
    steps:
    - {name: draft, prompt: "draft {{item}}"}
    - {name: check, when: 'item == "b"', approval: {}, prompt: "check {{draft}}"}
  - {name: summary, session: main, prompt: "sum up {{parts}}"}
