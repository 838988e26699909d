apiVersion: baton.dev/v1alpha1
kind: Workflow
metadata: {name: isolation}
spec:
  steps:
  - {name: base, run: echo base >base.txt}
  - name: copies
    parallel: {}
    steps:
    - {name: kept, isolation: Merge, run: cp base.txt merged.txt}
    - {name: dropped, isolation: Scratch, run: mv base.txt scratch.txt}
  - {name: look, run: ls *.txt}
