{{- /* Written by `cargo xtask gen-crds` from the Rust types. Do not edit. */ -}}
{{- range $path, $_ := .Files.Glob "files/*.yaml" }}
---
{{ $.Files.Get $path }}
{{- end }}
