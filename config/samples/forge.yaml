# The Secret is in the operator's namespace. This file is not part of the kustomization, since it needs a git host of yours.
apiVersion: baton.dev/v1alpha1
kind: Forge
metadata:
  name: git
spec:
  type: Gitea
  url: https://git.example
  token:
    secretRef: {name: git, key: token}
  webhookSecret:
    secretRef: {name: git, key: hook}
  grants:
  - repositories: [acme/*]
    namespaceSelector:
      matchLabels: {team: acme}
