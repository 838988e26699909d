apiVersion: baton.dev/v1alpha1
kind: SpendQuota
metadata:
  name: trial
spec:
  usd: 5
  period: Day
  concurrentRuns: 2
  scope: PerNamespace
  namespaceSelector:
    matchLabels: {baton.dev/plan: trial}
