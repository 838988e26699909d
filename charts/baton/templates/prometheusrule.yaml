{{- if .Values.prometheusRule.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: baton
  namespace: {{ .Release.Namespace }}
  labels:
    {{- merge (dict) .Values.prometheusRule.labels (include "baton.labels" . | fromYaml) | toYaml | nindent 4 }}
spec:
  {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
