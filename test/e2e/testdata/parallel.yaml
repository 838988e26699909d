apiVersion: baton.dev/v1alpha1
kind: Workflow
metadata: {name: parallel}
spec:
  steps:
  - name: members
    parallel: {minSuccess: 2}
    steps:
    - {name: left, prompt: left}
    - {name: broken, run: exit 3}
    - {name: right, run: echo right}
