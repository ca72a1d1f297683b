# The fields that this release added. The earlier releases' folders hold the others.
apiVersion: fleetwright.dev/v1alpha1
kind: Fleet
metadata: {name: queue, namespace: shop}
spec:
  profile: Persistent
  replicated: true
  replicas: 3
  template: {spec: {containers: [{name: queue, image: "queue:1"}]}}
  disks:
    - {name: data, mountPath: /data, size: 10Gi, containers: [queue]}
  keepVolumesFor: 336h
  healing: {forceDelete: Never}
  maintenance: {restartToken: "1"}
status:
  operatorNamespace: fleetwright-system
  members:
    - name: queue-2
      state: Down
      delayFrom: "2026-01-05T14:20:00Z"
      delayPausedAt: "2026-01-05T14:25:00Z"
