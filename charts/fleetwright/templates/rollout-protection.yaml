{{- /* Written by `cargo xtask gen-crds` from the Rust types. Do not edit. */ -}}
{{- $values := include "fleetwright.values" . | fromJson }}
{{- if $values.rolloutProtection.enabled }}
{{- $name := print "fleetwright-rollouts-" .Release.Namespace }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ toJson $name }}
  labels: {{- include "fleetwright.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [apps], apiVersions: [v1], resources: [statefulsets], operations: [UPDATE]}
    objectSelector:
      matchExpressions:
        - {key: fleetwright.dev/fleet, operator: Exists}
    {{- with $values.fleetNamespaces }}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: In, values: {{ toJson . }}}
    {{- end }}
  matchConditions:
    - name: by-hand
      expression: >-
        request.userInfo.username != {{ printf "system:serviceaccount:%s:fleetwright" .Release.Namespace | toJson }}
    - name: of-a-fleet
      expression: object.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind == "Fleet")
  validations:
    # Kubernetes would restart the members from the partition up by itself, whoever else is down.
    - expression: >-
        object.spec.template == oldObject.spec.template ||
        object.spec.updateStrategy.type == "OnDelete" ||
        object.spec.updateStrategy.?rollingUpdate.?partition.orValue(0) >= object.spec.replicas
      reason: Forbidden
      messageExpression: >-
        "the fleet " + object.metadata.name + " is in a rollout, and this change could stop a second member. " +
        "Change the Fleet, run `fleetwright restart`, or wait until the rollout ends"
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
