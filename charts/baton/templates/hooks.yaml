{{- with (.Values.hooks).ingress }}
{{- if .enabled }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: baton-hooks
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
  {{- if .tlsSecret }}
  tls:
    - {hosts: [{{ quote .host }}], secretName: {{ quote .tlsSecret }}}
  {{- end }}
  rules:
    - host: {{ required "hooks.ingress.enabled needs hooks.ingress.host" .host | quote }}
      http:
        paths:
          - path: /hooks/
            pathType: Prefix
            backend:
              service: {name: baton-hooks, port: {name: hooks}}
{{- end }}
{{- end }}
{{- with (.Values.hooks).httpRoute }}
{{- if .enabled }}
{{- if not .parentRefs }}
{{- fail "hooks.httpRoute.enabled needs hooks.httpRoute.parentRefs" }}
{{- end }}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: baton-hooks
  namespace: {{ $.Release.Namespace }}
  labels:
    {{- include "baton.labels" $ | nindent 4 }}
spec:
  parentRefs:
    {{- toYaml .parentRefs | nindent 4 }}
  {{- with .hostnames }}
  hostnames:
    {{- toYaml . | nindent 4 }}
  {{- end }}
  rules:
    - matches:
        - path: {type: PathPrefix, value: /hooks/}
      backendRefs:
        - {name: baton-hooks, port: 8080}
{{- end }}
{{- end }}
