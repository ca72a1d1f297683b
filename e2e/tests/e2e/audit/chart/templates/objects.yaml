{{- define "origin" }}
  # Flux adds these to each object as it renders a chart.
  labels:
    helm.toolkit.fluxcd.io/name: {{ .Release.Name }}
    helm.toolkit.fluxcd.io/namespace: {{ .Release.Namespace }}
{{- end }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
  {{- include "origin" . }}
stringData: {password: hunter2}
{{- range $name, $policy := .Values.claims }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ $.Release.Name }}-{{ $name }}
  {{- include "origin" $ }}
  {{- with $policy }}
  annotations: {helm.sh/resource-policy: {{ quote . }}}
  {{- end }}
spec:
  storageClassName: ""
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Gi}}
{{- end }}
