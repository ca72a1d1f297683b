# NATS with JetStream: three members, each with a disk of its own.
#
# Pods in the same namespace connect to nats://nats:4222. This example has no authentication or TLS;
# add both before you admit other clients.
apiVersion: fleetwright.dev/v1alpha1
kind: Fleet
metadata:
  name: nats
spec:
  profile: Persistent
  # A stream has one replica unless its client asks for more, so a disk may hold the only copy. Once
  # every stream has three, write true, and the operator replaces a dead member's disk by itself.
  replicated: false
  # --routes below names these three members. Scaling does not change that list.
  replicas: 3
  disks:
    - {name: data, mountPath: /data, size: 10Gi}
  ports:
    - {name: client, port: 4222}
    - {name: cluster, port: 6222, peer: true}
  isolation:
    clients:
      - podSelector: {}
  # Never two members on one node.
  placement: {mode: Strict}
  # Ready can be seconds old. The gate asks the other members again just before one is stopped.
  gate: {port: 8222, path: /healthz, field: status, equals: ok}
  template:
    spec:
      terminationGracePeriodSeconds: 60
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        fsGroup: 1000
      containers:
        - name: nats
          image: nats:2.11-alpine
          args:
            - --name=$(FLEET_MEMBER)
            - --jetstream
            - --store_dir=/data
            - --http_port=8222
            - --cluster_name=$(FLEET_NAME)
            - --cluster=nats://0.0.0.0:6222
            - --cluster_advertise=$(FLEET_MEMBER).$(FLEET_PEER_DOMAIN):6222
            - --routes=nats://$(FLEET_NAME)-0.$(FLEET_PEER_DOMAIN):6222,nats://$(FLEET_NAME)-1.$(FLEET_PEER_DOMAIN):6222,nats://$(FLEET_NAME)-2.$(FLEET_PEER_DOMAIN):6222
          # This fails until the member's streams have caught up. It also fails when other members
          # are down, so it must not be a liveness probe.
          readinessProbe:
            httpGet: {path: /healthz, port: 8222}
            periodSeconds: 5
            timeoutSeconds: 3
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
