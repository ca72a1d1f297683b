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
    - {name: data, mountPath: /data, size: 10Gi}
  maintenance: {restartToken: "1"}
  ports: [{name: client, port: 4222}]
  gate: {port: 8443, scheme: HTTPS, path: /state}
  rollout: {pauseAfter: 1, restartOn: {configMaps: [queue-config]}}
  services:
    - name: web
      route: {gateway: {name: edge, namespace: infra, sectionName: web}, kind: HTTPRoute, hostnames: [queue.example.com]}
      dns: {names: [queue.example.com], ttl: 60}
  capacity:
    mode: Automatic
    load: {port: 8443, scheme: HTTPS, path: /state, field: load}
    maxLoad: 0.8
    minLoad: 0.3
    spread: OneMember
    minReplicas: 3
    maxReplicas: 9
    stableFor: 5m
  hooks: {dump: queuectl dump, load: queuectl load, verify: queuectl check}
  backup:
    schedule: "0 2 * * *"
    timeZone: Europe/Paris
    repository: s3:https://s3.example.com/backups/queue
    credentialsSecret: queue-backup
    scratch: {size: 20Gi, storageClassName: fast}
    keep: {last: 3, daily: 7, weekly: 4, monthly: 6}
    maxAge: 26h
    timeout: 6h
  restore: {repository: "s3:https://s3.example.com/backups/old", credentialsSecret: old-backup, snapshot: latest, ifNone: Fail}
