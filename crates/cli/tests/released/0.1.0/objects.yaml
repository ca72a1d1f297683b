apiVersion: fleetwright.dev/v1alpha1
kind: Fleet
metadata: {name: queue, namespace: shop}
spec:
  profile: Persistent
  replicated: true
  replicas: 3
  template:
    metadata: {labels: {app: queue}}
    spec:
      containers:
        - {name: queue, image: "queue:1", resources: {requests: {cpu: 0.5, memory: 1Gi}}}
  ports:
    - {name: client, port: 4222, appProtocol: nats}
    - {name: cluster, port: 6222, peer: true}
  disks:
    - {name: data, mountPath: /data, size: 10Gi, storageClassName: fast, accessMode: ReadWriteOnce}
  placement: {zones: [a, b, c], mode: Strict}
  isolation: {clients: [{podSelector: {matchLabels: {app: web}}}]}
  rollout: {strategy: OneAtATime, minReady: 30s, progressDeadline: 10m}
  gate: {port: 8081, path: /state, field: restoring, equals: 0, proceedAfter: 30m}
  healing: {mode: Auto, replacementDelay: 10m}
  maintenance:
    paused: false
    restartToken: "1"
    windows: [{days: [Sat], start: "02:00", duration: 4h, timeZone: Europe/Paris}]
  deletionPolicy: Retain
  adopt: true
  selector: {matchLabels: {app: queue}}
  peerServiceName: queue-headless
status:
  observedGeneration: 4
  replicas: 3
  readyReplicas: 2
  updatedReplicas: 1
  selector: fleetwright.dev/fleet=queue
  deletionPolicy: Retain
  gateClosedSince: "2026-01-05T14:20:00Z"
  conditions:
    - {type: Ready, status: "False", reason: Replacing, message: "", observedGeneration: 4, lastTransitionTime: "2026-01-05T14:20:00Z"}
  rollout: {revision: queue-7d4b9c6f58, alreadyDown: [2]}
  members:
    - name: queue-2
      node: node-c
      revision: queue-7d4b9c6f58
      updated: true
      state: Replacing
      since: "2026-01-05T14:20:00Z"
      reason: Replacing
      message: Waiting for queue-2 to be Ready on a new disk.
      actAt: "2026-01-05T14:30:00Z"
      replaceAt: "2026-01-05T14:30:00Z"
      lastReadyOn: [claim-uid]
  replacements:
    - ordinal: 2
      cause: Down
      startedAt: "2026-01-05T14:30:00Z"
      podUid: pod-uid
      committed: true
      disks: [{claim: data-queue-2, uid: claim-uid, volume: pvc-1}]
---
apiVersion: fleetwright.dev/v1alpha1
kind: Fleet
metadata: {name: cells, namespace: shop}
spec:
  profile: Bucket
  layout: Ordered
  replicas: 2
  template: {spec: {containers: [{name: cells, image: "cells:1"}]}}
  bucket: {url: "s3://cells/shop", endpoint: "https://s3.example.com", region: eu-1, credentialsSecret: cells}
  rollout: {strategy: FullStop}
  healing: {mode: Observe}
---
apiVersion: fleetwright.dev/v1alpha1
kind: BucketReservation
metadata: {name: cells}
spec: {endpoint: s3.example.com, bucket: cells, prefix: shop, fleet: {namespace: shop, name: cells}}
---
apiVersion: fleetwright.dev/v1alpha1
kind: Migration
metadata: {name: service-to-cluster}
spec:
  from: {apiVersion: books.example.com/v1alpha1, kind: BookService}
  to: {apiVersion: books.example.com/v1alpha1, kind: Cluster}
  mode: Migrate
  namespaces: [shop]
  selector: {matchLabels: {tier: test}}
  fields:
    - move: {from: spec.endpoint, to: spec.endpoints, asList: true}
    - set: {path: spec.clusterID, value: {any: [value]}, ifAbsent: true}
    - toSecret: {from: spec.token, to: spec.tokenFrom}
    - drop: {path: spec.qualification}
  holdControllers: [{namespace: books-system, name: books-operator}]
  holdTimeout: 15m
  ignoreGroups: [metrics.k8s.io]
  serviceAccountName: books-migration
status:
  observedGeneration: 1
  sources: 2
  targets: 1
  migrated: 1
  childrenMoved: 8
  childrenLeft: 8
  problemCount: 1
  problems: [{warning: false, reason: Conflict, object: shop/main, message: They differ.}]
  conditions:
    - {type: Stalled, status: "True", reason: Conflict, message: "", observedGeneration: 1, lastTransitionTime: "2026-01-05T14:20:00Z"}
---
apiVersion: fleetwright.dev/v1alpha1
kind: ApplicationDefinition
metadata: {name: postgres}
spec:
  names: {kind: Postgres, plural: postgreses, shortNames: [pg]}
  schema: {type: object, properties: {backup: {oneOf: [{type: boolean}, {type: object}]}}}
  release:
    prefix: postgres-
    chartRef: {kind: OCIRepository, name: postgres, namespace: charts}
    labels: {sharding.fluxcd.io/key: tenants}
    interval: 10m
    serviceAccountName: tenant
status:
  observedGeneration: 1
  freeForm: [{path: spec.backup, reason: it depends on oneOf}]
  conditions:
    - {type: Ready, status: "True", reason: Served, message: "", observedGeneration: 1, lastTransitionTime: "2026-01-05T14:20:00Z"}
