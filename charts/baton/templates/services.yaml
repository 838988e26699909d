# This Service has no selector: the leader points it at itself.
apiVersion: v1
kind: Service
metadata:
  name: baton
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "baton.labels" . | nindent 4 }}
    app.kubernetes.io/component: broker
spec:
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
