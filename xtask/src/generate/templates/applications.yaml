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
{{- $name := print "fleetwright-suspended-" .Release.Namespace }}
---
# A foreground deletion removes the HelmRelease at once, whatever finalizers its Application has.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ toJson $name }}
  labels: {{- include "fleetwright.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [@APPLICATION_GROUP@]
        apiVersions: ["*"]
        resources: ["*"]
        operations: [DELETE]
  matchConditions:
    - name: in-the-foreground
      expression: has(request.options.propagationPolicy) && request.options.propagationPolicy == "Foreground"
  validations:
    - expression: '!has(oldObject.metadata.finalizers) || !("@SUSPENDED_RELEASE@" in oldObject.metadata.finalizers)'
      reason: Forbidden
      message: >-
        its HelmRelease is suspended, so Flux would leave the workload running. Run `flux resume helmrelease` first,
        or delete with --cascade=orphan to keep the release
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
