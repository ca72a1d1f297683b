{{- /* Written by `cargo xtask gen-crds` from the Rust types. Do not edit. */ -}}
{{- $values := include "fleetwright.values" . | fromJson }}
{{- if $values.applications.enabled }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ print "fleetwright-definitions-" $.Release.Namespace | toJson }}
  labels: {{- include "fleetwright.labels" $ | nindent 4 }}
rules:
- apiGroups:
  - fleetwright.dev
  resources:
  - applicationdefinitions
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - fleetwright.dev
  resources:
  - applicationdefinitions/status
  verbs:
  - patch
- apiGroups:
  - apiextensions.k8s.io
  resources:
  - customresourcedefinitions
  verbs:
  - get
  - list
  - watch
  - create
  - patch
- apiGroups:
  - apps.fleetwright.dev
  resources:
  - "*"
  verbs:
  - list
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ print "fleetwright-definitions-" $.Release.Namespace | toJson }}
  labels: {{- include "fleetwright.labels" $ | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ print "fleetwright-definitions-" $.Release.Namespace | toJson }}
subjects:
- kind: ServiceAccount
  name: fleetwright
  namespace: {{ toJson $.Release.Namespace }}
{{- if not $values.rbac.createFleetRoles }}
{{- else if $values.fleetNamespaces }}
{{- range $namespace := uniq $values.fleetNamespaces }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ print "fleetwright-applications-" $.Release.Namespace | toJson }}
  namespace: {{ toJson $namespace }}
  labels: {{- include "fleetwright.labels" $ | nindent 4 }}
rules:
- apiGroups:
  - helm.toolkit.fluxcd.io
  resources:
  - helmreleases
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - apps.fleetwright.dev
  resources:
  - "*"
  verbs:
  - get
  - list
  - watch
  - patch
- apiGroups:
  - apps.fleetwright.dev
  resources:
  - "*/status"
  verbs:
  - patch
- apiGroups:
  - apps.fleetwright.dev
  resources:
  - "*/finalizers"
  verbs:
  - update
- apiGroups:
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ print "fleetwright-applications-" $.Release.Namespace | toJson }}
  namespace: {{ toJson $namespace }}
  labels: {{- include "fleetwright.labels" $ | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ print "fleetwright-applications-" $.Release.Namespace | toJson }}
subjects:
- kind: ServiceAccount
  name: fleetwright
  namespace: {{ toJson $.Release.Namespace }}
{{- end }}
{{- else }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ print "fleetwright-applications-" $.Release.Namespace | toJson }}
  labels: {{- include "fleetwright.labels" $ | nindent 4 }}
rules:
- apiGroups:
  - helm.toolkit.fluxcd.io
  resources:
  - helmreleases
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - apps.fleetwright.dev
  resources:
  - "*"
  verbs:
  - get
  - list
  - watch
  - patch
- apiGroups:
  - apps.fleetwright.dev
  resources:
  - "*/status"
  verbs:
  - patch
- apiGroups:
  - apps.fleetwright.dev
  resources:
  - "*/finalizers"
  verbs:
  - update
- apiGroups:
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ print "fleetwright-applications-" $.Release.Namespace | toJson }}
  labels: {{- include "fleetwright.labels" $ | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ print "fleetwright-applications-" $.Release.Namespace | toJson }}
subjects:
- kind: ServiceAccount
  name: fleetwright
  namespace: {{ toJson $.Release.Namespace }}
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
    - expression: object.spec.group == "apps.fleetwright.dev"
      reason: Forbidden
      message: the operator may write only the CRDs of apps.fleetwright.dev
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
      - apiGroups: [apps.fleetwright.dev]
        apiVersions: ["*"]
        resources: ["*"]
        operations: [DELETE]
  matchConditions:
    - name: in-the-foreground
      expression: has(request.options.propagationPolicy) && request.options.propagationPolicy == "Foreground"
  validations:
    - expression: '!has(oldObject.metadata.finalizers) || !("fleetwright.dev/suspended-release" in oldObject.metadata.finalizers)'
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
