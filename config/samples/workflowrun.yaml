apiVersion: baton.dev/v1alpha1
kind: WorkflowRun
metadata:
  name: primes
spec:
  workflowRef: {name: write-script}
  input: print the first ten prime numbers.
