# The leader points this Service at itself.
apiVersion: v1
kind: Service
metadata:
  name: baton
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "baton.labels" . | nindent 4 }}
    app.kubernetes.io/component: broker
spec:
  # This matches no Pod. EKS lets a NetworkPolicy's peer be reached through a Service only if the
  # Service's selector has that peer's labels.
  selector:
    {{- include "baton.selectorLabels" . | nindent 4 }}
    baton.dev/endpoints: written-by-the-leader
  ports:
    - {name: broker, port: 8443, protocol: TCP}
---
apiVersion: v1
kind: Service
metadata:
  name: baton-metrics
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "baton.labels" . | nindent 4 }}
    app.kubernetes.io/component: metrics
spec:
  selector:
    {{- include "baton.selectorLabels" . | nindent 4 }}
  ports:
    - {name: metrics, port: 8080, targetPort: metrics, protocol: TCP}
---
# Each replica takes the hooks of forges.
apiVersion: v1
kind: Service
metadata:
  name: baton-hooks
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "baton.labels" . | nindent 4 }}
    app.kubernetes.io/component: hooks
spec:
  selector:
    {{- include "baton.selectorLabels" . | nindent 4 }}
  ports:
    - {name: hooks, port: 8080, targetPort: hooks, protocol: TCP}
