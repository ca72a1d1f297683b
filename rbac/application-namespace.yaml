# Written by `cargo xtask gen-crds` from the Rust types. Do not edit.
#
# What the operator needs in a namespace that holds Applications:
#   kubectl apply -n NAMESPACE -f rbac/application-namespace.yaml
# The last line names the operator's own namespace. Change it if yours is another.
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: fleetwright-applications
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
  name: fleetwright-applications
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: fleetwright-applications
subjects:
- kind: ServiceAccount
  name: fleetwright
  namespace: fleetwright-system
