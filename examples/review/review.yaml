# In a repository: git diff main | baton run review.yaml --format text
# It prints the findings. With --set strict=true it fails if one of them blocks the change.
# As a step of another workflow: {name: review, uses: ../review/review.yaml, with: {input: DIFF}}
apiVersion: baton.dev/v1alpha1
kind: Workflow
metadata:
  name: review
spec:
  description: Review a diff from several angles at once, and keep the findings that a second look confirms.
  requireInput: true
  inputs:
    angles:
      type: list
      description: What to look for. Each gets a reviewer of its own.
      default: [correctness, security, tests]
    strict:
      type: boolean
      description: Fail if a finding blocks the change.
      default: false
  budget: {usd: 3}
  defaults: {timeout: 10m, retries: 2, retryOn: Transient}
  steps:
  - name: reviews
    forEach: {items: inputs.angles}
    isolation: ReadOnly
    prompt: |
      Review this change for {{item}}, and for nothing else. Read the code around it.
      Report only faults that you can point to. An empty list is a good answer.

      {{input}}
    outputSchema:
      type: object
      required: [findings]
      properties:
        findings:
          type: array
          items: {type: string, description: "FILE:LINE, and what is wrong there."}

  - name: verdict
    when: steps.reviews.json.exists(review, size(review.findings) > 0)
    model: smart
    isolation: ReadOnly
    prompt: |
      Check each of these findings against the code. Drop what is wrong or repeated, and
      report the rest, the worst first. Say whether any of it should block the change.

      {{reviews}}

      The change:

      {{input}}
    outputSchema:
      type: object
      required: [report, block]
      properties:
        report: {type: string}
        block: {type: boolean}
    failWhen: inputs.strict && steps.verdict.json.block

  output: '${{ steps.verdict.skipped ? "No findings." : steps.verdict.json.report }}'
