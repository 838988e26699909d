apiVersion: baton.dev/v1alpha1
kind: ModelProvider
metadata: {name: stored}
spec:
  protocol: OpenAI
  script: "default: {echo: true, usage: {input: 1000, output: 100}}"
  models: [{id: small, maxOutputTokens: 1000, price: {input: 1, output: 2}}]
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: stored-runs}}
---
apiVersion: baton.dev/v1alpha1
kind: SpendQuota
metadata: {name: stored}
spec:
  usd: 5
  period: Month
  concurrentRuns: 1
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: stored-runs}}
