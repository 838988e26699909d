apiVersion: baton.dev/v1alpha1
kind: Workflow
metadata:
  name: triage
  namespace: payments
spec:
  description: Every Monday, rank the TODO comments of a repository by risk.
  schedule: {cron: "0 7 * * 1", timeZone: Europe/Berlin}
  budget: {usd: 1}
  workspace:
    git: {url: "https://git.example/payments.git", secretRef: {name: git}}
  steps:
  - name: todos
    run: grep -rInE --exclude-dir=.git 'TODO|FIXME' . | head -200
  - name: rank
    when: steps.todos.output.trim() != ""
    isolation: ReadOnly
    prompt: |
      Read the code around these comments. Name the five that are the greatest risk, and say why.

      {{todos}}
