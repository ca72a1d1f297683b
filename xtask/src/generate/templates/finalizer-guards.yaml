{{- /* Takes a guard. A JSON string or list is a CEL literal too, so its texts stay texts. */}}
{{- define "fleetwright.guard" -}}
failurePolicy: Fail
matchConstraints:
  resourceRules:
    - apiGroups: [{{ toJson .group }}]
      apiVersions: ["*"]
      # Some built-in kinds take metadata from a write to their status.
      resources: {{ list .resource (print .resource "/status") | toJson }}
      operations: [UPDATE]
  {{- with .namespaces }}
  namespaceSelector:
    matchExpressions:
      - {key: kubernetes.io/metadata.name, operator: In, values: {{ toJson . }}}
  {{- end }}
matchConditions:
  - name: by-the-writer
    expression: {{ toJson .writer | print "request.userInfo.username == " | toJson }}
variables:
  - name: own
    expression: {{ .ownFinalizers | default list | toJson | toJson }}
  - name: kept
    expression: "has(object.metadata.finalizers) ? object.metadata.finalizers : []"
  - name: dropped
    expression: >-
      (has(oldObject.metadata.finalizers) ? oldObject.metadata.finalizers : [])
      .filter(it, !(it in variables.kept) && !(it in variables.own))
{{- end }}

{{- $values := include "fleetwright.values" . | fromJson }}
{{- $mutating := "" }}
{{- range list "v1beta1" "v1" }}
{{- if printf "admissionregistration.k8s.io/%s/MutatingAdmissionPolicy" . | $.Capabilities.APIVersions.Has }}
{{- $mutating = print "admissionregistration.k8s.io/" . }}
{{- end }}
{{- end }}
{{- range $guard := uniq $values.finalizerGuards }}
{{- $name := toJson $guard | sha256sum | trunc 8 | printf "fleetwright-finalizers-%s-%s-%s" $.Release.Namespace $guard.resource }}
{{- if $mutating }}
---
apiVersion: {{ $mutating }}
kind: MutatingAdmissionPolicy
metadata:
  name: {{ toJson $name }}
  labels: {{- include "fleetwright.labels" $ | nindent 4 }}
spec:
  {{- include "fleetwright.guard" $guard | nindent 2 }}
  reinvocationPolicy: IfNeeded
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          size(variables.dropped) == 0 ? [] :
          [JSONPatch{op: "add", path: "/metadata/finalizers", value: variables.kept + variables.dropped}]
---
apiVersion: {{ $mutating }}
kind: MutatingAdmissionPolicyBinding
metadata:
  name: {{ toJson $name }}
  labels: {{- include "fleetwright.labels" $ | nindent 4 }}
spec:
  policyName: {{ toJson $name }}
{{- end }}
---
# This judges the write after any mutation, so it refuses only what nothing has restored.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ toJson $name }}
  labels: {{- include "fleetwright.labels" $ | nindent 4 }}
spec:
  {{- include "fleetwright.guard" $guard | nindent 2 }}
  validations:
    - expression: size(variables.dropped) == 0
      reason: Forbidden
      messageExpression: >-
        "this write would drop the finalizer " + string(variables.dropped[0]) + ", which is not the
        writer's own. Keep metadata.finalizers as it was read, or send a patch"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ toJson $name }}
  labels: {{- include "fleetwright.labels" $ | nindent 4 }}
spec:
  policyName: {{ toJson $name }}
  validationActions: [Deny]
{{- end }}
