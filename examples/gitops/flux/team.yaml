# The team's objects, from the repository that Flux was bootstrapped with. Until the chart has
# brought the CRDs this fails, and is tried again.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: payments, namespace: flux-system}
spec:
  interval: 10m
  retryInterval: 30s
  sourceRef: {kind: GitRepository, name: flux-system}
  path: ./team
  prune: true
  # An invalid Workflow, or a provider without its key, then fails this Kustomization.
  wait: true
  timeout: 2m
