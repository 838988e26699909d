apiVersion: baton.dev/v1alpha1
kind: Workflow
metadata: {name: repair}
spec:
  steps:
  - name: repair
    loop: {max: 4, until: steps.check.succeeded}
    steps:
    - {name: fix, session: fix, prompt: "{{input}}", followUp: "Not yet: {{check}}"}
    - {name: check, continueOnError: true, run: "[ -e fixed ] || { echo still broken; exit 1; }"}
  - {name: report, run: "printf 'fixed in %s passes' ${{ steps.check.visits }}"}
  - {name: apologise, when: "!steps.check.succeeded", prompt: Say sorry.}
