{{- /* Written by `cargo xtask gen-crds` from the Rust types. Do not edit. */ -}}
{{- /*
Helm 4 applies a chart's crds/ over any that exist, so an install creates the absent ones as hooks,
which no upgrade, rollback or uninstall touches. Without a cluster to ask, as under Argo CD, none is
rendered and the Job in crd-upgrade.yaml creates them.
*/}}
{{- if and .Release.IsInstall (lookup "v1" "Namespace" "" "kube-system") }}
{{- range $path, $_ := .Files.Glob "files/crds/*.yaml" }}
{{- if not (base $path | trimSuffix ".yaml" | lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "") }}
---
{{ $.Files.Get $path }}
{{- end }}
{{- end }}
{{- end }}
