apiVersion: baton.dev/v1alpha1
kind: Workflow
metadata:
  name: changelog
spec:
  description: Draft a line for the changelog, shorten it until it fits, and add it once a person agrees.
  requireInput: true
  budget: {usd: 0.50}
  steps:
  - name: polish
    loop: {max: 3, until: steps.check.succeeded}
    steps:
    # A prompt step gives a task to a model. Its session keeps the conversation from pass to pass.
    - name: draft
      model: fast
      isolation: ReadOnly
      session: draft
      prompt: "Answer with one line for the changelog, and nothing else. The change: {{input}}"
      followUp: "Shorten it. {{check}}"
    # A run step is a shell script. A placeholder in it is one quoted word, and is never run.
    - name: check
      continueOnError: true
      run: |
        length=$(printf %s {{draft}} | wc -m)
        if [ "$length" -gt 72 ]; then
          echo "It has $length characters, and 72 are allowed."
          exit 1
        fi

  - name: record
    approval: {message: "Add this line to CHANGELOG.md? {{draft}}"}
    run: echo "- {{draft}}" | tee -a CHANGELOG.md
