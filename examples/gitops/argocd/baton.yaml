# Baton's chart, from your copy of its repository.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: baton, namespace: argocd}
spec:
  project: default
  source:
    repoURL: https://git.example/baton.git
    targetRevision: v0.2.0
    path: charts/baton
    helm:
      valuesObject:
        image: {registry: registry.example/baton}
  destination: {server: "https://kubernetes.default.svc", namespace: baton-system}
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    syncOptions: [CreateNamespace=true, ServerSideApply=true]
