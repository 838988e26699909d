apiVersion: baton.dev/v1alpha1
kind: Workflow
metadata: {name: text}
spec:
  steps:
  - {name: say, prompt: "{{input}}"}
  - name: print
    env: {SAID: "{{say}}"}
    run: printf '%s|%s|%s' {{say}} "{{input}}" "$SAID"
