{{- if .Values.fail }}{{ fail "the chart was told to fail" }}{{ end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
  # Flux adds these to each object as it renders a chart.
  labels:
    helm.toolkit.fluxcd.io/name: {{ .Release.Name }}
    helm.toolkit.fluxcd.io/namespace: {{ .Release.Namespace }}
data:
  values: {{ toJson .Values | quote }}
