{{- if (.Values.ui).enabled }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: baton-ui
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "baton.labels" . | nindent 4 }}
---
# The server uses these rights only for a person who has them too. It cannot impersonate, and the
# policy baton-ui limits what it writes to runs.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: baton-ui
  labels:
    {{- include "baton.labels" . | nindent 4 }}
rules:
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  - apiGroups: [baton.dev]
    resources: [workflowruns]
    verbs: [get, list, watch, create, patch]
  - apiGroups: [baton.dev]
    resources: [decisions]
    verbs: [get, list, watch, create]
  - apiGroups: [baton.dev]
    resources: [workflows]
    verbs: [get, list]
  - apiGroups: [baton.dev]
    resources: [runrecords]
    verbs: [get]
  - apiGroups: [baton.dev]
    resources: [costreports, spendquotas]
    verbs: [list]
  - apiGroups: [archive.baton.dev]
    resources: [archivedruns]
    verbs: [get, list]
  - apiGroups: [archive.baton.dev]
    resources: [archivedruns/records]
    verbs: [get]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: baton-ui
  labels:
    {{- include "baton.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: baton-ui}
subjects:
  - {kind: ServiceAccount, name: baton-ui, namespace: {{ quote .Release.Namespace }}}
---
# The server writes the sessions. The chart makes the Secret, since a right to create one cannot be limited to a name.
apiVersion: v1
kind: Secret
metadata:
  name: baton-ui-sessions
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "baton.labels" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: baton-ui
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "baton.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [baton-ui-sessions]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: baton-ui
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "baton.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: baton-ui}
subjects:
  - {kind: ServiceAccount, name: baton-ui, namespace: {{ quote .Release.Namespace }}}
{{- end }}
