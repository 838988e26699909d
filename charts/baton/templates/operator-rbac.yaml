apiVersion: v1
kind: ServiceAccount
metadata:
  name: baton
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "baton.labels" . | nindent 4 }}
  {{- with .Values.serviceAccountAnnotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- range $kind := list "ClusterRole" "Role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: baton-operator
  {{- if eq $kind "Role" }}
  namespace: {{ $.Release.Namespace }}
  {{- end }}
  labels:
    {{- include "baton.labels" $ | nindent 4 }}
rules:
  {{- include "baton.operatorRules" (list $ $kind) | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: baton-operator
  {{- if eq $kind "Role" }}
  namespace: {{ $.Release.Namespace }}
  {{- end }}
  labels:
    {{- include "baton.labels" $ | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: baton-operator
subjects:
  - kind: ServiceAccount
    name: baton
    namespace: {{ $.Release.Namespace }}
{{- end }}
