apiVersion: baton.dev/v1alpha1
kind: Workflow
metadata: {name: review}
spec:
  description: Five reviews, which cost more than a team's quota for one day.
  steps:
  - name: review
    model: dear:model
    forEach: {items: '["api", "auth", "billing", "search", "ui"]', concurrency: 1}
    prompt: Review the {{item}} module.
