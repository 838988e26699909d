# In a folder of code or documents: baton run research.yaml --format text "How are sessions expired?"
# For sources beyond the folder, give the steps a role with an MCP server.
apiVersion: baton.dev/v1alpha1
kind: Workflow
metadata:
  name: research
spec:
  description: Split a question into parts, look into them all at once, and write one answer with its sources.
  requireInput: true
  budget: {usd: 5}
  defaults: {timeout: 10m}
  steps:
  - name: plan
    model: smart
    isolation: ReadOnly
    prompt: |
      Look around, and split this question into at most 8 parts that can be answered apart.

      {{input}}
    outputSchema:
      type: object
      required: [parts]
      properties:
        parts: {type: array, items: {type: string}, minItems: 1, maxItems: 8}

  # A part that fails does not lose the others.
  - name: notes
    forEach: {items: steps.plan.json.parts, concurrency: 4, minSuccess: 1}
    model: fast
    isolation: ReadOnly
    prompt: |
      Answer this from the files here. Give FILE:LINE for each claim, and say what you could not find.

      {{item}}

  - name: answer
    model: smart
    isolation: ReadOnly
    prompt: |
      Answer this question from the notes below, and keep their sources: {{input}}

      Say which of these parts the notes leave open: ${{ steps.plan.json.parts }}

      {{notes}}
