{{- if .Values.dashboard.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: baton-dashboard
  namespace: {{ .Release.Namespace }}
  labels:
    {{- merge (dict) .Values.dashboard.labels (include "baton.labels" . | fromYaml) | toYaml | nindent 4 }}
data:
  baton.json: |
    {{- .Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
