apiVersion: baton.dev/v1alpha1
kind: Workflow
metadata: {name: uses}
spec:
  steps:
  - {name: make, run: "mkdir api web && touch api/api.txt web/web.txt"}
  - name: each
    forEach: {items: "['api', 'web']"}
    join: Plain
    uses: ./used.yaml
    with: {part: "{{item}}", check: 'echo "$PART has $(ls)"'}
