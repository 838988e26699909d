{{- define "baton.releaseRunsMetadata" -}}
name: baton-release-runs
labels:
  {{- include "baton.labels" . | nindent 2 }}
annotations:
  helm.sh/hook: pre-delete
  helm.sh/hook-weight: "-1"
  helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end -}}
# The Job baton-release-runs takes away the operator's rights, so it needs its own.
apiVersion: v1
kind: ServiceAccount
metadata:
  namespace: {{ .Release.Namespace }}
  {{- include "baton.releaseRunsMetadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "baton.releaseRunsMetadata" . | nindent 2 }}
rules:
  - {apiGroups: [rbac.authorization.k8s.io], resources: [clusterrolebindings], resourceNames: [baton-operator], verbs: [delete]}
  - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
  - {apiGroups: [baton.dev], resources: [workflowruns, runrecords, decisions], verbs: [list, patch]}
  # Some clusters ask for these of whoever gives an object an owner.
  - {apiGroups: [baton.dev], resources: [runrecords, decisions], verbs: [delete]}
  - {apiGroups: [baton.dev], resources: [workflowruns/finalizers], verbs: [update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "baton.releaseRunsMetadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: baton-release-runs}
subjects:
  - {kind: ServiceAccount, name: baton-release-runs, namespace: {{ .Release.Namespace | quote }}}
