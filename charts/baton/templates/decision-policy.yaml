# The operator trusts the user and groups of a Decision because this policy checks them.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: baton-decisions
  labels:
    {{- include "baton.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [baton.dev]
        apiVersions: ["*"]
        resources: [decisions]
        operations: [CREATE]
  variables:
    - name: byOperator
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:baton'
    {{- $prefix := include "baton.uiPrefix" . }}
    {{- if $prefix }}
    - name: byPages
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:baton-ui'
    {{- end }}
    {{- $unlessByPages := ternary "variables.byPages || " "" (ne $prefix "") }}
    - name: foreignGroups
      expression: object.spec.?groups.orValue([]).filter(group, !(group in request.userInfo.?groups.orValue([])))
  validations:
    # The operator speaks for people on a forge, and for nobody else.
    - expression: "!variables.byOperator || (object.spec.user.matches('^forge:[^:]+:.+$') && size(object.spec.?groups.orValue([])) == 0)"
      message: the operator decides only as forge:NAME:LOGIN, and with no groups
      reason: Forbidden
    - expression: variables.byOperator || !([object.spec.user] + object.spec.?groups.orValue([])).exists(name, name.startsWith('forge:'))
      message: only the operator decides in a name that starts with "forge:"
      reason: Forbidden
    {{- with $prefix }}
    # The pages speak for people who have signed in there, and for nobody else.
    - expression: "!variables.byPages || ([object.spec.user] + object.spec.?groups.orValue([])).all(name, name.startsWith('{{ . }}'))"
      message: the pages decide only with a name and groups that start with "{{ . }}"
      reason: Forbidden
    {{- end }}
    - expression: {{ $unlessByPages }}variables.byOperator || object.spec.user == request.userInfo.username
      messageExpression: "'spec.user must be your own name, ' + request.userInfo.username"
      reason: Forbidden
    - expression: {{ $unlessByPages }}size(variables.foreignGroups) == 0
      messageExpression: "'spec.groups must be your own groups, and you are not in ' + string(variables.foreignGroups[0])"
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: baton-decisions
  labels:
    {{- include "baton.labels" . | nindent 4 }}
spec:
  policyName: baton-decisions
  validationActions: [Deny]
