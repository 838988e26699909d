{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: baton
  namespace: {{ .Release.Namespace }}
  labels:
    {{- merge (dict) .Values.serviceMonitor.labels (include "baton.labels" . | fromYaml) | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: baton
      app.kubernetes.io/component: metrics
  endpoints:
    - port: metrics
      interval: {{ .Values.serviceMonitor.interval }}
      # Keeps the namespace label of a run from being replaced by the operator's.
      honorLabels: true
{{- end }}
