{{- if (.Values.ui).enabled }}
{{- $oidc := .Values.ui.oidc | default dict }}
{{- if not (and $oidc.issuer $oidc.clientID) }}
{{- fail "ui.enabled needs ui.oidc.issuer and ui.oidc.clientID: the pages are never served without a sign-in" }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: baton-ui
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "baton.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.ui.replicas }}
  selector:
    matchLabels:
      {{- include "baton.uiSelectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "baton.uiSelectorLabels" . | fromYaml) (include "baton.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: baton-ui
      enableServiceLinks: false
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      containers:
        - name: ui
          image: {{ include "baton.image" (list . "manager") | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [/baton-ui]
          args:
            - --namespace={{ .Release.Namespace }}
            - --url={{ include "baton.uiURL" . }}
            - --session-lifetime={{ .Values.ui.sessionLifetime }}
            - {{ print "--oidc-issuer=" $oidc.issuer | include "baton.literal" }}
            - {{ print "--oidc-client-id=" $oidc.clientID | include "baton.literal" }}
            - {{ print "--oidc-username-claim=" $oidc.usernameClaim | include "baton.literal" }}
            - {{ print "--oidc-groups-claim=" ($oidc.groupsClaim | default "") | include "baton.literal" }}
            - {{ print "--oidc-prefix=" (include "baton.uiPrefix" .) | quote }}
            {{- range $oidc.scopes }}
            - {{ print "--oidc-scope=" . | include "baton.literal" }}
            {{- end }}
          env:
            - name: OIDC_CLIENT_SECRET
              {{- with $oidc.existingSecret }}
              valueFrom:
                secretKeyRef: {name: {{ quote . }}, key: clientSecret}
              {{- end }}
            {{- with include "baton.ownProxyEnv" . | trim }}
            {{- nindent 12 . }}
            {{- end }}
            {{- if .Values.caBundle.configMap }}
            - {name: SSL_CERT_DIR, value: /etc/baton/ca}
            {{- end }}
          ports:
            - {name: http, containerPort: 8080, protocol: TCP}
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            {{- toYaml .Values.ui.resources | nindent 12 }}
          securityContext:
            {{- toYaml .Values.securityContext | nindent 12 }}
          {{- if .Values.caBundle.configMap }}
          volumeMounts:
            - {name: ca-bundle, mountPath: /etc/baton/ca, readOnly: true}
      volumes:
        - name: ca-bundle
          configMap:
            name: {{ .Values.caBundle.configMap | quote }}
            items:
              - {key: {{ .Values.caBundle.key | quote }}, path: bundle.pem}
          {{- end }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- range $field := list "nodeSelector" "tolerations" }}
      {{- with get $.Values $field }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
{{- end }}
