apiVersion: baton.dev/v1alpha1
kind: Workflow
metadata: {name: used}
spec:
  inputs:
    part: {}
    check: {type: command}
  defaults:
    env: {PART: "{{inputs.part}}"}
  steps:
  - {name: check, run: "{{inputs.check}}", workdir: "{{inputs.part}}"}
