{{- $values := include "fleetwright.values" . | fromJson }}
{{- if $values.applications.enabled }}
@DEFINITIONS_GRANT@
{{- if not $values.rbac.createFleetRoles }}
{{- else if $values.fleetNamespaces }}
{{- range $namespace := uniq $values.fleetNamespaces }}
@TENANT_GRANT@
{{- end }}
{{- else }}
@ALL_TENANTS_GRANT@
{{- end }}
{{- $name := print "fleetwright-definitions-" .Release.Namespace }}
---
# RBAC cannot limit the right to write CRDs to one API group.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ toJson $name }}
  labels: {{- include "fleetwright.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [apiextensions.k8s.io]
        apiVersions: ["*"]
        resources: [customresourcedefinitions]
        operations: [CREATE, UPDATE]
  matchConditions:
    - name: by-the-operator
      expression: request.userInfo.username == {{ printf "system:serviceaccount:%s:fleetwright" .Release.Namespace | toJson }}
  validations:
    - expression: object.spec.group == "@APPLICATION_GROUP@"
      reason: Forbidden
      message: the operator may write only the CRDs of @APPLICATION_GROUP@
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ toJson $name }}
  labels: {{- include "fleetwright.labels" . | nindent 4 }}
spec:
  policyName: {{ toJson $name }}
  validationActions: [Deny]
{{- end }}
