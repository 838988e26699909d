# A provider from the built-in catalogue needs only its key, from a Secret in the operator's namespace.
apiVersion: baton.dev/v1alpha1
kind: ModelProvider
metadata:
  name: anthropic
spec:
  apiKey:
    secretRef: {name: anthropic, key: key}
