# A run's startedBy can be trusted because this policy checks it.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: baton-starters
  labels:
    {{- include "baton.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [baton.dev]
        apiVersions: ["*"]
        resources: [workflowruns]
        operations: [CREATE, UPDATE]
  matchConditions:
    - name: names-another-user
      # The operator speaks for people on a forge, and nobody else does.
      expression: >-
        object.spec.?startedBy.orValue('') != '' &&
        (request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:baton'
          ? !object.spec.startedBy.matches('^forge:[^:]+:.+$')
          {{- with include "baton.uiPrefix" . }}
          {{- /* The pages start runs for people who have signed in there, and never start a restored one anew. */}}
          : request.userInfo.username == 'system:serviceaccount:{{ $.Release.Namespace }}:baton-ui'
          ? oldObject != null || !object.spec.startedBy.startsWith('{{ . }}')
          {{- end }}
          : object.spec.startedBy != request.userInfo.username || object.spec.startedBy.startsWith('forge:'))
  variables:
    # A run from a backup keeps the name, which is shown as unverified. It never runs while it has this annotation.
    - name: restored
      expression: >-
        [object, oldObject].map(run, run != null && [run.metadata.?annotations[?'baton.dev/origin'].orValue('').split('/')].exists(origin,
          size(origin) == 2 && origin[0] == run.metadata.?name.orValue('') && origin[1] != run.metadata.?uid.orValue('') &&
          origin[1].matches('^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$')))
  validations:
    - expression: variables.restored[0] || (oldObject != null && !variables.restored[1])
      messageExpression: >-
        oldObject != null ? 'only the user that spec.startedBy names can start a restored run anew; delete it, and create it without that field'
        {{- with include "baton.uiPrefix" . }}
        : request.userInfo.username == 'system:serviceaccount:{{ $.Release.Namespace }}:baton-ui' ? 'the pages start runs only in names that start with "{{ . }}"'
        {{- end }}
        : object.spec.startedBy.startsWith('forge:') ? 'only the operator starts a run in a name that starts with "forge:"'
        : 'spec.startedBy must be unset, or your own name, ' + request.userInfo.username
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: baton-starters
  labels:
    {{- include "baton.labels" . | nindent 4 }}
spec:
  policyName: baton-starters
  validationActions: [Deny]
