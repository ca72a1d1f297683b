{{- /* Written by `cargo xtask gen-crds` from the Rust types. Do not edit. */ -}}
{{- $values := include "fleetwright.values" . | fromJson }}
{{- if $values.crdUpgrade.enabled }}
# Argo CD runs this before its first sync too, so it rests on nothing else in the release.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: fleetwright-crd-upgrade
  namespace: {{ toJson .Release.Namespace }}
  labels: {{- include "fleetwright.labels" . | nindent 4 }}
  annotations: {{- include "fleetwright.hook" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ print "fleetwright-crds-" $.Release.Namespace | toJson }}
  labels: {{- include "fleetwright.labels" $ | nindent 4 }}
  annotations: {{- include "fleetwright.hook" $ | nindent 4 }}
rules:
- apiGroups:
  - apiextensions.k8s.io
  resourceNames:
  - applicationdefinitions.fleetwright.dev
  - bucketreservations.fleetwright.dev
  - fleets.fleetwright.dev
  - migrations.fleetwright.dev
  resources:
  - customresourcedefinitions
  verbs:
  - get
  - create
  - patch
- apiGroups:
  - fleetwright.dev
  resources:
  - applicationdefinitions
  verbs:
  - list
- apiGroups:
  - fleetwright.dev
  resources:
  - bucketreservations
  verbs:
  - list
- apiGroups:
  - fleetwright.dev
  resources:
  - fleets
  verbs:
  - list
- apiGroups:
  - fleetwright.dev
  resources:
  - migrations
  verbs:
  - list
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ print "fleetwright-crds-" $.Release.Namespace | toJson }}
  labels: {{- include "fleetwright.labels" $ | nindent 4 }}
  annotations: {{- include "fleetwright.hook" $ | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ print "fleetwright-crds-" $.Release.Namespace | toJson }}
subjects:
- kind: ServiceAccount
  name: fleetwright-crd-upgrade
  namespace: {{ toJson $.Release.Namespace }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: fleetwright-crd-upgrade
  namespace: {{ toJson .Release.Namespace }}
  labels: {{- include "fleetwright.labels" . | nindent 4 }}
  annotations:
    {{- include "fleetwright.hook" . | nindent 4 }}
    helm.sh/hook-weight: "1"
    helm.sh/hook-output-log-policy: hook-failed
spec:
  backoffLimit: 2
  activeDeadlineSeconds: 280
  template:
    metadata:
      # Without the operator's label, which NetworkPolicies and the Service select on.
      labels: {{- merge (dict "app.kubernetes.io/name" "fleetwright-crd-upgrade") $values.podLabels | toYaml | nindent 8 }}
      {{- with merge dict $values.crdUpgrade.podAnnotations $values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: fleetwright-crd-upgrade
      restartPolicy: Never
      {{- include "fleetwright.pod" $values | nindent 6 }}
      containers:
        - name: crds
          {{- include "fleetwright.container" . | nindent 10 }}
          command: [fleetwright, crds, --apply]
{{- end }}
