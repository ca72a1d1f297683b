# The fields that this release added. The earlier releases' folders hold the others.
apiVersion: fleetwright.dev/v1alpha1
kind: ApplicationDefinition
metadata: {name: postgres}
spec:
  names: {kind: Postgres, plural: postgreses}
  schema: {type: object}
  release:
    prefix: postgres-
    chartRef: {kind: OCIRepository, name: postgres, namespace: charts}
    useFluxServiceAccount: true
---
apiVersion: fleetwright.dev/v1alpha1
kind: Fleet
metadata: {name: queue, namespace: shop}
spec:
  profile: Persistent
  replicated: true
  replicas: 3
  template: {spec: {containers: [{name: queue, image: "queue:1"}]}}
  disks:
    - {name: data, mountPath: /data, size: 10Gi}
  maintenance: {restartToken: "1"}
  ports: [{name: client, port: 4222}]
  peers: {format: "{member}={host}", separator: " "}
  services: [{name: rw, role: leader, ports: [client], type: LoadBalancer}]
  hooks:
    image: "queue:1"
    env: [{name: PASSWORD, valueFrom: {secretKeyRef: {name: queue, key: password}}}]
    timeout: 2m
    maxLag: 10
    prelude: set -u
    status: queuectl role
    switchover: queuectl lead
    join: queuectl add
    promote: queuectl promote
    leave: queuectl remove
