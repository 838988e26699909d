# Put your Forge and your repository into the triggers, and then: kubectl apply -f issue-to-pr.yaml
# Label an issue "baton", and answer the run's comment with "/baton approve". On the pull request,
# leave a review with line comments, or write "/fix" and what should change.
apiVersion: baton.dev/v1alpha1
kind: Workflow
metadata:
  name: issue-to-pr
spec:
  description: Take a labelled issue to a pull request, and follow up on what its reviewers ask for.
  triggers:
  - forge: git
    repository: acme/*
    event: IssueLabeled
    when: event.label == "baton" && !event.pullRequest
  - forge: git
    repository: acme/*
    event: Comment
    command: /fix
    when: event.pullRequest && !event.fork
    continueSessions: true
  # Only on the pull requests that this workflow has opened.
  - forge: git
    repository: acme/*
    event: Review
    when: '!event.fork && event.branch.startsWith("baton/") && size(event.comments) > 0'
    continueSessions: true
  budget: {usd: 3}
  defaults: {model: smart, timeout: 15m}
  steps:
  - name: fix
    role: developer
    session: fix
    prompt: |
      ${{ event.pullRequest ? "A reviewer asks for changes to the pull request" : "Resolve the issue" }} "${{ event.title }}".

      {{input}}

      ${{ event.comments.map(c, c.path + ":" + string(c.line) + ": " + c.body).join("\n") }}

      Make no commit. End with a short account of what you changed.

  # A reviewer has asked for this commit and will see it, so it needs no approval.
  - name: follow-up
    when: event.pullRequest
    steps:
    - name: update
      push:
        branch: ${{ event.branch }}
        message: "Follow up on the review\n\n{{fix}}"
    - name: reply
      comment:
        body: '${{ steps.update.output == "" ? "No file has changed." : "The branch has a new commit." }} {{fix}}'

  - name: propose
    when: "!event.pullRequest"
    steps:
    - name: publish
      approval:
        message: "{{fix}}"
      push:
        branch: baton/issue-${{ event.number }}
        message: &title '${{ event.title != "" ? event.title : input.trim().split("\n")[0] }}'
        pullRequest:
          title: *title
          body: "{{fix}}\n\nThis is for #${{ event.number }}."
    - name: tell
      comment:
        body: '${{ steps.publish.output == "" ? "No file has changed. " + steps.fix.output : "Opened " + steps.publish.output }}'

  output: "{{fix}}"
