{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: baton
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "baton.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels:
      {{- include "baton.selectorLabels" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: 8443, protocol: TCP}]
      from:
        - namespaceSelector: {}
          podSelector:
            matchLabels: {app.kubernetes.io/name: baton-agent}
        - podSelector:
            matchLabels: {app.kubernetes.io/name: baton, app.kubernetes.io/component: test}
    {{- if .Values.archive.url }}
    # No selector can name the API server. The port asks for its certificate.
    - ports: [{port: 8444, protocol: TCP}]
    {{- end }}
    - ports: [{port: 8080, protocol: TCP}]
      {{- with .Values.networkPolicy.metricsFrom }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    - ports: [{port: 8082, protocol: TCP}]
      {{- with .Values.networkPolicy.hooksFrom }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
  egress:
    {{- .Values.networkPolicy.egress | default (list dict) | toYaml | nindent 4 }}
{{- range .Values.networkPolicy.stepNamespaces }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: baton-steps
  namespace: {{ quote . }}
  labels:
    {{- include "baton.labels" $ | nindent 4 }}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: baton-agent}
  policyTypes: [Ingress, Egress]
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    - ports: [{port: 8443, protocol: TCP}]
      to:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: {{ quote $.Release.Namespace }}}
          podSelector:
            matchLabels:
              {{- include "baton.selectorLabels" $ | nindent 14 }}
    {{- with $.Values.networkPolicy.stepEgress }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
{{- end }}
{{- else if .Values.networkPolicy.stepNamespaces }}
{{- fail "networkPolicy.stepNamespaces has no effect without networkPolicy.enabled" }}
{{- end }}
