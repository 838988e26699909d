# Baton's chart, from your copy of its repository.
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: baton, namespace: flux-system}
spec:
  interval: 1h
  url: https://git.example/baton.git
  ref: {tag: v0.2.0}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: baton, namespace: flux-system}
spec:
  interval: 1h
  releaseName: baton
  targetNamespace: baton-system
  install: {createNamespace: true}
  timeout: 20m   # A leader that is replaced lets model calls finish, for up to 15 minutes.
  chart:
    spec:
      chart: charts/baton
      sourceRef: {kind: GitRepository, name: baton}
  values:
    image: {registry: registry.example/baton}
