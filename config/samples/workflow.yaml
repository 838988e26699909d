apiVersion: baton.dev/v1alpha1
kind: Workflow
metadata:
  name: write-script
spec:
  description: Writes a script, and repairs it until it runs.
  requireInput: true
  budget: {usd: 0.50}
  steps:
  - name: repair
    loop: {max: 3, until: steps.try.succeeded}
    steps:
    - name: write
      role: shell-programmer
      session: write
      prompt: "Write script.sh. It must {{input}}"
      followUp: "It failed: {{try}}"
    - name: try
      run: sh script.sh
      continueOnError: true
