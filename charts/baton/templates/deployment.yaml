{{- $proxy := include "baton.proxyEnv" . | fromYaml -}}
{{- $podLabels := deepCopy .Values.podLabels }}
{{- if hasKey .Values.serviceAccountAnnotations "azure.workload.identity/client-id" }}
{{- /* AKS gives its token only to a Pod that asks. */}}
{{- $_ := set $podLabels "azure.workload.identity/use" "true" }}
{{- end }}
{{- $podAnnotations := deepCopy .Values.podAnnotations }}
{{- with .Values.serviceAccountAnnotations }}
{{- /* A Pod gets its cloud identity as it is created, so another identity needs another Pod. */}}
{{- $_ := set $podAnnotations "checksum/service-account" (toJson . | sha256sum) }}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: baton
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "baton.labels" . | nindent 4 }}
spec:
  {{- if kindIs "invalid" .Values.replicas }}
  replicas: {{ empty (include "baton.needsStandby" .) | ternary 1 2 }}
  {{- else }}
  replicas: {{ .Values.replicas }}
  {{- end }}
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      {{- include "baton.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "baton.selectorLabels" . | fromYaml) (include "baton.labels" . | fromYaml) $podLabels | toYaml | nindent 8 }}
      {{- with $podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: baton
      enableServiceLinks: false
      # A leader that is told to stop lets model calls finish, for up to 15 minutes.
      terminationGracePeriodSeconds: 990
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      containers:
        - name: manager
          image: {{ include "baton.image" (list . "manager") | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - --namespace=$(POD_NAMESPACE)
            - --pod-ip=$(POD_IP)
            - --leader-elect
            - --service=baton
            - --broker-port=8443
            - --metrics-bind-address=:8080
            - --health-probe-bind-address=:8081
            - --hook-bind-address=:8082
            - --zap-log-level={{ .Values.logLevel }}
            - --agent-image=$(AGENT_IMAGE)
            - --agent-image-pull-policy={{ .Values.image.pullPolicy }}
            - --default-budget-usd={{ .Values.defaultBudget.usd }}
            - --default-budget-tokens={{ int64 .Values.defaultBudget.tokens }}
            - --default-ttl={{ .Values.runs.ttl }}
            - --record-cap-namespace={{ .Values.records.maxPerNamespace }}
            - --record-cap-total={{ .Values.records.maxTotal }}
            {{- if .Values.runs.link }}
            - {{ print "--run-link=" .Values.runs.link | quote }}
            {{- else if (.Values.ui).enabled }}
            - {{ print "--run-link=" (include "baton.uiURL" .) "/#/runs/{namespace}/{name}" | quote }}
            {{- end }}
            {{- with .Values.archive.url }}
            - {{ print "--archive-url=" . | include "baton.literal" }}
            - --archive-retention={{ $.Values.archive.retention }}
            {{- with $.Values.archive.deletionWait }}
            - --archive-deletion-wait={{ . }}
            {{- end }}
            {{- end }}
            {{- range .Values.notify.allowedHosts }}
            - {{ print "--notify-host=" . | quote }}
            {{- end }}
            - --require-quota={{ .Values.requireQuota }}
            - --workspace-size={{ .Values.workspace.size }}
            {{- with .Values.workspace.storageClassName }}
            - --workspace-storage-class={{ . }}
            {{- end }}
            - --max-spares={{ int64 .Values.spares.max }}
            - --spare-idle={{ .Values.spares.idle }}
            - --spare-max-cpu={{ .Values.spares.maxCPU }}
            - --spare-max-memory={{ .Values.spares.maxMemory }}
            - --pod-start-grace={{ .Values.steps.startGrace }}
            - {{ toJson (.Values.steps.requests | default dict) | print "--step-requests=" | quote }}
            {{- with .Values.steps.podDefaults }}
            - {{ toJson . | print "--pod-defaults=" | include "baton.literal" }}
            {{- end }}
            {{- range $name, $value := merge (dict) .Values.steps.env $proxy }}
            - {{ print "--step-env=" $name "=" $value | include "baton.literal" }}
            {{- end }}
            {{- if .Values.caBundle.configMap }}
            - --ca-bundle=/etc/baton/ca/bundle.pem
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
            - name: POD_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
            - name: AGENT_IMAGE
              value: {{ include "baton.image" (list . "agent") | quote }}
            {{- with include "baton.ownProxyEnv" . | trim }}
            {{- nindent 12 . }}
            {{- end }}
            {{- if (.Values.tracing).endpoint }}
            - name: OTEL_EXPORTER_OTLP_ENDPOINT
              value: {{ include "baton.literal" .Values.tracing.endpoint }}
            - name: OTEL_EXPORTER_OTLP_PROTOCOL
              value: {{ .Values.tracing.protocol | default "http/protobuf" }}
            - name: OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT
              value: {{ .Values.tracing.prompts | default false | quote }}
            {{- with .Values.tracing.headersSecret }}
            - name: OTEL_EXPORTER_OTLP_HEADERS
              valueFrom:
                secretKeyRef: {name: {{ quote . }}, key: headers}
            {{- end }}
            {{- end }}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- with .Values.archive.credentialsSecret }}
          envFrom:
            - secretRef: {name: {{ quote . }}}
          {{- end }}
          ports:
            - {name: broker, containerPort: 8443, protocol: TCP}
            {{- if .Values.archive.url }}
            - {name: archive, containerPort: 8444, protocol: TCP}
            {{- end }}
            - {name: metrics, containerPort: 8080, protocol: TCP}
            - {name: health, containerPort: 8081, protocol: TCP}
            - {name: hooks, containerPort: 8082, protocol: TCP}
          startupProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 1
            failureThreshold: 120
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 2
            timeoutSeconds: 5
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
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
      {{- range $field := list "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- with get $.Values $field }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      topologySpreadConstraints:
        {{- with .Values.topologySpreadConstraints }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          # The Pods that an upgrade is about to remove must not count.
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "baton.selectorLabels" . | nindent 14 }}
        {{- end }}
