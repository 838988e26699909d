{{- $enabled := .Values.podDisruptionBudget.enabled }}
{{- if or $enabled (and (kindIs "invalid" $enabled) (include "baton.needsStandby" .)) }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: baton
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "baton.labels" . | nindent 4 }}
spec:
  maxUnavailable: {{ .Values.podDisruptionBudget.maxUnavailable }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "baton.selectorLabels" . | nindent 6 }}
{{- end }}
