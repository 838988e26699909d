# The key stays out of git: it is the Secret "anthropic" in the operator's namespace.
apiVersion: baton.dev/v1alpha1
kind: ModelProvider
metadata:
  name: anthropic
spec:
  apiKey:
    secretRef: {name: anthropic, key: key}
  namespaceSelector:
    matchLabels: {kubernetes.io/metadata.name: payments}
