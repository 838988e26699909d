apiVersion: baton.dev/v1alpha1
kind: Workflow
metadata: {name: jumps}
spec:
  steps:
  - {name: write, prompt: "draft ${{ steps.write.visits + 1 }}"}
  - name: review
    prompt: "Review {{prev}}"
    next:
    - {when: steps.review.output == "REVISE", goto: write}
    - {goto: $end}
  - {name: unreached, run: exit 1}
