# What becomes of each value that release 2 has no place for. Two changes need no rule: `tier` loses
# its default, so each object keeps the value it has now, and `scopes` no longer allows `everything`,
# so an object that has it is reported.
apiVersion: fleetwright.dev/v1alpha1
kind: Migration
metadata: {name: books-2}
spec:
  from: {apiVersion: books.example.com/v1alpha1, kind: Cluster}
  to: {apiVersion: books.example.com/v1, kind: Cluster}
  fields:
    - move: {from: spec.admin, to: spec.superuser}
    - move: {from: spec.endpoint, to: spec.endpoints, asList: true}
    - toSecret: {from: spec.profiler.token, to: spec.profiler.tokenFrom}
    - toSecret: {from: spec.backup.secretKey, to: spec.backup.secretKeyFrom}
    - drop: {path: spec.qualification}
    - drop: {path: spec.tracing}
    - drop: {path: spec.profiler.sampleRate}
    - drop: {path: status.qualified}
