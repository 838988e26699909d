# Put your Forge and your repository into the trigger. On a cluster, apply ../review/review.yaml too,
# and write "uses: review" below. Without a cluster, see github-actions.yaml in Baton's examples.
apiVersion: baton.dev/v1alpha1
kind: Workflow
metadata:
  name: review-pr
spec:
  description: Review each pull request, and put the findings on their lines.
  triggers:
  - {forge: git, repository: acme/*, event: PullRequest}
  budget: {usd: 3}
  defaults: {timeout: 10m}
  steps:
  - name: diff
    run: git diff origin/${{ event.base }}...HEAD

  - name: review
    when: steps.diff.output != ""
    uses: ../review/review.yaml
    with:
      input: "${{ event.title }}\n\n{{diff}}"

  - name: findings
    when: steps.review.succeeded && steps.review.output != "No findings."
    steps:
    - name: place
      model: fast
      isolation: ReadOnly
      prompt: |
        Split this review into comments on lines. Look each line's number up in its file.
        Put what belongs to no line into the summary.

        {{review}}
      outputSchema:
        type: object
        required: [summary, lines]
        properties:
          summary: {type: string}
          lines:
            type: array
            maxItems: 30
            items:
              type: object
              required: [path, line, body]
              properties:
                path: {type: string, minLength: 1}
                line: {type: integer, minimum: 1}
                body: {type: string, minLength: 1}
    - name: post
      comment:
        body: ${{ steps.place.json.summary }}
        lines: steps.place.json.lines

  output: "{{review}}"
