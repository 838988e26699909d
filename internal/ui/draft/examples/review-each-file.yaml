apiVersion: baton.dev/v1alpha1
kind: Workflow
metadata:
  name: review-each-file
spec:
  description: Review each changed file on its own, and rank what was found.
  budget: {usd: 3, whenLow: {action: Ask}}
  steps:
  - name: files
    run: git diff --name-only HEAD
  - name: reviews
    forEach:
      items: steps.files.output.split("\n").filter(f, f != "")
      concurrency: 8
    model: fast
    isolation: ReadOnly
    prompt: Review {{item}}. Report only faults that you can point to, each with its line.
  - name: ranking
    when: steps.reviews.output != ""
    model: smart
    isolation: ReadOnly
    prompt: |
      Rank these findings by the harm that they could do, and drop the doubtful ones.

      {{reviews}}
