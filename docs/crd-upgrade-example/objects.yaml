apiVersion: books.example.com/v1alpha1
kind: Cluster
metadata: {name: main}
spec:
  size: 3
  tier: gold
  admin: true
  scopes: [read, write]
  endpoint: {host: main.books.example.com, port: 5432}
  qualification: {suite: nightly, rounds: 7}
  tracing: {collector: "otel:4317"}
  profiler: {url: "http://profiler", sampleRate: 100, token: example-profiler-token}
  backup: {bucket: books, secretKey: example-backup-key}
---
apiVersion: books.example.com/v1alpha1
kind: Cluster
metadata: {name: reports}
spec:
  size: 1
  scopes: [everything]
