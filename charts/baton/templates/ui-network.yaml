{{- if (.Values.ui).enabled }}
{{- $host := (include "baton.uiURL" . | urlParse).hostname | lower }}
apiVersion: v1
kind: Service
metadata:
  name: baton-ui
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "baton.labels" . | nindent 4 }}
    app.kubernetes.io/component: ui
spec:
  selector:
    {{- include "baton.uiSelectorLabels" . | nindent 4 }}
  ports:
    - {name: http, port: 8080, targetPort: http, protocol: TCP}
{{- with .Values.ui.ingress }}
{{- if .enabled }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: baton-ui
  namespace: {{ $.Release.Namespace }}
  labels:
    {{- include "baton.labels" $ | nindent 4 }}
  {{- with .annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- with .className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with .tlsSecret }}
  tls:
    - {hosts: [{{ quote $host }}], secretName: {{ quote . }}}
  {{- end }}
  rules:
    - host: {{ quote $host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: baton-ui, port: {name: http}}
{{- end }}
{{- end }}
{{- with .Values.ui.httpRoute }}
{{- if .enabled }}
{{- if not .parentRefs }}
{{- fail "ui.httpRoute.enabled needs ui.httpRoute.parentRefs" }}
{{- end }}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: baton-ui
  namespace: {{ $.Release.Namespace }}
  labels:
    {{- include "baton.labels" $ | nindent 4 }}
spec:
  parentRefs:
    {{- toYaml .parentRefs | nindent 4 }}
  hostnames: [{{ quote $host }}]
  rules:
    - backendRefs:
        - {name: baton-ui, port: 8080}
{{- end }}
{{- end }}
{{- if .Values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: baton-ui
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "baton.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels:
      {{- include "baton.uiSelectorLabels" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: 8080, protocol: TCP}]
      {{- with .Values.networkPolicy.uiFrom }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
  egress:
    {{- .Values.networkPolicy.uiEgress | default (list dict) | toYaml | nindent 4 }}
{{- end }}
{{- end }}
