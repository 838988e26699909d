apiVersion: baton.dev/v1alpha1
kind: Workflow
metadata: {name: failure}
spec:
  steps:
  - {name: silent, retries: 1, prompt: Say something.}
  - {name: unreached, prompt: Never sent.}
