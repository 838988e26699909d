apiVersion: v1
kind: Namespace
metadata:
  name: baton-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
