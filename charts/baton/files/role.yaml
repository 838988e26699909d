---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: baton
rules:
- apiGroups:
  - ""
  resourceNames:
  - extension-apiserver-authentication
  resources:
  - configmaps
  verbs:
  - get
- apiGroups:
  - ""
  resources:
  - events
  verbs:
  - list
- apiGroups:
  - ""
  resources:
  - limitranges
  verbs:
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - namespaces
  - nodes
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - persistentvolumeclaims
  verbs:
  - create
  - delete
  - get
  - list
  - patch
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
- apiGroups:
  - apiregistration.k8s.io
  resourceNames:
  - v1alpha1.archive.baton.dev
  resources:
  - apiservices
  verbs:
  - get
  - patch
- apiGroups:
  - authentication.k8s.io
  resources:
  - tokenreviews
  verbs:
  - create
- apiGroups:
  - authorization.k8s.io
  resources:
  - subjectaccessreviews
  verbs:
  - create
- apiGroups:
  - baton.dev
  resources:
  - agentroles
  - forges
  - modelproviders
  - spendquotas
  - workflows
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - baton.dev
  resources:
  - costreports
  verbs:
  - create
  - get
  - list
  - update
- apiGroups:
  - baton.dev
  resources:
  - decisions
  - workflowruns
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
- apiGroups:
  - baton.dev
  resources:
  - decisions/status
  - forges/status
  - modelproviders/status
  - workflows/status
  verbs:
  - patch
- apiGroups:
  - baton.dev
  resources:
  - runrecords
  verbs:
  - create
  - delete
  - deletecollection
  - get
  - list
  - patch
- apiGroups:
  - baton.dev
  resources:
  - spendquotas/status
  - workflowruns/status
  verbs:
  - patch
  - update
- apiGroups:
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
  - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: baton
  namespace: baton-system
rules:
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - create
  - get
  - list
  - watch
- apiGroups:
  - ""
  resourceNames:
  - baton-ca
  resources:
  - secrets
  verbs:
  - update
- apiGroups:
  - ""
  resources:
  - services
  verbs:
  - get
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
  - delete
  - get
  - update
- apiGroups:
  - discovery.k8s.io
  resources:
  - endpointslices
  verbs:
  - create
  - delete
  - get
  - update
- apiGroups:
  - discovery.k8s.io
  resources:
  - endpointslices/restricted
  verbs:
  - create
