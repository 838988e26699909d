# Takes Baton's finalizers off all runs, so that none is left that could never be deleted.
apiVersion: batch/v1
kind: Job
metadata:
  name: baton-release-runs
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "baton.labels" . | nindent 4 }}
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  activeDeadlineSeconds: 240
  template:
    metadata:
      labels:
        {{- include "baton.labels" . | nindent 8 }}
        app.kubernetes.io/component: uninstall
    spec:
      restartPolicy: Never
      serviceAccountName: baton-release-runs
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      containers:
        - name: release
          image: {{ include "baton.image" (list . "manager") | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [--release-runs, {{ print "--namespace=" .Release.Namespace | quote }}]
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            {{- toYaml .Values.securityContext | nindent 12 }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with pick .Values "nodeSelector" "tolerations" }}
      {{- toYaml . | nindent 6 }}
      {{- end }}
