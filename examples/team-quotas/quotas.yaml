# What the whole cluster may spend.
apiVersion: baton.dev/v1alpha1
kind: SpendQuota
metadata: {name: company}
spec:
  usd: 2000
  period: Month
  timeZone: Europe/Berlin
---
# Each namespace with a team label has this much to itself.
apiVersion: baton.dev/v1alpha1
kind: SpendQuota
metadata: {name: each-team}
spec:
  usd: 1
  period: Day
  timeZone: Europe/Berlin
  concurrentRuns: 2
  scope: PerNamespace
  namespaceSelector:
    matchExpressions: [{key: team, operator: Exists}]
---
# A stand-in for a real provider. Each answer costs $0.30.
apiVersion: baton.dev/v1alpha1
kind: ModelProvider
metadata: {name: dear}
spec:
  script: |
    default: {text: Looks fine., usage: {input: 100, output: 1000}}
  models:
  - {id: model, contextWindow: 200000, maxOutputTokens: 1000, price: {input: 0, output: 300}}
