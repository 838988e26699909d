apiVersion: baton.dev/v1alpha1
kind: Workflow
metadata: {name: rescue}
spec:
  steps:
  - name: halted
    prompt: Try.
    isolation: Merge
    signals: {halt: "HALT:", patch: "PATCH:"}
    continueOnError: true
  - name: rescue
    isolation: Merge
    run: line={{halted}}; git apply "${line##*patch=}"
  - {name: look, run: ls *.txt}
