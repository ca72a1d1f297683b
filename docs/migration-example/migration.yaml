apiVersion: fleetwright.dev/v1alpha1
kind: Migration
metadata:
  name: service-to-cluster
spec:
  from: {apiVersion: books.example.com/v1alpha1, kind: BookService}
  to: {apiVersion: books.example.com/v1alpha1, kind: Cluster}
  fields:
    - move: {from: spec.admin, to: spec.superuser}
    - set: {path: spec.clusterID, value: default, ifAbsent: true}
    - toSecret: {from: spec.token, to: spec.tokenFrom}
    - drop: {path: spec.qualification}
  serviceAccountName: books-migration
