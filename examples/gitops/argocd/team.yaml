# The team's objects. Until the chart has brought the CRDs the sync fails, and is tried again.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: payments, namespace: argocd}
spec:
  project: default
  source:
    repoURL: https://git.example/platform.git
    targetRevision: main
    path: team
  destination: {server: "https://kubernetes.default.svc", namespace: payments}
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    retry:
      limit: 10
      backoff: {duration: 15s, factor: 2, maxDuration: 3m}
