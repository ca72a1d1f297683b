{{- /* Written by `cargo xtask gen-crds` from the Rust types. Do not edit. */ -}}
{{/*
The values as JSON, with a default for each that is absent. `helm upgrade --reuse-values` replaces
this chart's values.yaml with the old release's, so no template may read .Values itself.
*/}}
{{- define "fleetwright.values" -}}
{{- $values := deepCopy .Values -}}
{{- /* Reused values without a version hold two old defaults, which look like a user's choice. */ -}}
{{- if not (hasKey $values "valuesVersion") -}}
  {{- $_ := unset $values "rolloutProtection" -}}
  {{- /* Whoever turns this newer value off has asked for small rights. */ -}}
  {{- if ne (toString $values.watchNodes) "false" }}{{ $_ := unset $values "retainReplacedVolumes" }}{{ end -}}
{{- end -}}
{{- range $path, $default := include "fleetwright.defaults" . | fromYaml -}}
  {{- $keys := splitList "." $path -}}
  {{- $parent := $values -}}
  {{- range initial $keys -}}
    {{- if not (hasKey $parent .) }}{{ $_ := set $parent . dict }}{{ end -}}
    {{- $parent = get $parent . -}}
  {{- end -}}
  {{- if not (hasKey $parent (last $keys)) }}{{ $_ := set $parent (last $keys) $default }}{{ end -}}
{{- end -}}
{{- toJson $values -}}
{{- end }}

{{- define "fleetwright.defaults" -}}
fleetNamespaces: []
memberReplacementDelay: "10m"
lostNodeDelay: "1m"
peerStabilityWindow: "5m"
forceDeleteDelay: "2m"
maxConcurrentReplacements: 5
retainReplacedVolumes: true
keepVolumesFor: "168h"
watchNodes: true
backup.image: "restic/restic:0.18.1"
credentials.enabled: false
applications.enabled: false
logFormat: "json"
extraArgs: []
valuesVersion: 2
rbac.createFleetRoles: true
rbac.aggregateToDefaultRoles: true
crdUpgrade.enabled: true
crdUpgrade.podAnnotations: {}
claimProtection.enabled: false
rolloutProtection.enabled: true
finalizerGuards: []
migration.serviceAccounts: []
metrics.port: 8080
metrics.networkPolicy.enabled: true
metrics.networkPolicy.from: [{"namespaceSelector":{"matchLabels":{"kubernetes.io/metadata.name":"monitoring"}}},{"namespaceSelector":{"matchLabels":{"metrics":"enabled"}}}]
metrics.serviceMonitor.enabled: false
metrics.serviceMonitor.interval: "30s"
metrics.serviceMonitor.labels: {}
metrics.prometheusRule.enabled: false
metrics.prometheusRule.labels: {}
metrics.dashboard.enabled: false
metrics.dashboard.labels: {"grafana_dashboard":"1"}
image.repository: "localhost/fleetwright"
image.tag: ""
image.digest: ""
image.pullPolicy: "IfNotPresent"
imagePullSecrets: []
replicaCount: 2
resources: {"requests":{"cpu":"50m","memory":"64Mi"}}
podSecurityContext: {"runAsGroup":65532,"runAsNonRoot":true,"runAsUser":65532,"seccompProfile":{"type":"RuntimeDefault"}}
podLabels: {}
podAnnotations: {}
extraEnv: []
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
{{- end }}

{{/* Takes a value's name and its text. Fails here, where the operator would fail to start. */}}
{{- define "fleetwright.delay" -}}
{{- $start := toDate "2006" "2000" -}}
{{- if eq (dateModify (last .) $start | unixEpoch) (unixEpoch $start) -}}
  {{- fail (printf "%s is %q; write a duration of 1s or more, such as 90s or 10m" (first .) (last .)) -}}
{{- end -}}
{{- last . -}}
{{- end }}

{{- define "fleetwright.selector" -}}
app.kubernetes.io/name: fleetwright
app.kubernetes.io/instance: {{ toJson .Release.Name }}
{{- end }}

{{- define "fleetwright.labels" -}}
{{ include "fleetwright.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | replace "+" "_" | toJson }}
app.kubernetes.io/managed-by: {{ toJson .Release.Service }}
{{- end }}

{{/* Takes the chart's context and a user's labels. Ours win, since selectors rest on them. */}}
{{- define "fleetwright.labelsWith" -}}
{{- merge (include "fleetwright.labels" (first .) | fromYaml) (last .) | toYaml -}}
{{- end }}

{{/* Not empty if the cluster has one of our CRDs from an older version. */}}
{{- define "fleetwright.olderCrds" -}}
{{- range $path, $_ := .Files.Glob "files/crds/*.yaml" -}}
  {{- with base $path | trimSuffix ".yaml" | lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" -}}
    {{- $theirs := dig "metadata" "annotations" "fleetwright.dev/version" "" . | regexFind "^[0-9]+[.][0-9]+[.][0-9]+(-[-.0-9A-Za-z]+)?" -}}
    {{- if lt ((semver ($theirs | default "0.0.0")).Compare (semver "0.6.5")) 0 }}older{{ end -}}
  {{- end -}}
{{- end -}}
{{- end }}

{{/* The hook's account exists only while the hook runs. */}}
{{- define "fleetwright.hook" -}}
helm.sh/hook: {{ if and .Release.IsInstall (include "fleetwright.olderCrds" .) }}pre-install,{{ end }}pre-upgrade
helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end }}

{{/* What the Pods of the operator and of the hook have in common. Takes the values. */}}
{{- define "fleetwright.pod" -}}
enableServiceLinks: false
securityContext: {{- toYaml .podSecurityContext | nindent 2 }}
{{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
{{- with get $ $field }}
{{ dict $field . | toYaml }}
{{- end }}
{{- end }}
{{- end }}

{{/* What their containers have in common. Takes the chart's context. */}}
{{- define "fleetwright.container" -}}
{{- $values := include "fleetwright.values" . | fromJson -}}
{{- with $values.image -}}
{{- $tag := .tag | default ($.Chart.AppVersion | replace "+" "_") -}}
image: {{ empty .digest | ternary (print ":" $tag) (print "@" .digest) | print .repository | toJson }}
imagePullPolicy: {{ toJson .pullPolicy }}
{{- end }}
{{- with $values.extraEnv }}
env: {{- toYaml . | nindent 2 }}
{{- end }}
resources: {{- toYaml $values.resources | nindent 2 }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
{{- end }}
