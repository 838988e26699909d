{{- with include "baton.uiPrefix" . }}
# RBAC cannot limit a right to some fields. This leaves the pages only what their buttons do to runs.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: baton-ui
  labels:
    {{- include "baton.labels" $ | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [baton.dev]
        apiVersions: ["*"]
        resources: [workflowruns]
        operations: [CREATE, UPDATE]
  matchConditions:
    - name: by-pages
      expression: request.userInfo.username == 'system:serviceaccount:{{ $.Release.Namespace }}:baton-ui'
  variables:
    # With dyn, the fields of an object can be gone through like the keys of a map.
    - name: run
      expression: dyn(object)
    - name: before
      expression: dyn(oldObject)
    # A successor inherits the event, pod and workspace, which choose the images and Secrets of its steps.
    - name: fieldsOfNewRun
      expression: >-
        has(object.spec.resumeFrom)
          ? ['startedBy', 'resumeFrom', 'budget', 'ttlAfterFinished']
          : ['startedBy', 'workflowRef', 'input', 'inputs']
  validations:
    - expression: oldObject != null || object.spec.?startedBy.orValue('').startsWith('{{ . }}')
      message: the pages start runs only in names that start with "{{ . }}"
      reason: Forbidden
    - expression: >-
        oldObject != null || (variables.run.spec.all(field, field in variables.fieldsOfNewRun) &&
          object.metadata.?annotations.orValue({}).all(key, key == 'baton.dev/workflow' || !key.startsWith('baton.dev/')))
      message: the pages only start a stored Workflow with its inputs, or resume a run
      reason: Forbidden
    - expression: >-
        oldObject == null || (
          [variables.run.spec, variables.before.spec].all(spec, spec.all(field,
            field in ['suspend', 'cancel'] || variables.run.spec[?field] == variables.before.spec[?field])) &&
          ['labels', 'annotations', 'finalizers', 'ownerReferences'].all(field,
            variables.run.metadata[?field] == variables.before.metadata[?field]))
      message: the pages change a run only to suspend it, to let it go on, or to cancel it
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: baton-ui
  labels:
    {{- include "baton.labels" $ | nindent 4 }}
spec:
  policyName: baton-ui
  validationActions: [Deny]
{{- end }}
