{{- /* Written by `cargo xtask gen-crds` from the Rust types. Do not edit. */ -}}
{{- $values := include "fleetwright.values" . | fromJson }}
{{- if $values.claimProtection.enabled }}
{{- $name := print "fleetwright-claims-" .Release.Namespace }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ toJson $name }}
  labels: {{- include "fleetwright.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [persistentvolumeclaims], operations: [DELETE]}
    objectSelector:
      matchExpressions:
        - {key: fleetwright.dev/fleet, operator: Exists}
    {{- with $values.fleetNamespaces }}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: In, values: {{ toJson . }}}
    {{- end }}
  matchConditions:
    # Where controllers have no accounts of their own, they all act as the controller manager.
    - name: by-hand
      expression: >-
        !(request.userInfo.username in [
        {{ printf "system:serviceaccount:%s:fleetwright" .Release.Namespace | toJson }},
        "system:serviceaccount:kube-system:generic-garbage-collector",
        "system:serviceaccount:kube-system:namespace-controller",
        "system:kube-controller-manager"])
  validations:
    - expression: oldObject.metadata.?annotations["fleetwright.dev/allow-delete"].orValue("") == "true"
      reason: Forbidden
      messageExpression: >-
        oldObject.metadata.name + " is a disk of the fleet " + oldObject.metadata.labels["fleetwright.dev/fleet"] +
        ". `fleetwright replace` gives a member an empty disk safely. To delete this one all the same,
        first annotate it with fleetwright.dev/allow-delete=true"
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
