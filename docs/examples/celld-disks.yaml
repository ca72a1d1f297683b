# celld with `fleet` durability: a write is acknowledged once peers have it on their disks, and
# reaches the bucket later.
#
# First deploy an application to the bucket, and create the Secret celld-bucket with the keys
# AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. Then put in your own image, bucket and region.
#
# Tests check that this Fleet is admitted and rendered. They do not run celld.
apiVersion: fleetwright.dev/v1alpha1
kind: Fleet
metadata:
  name: cells
spec:
  profile: Persistent
  # For a short time a disk can hold the only copy of a peer's latest writes, so the decision to
  # replace one stays with you.
  replicated: false
  replicas: 3
  bucket:
    url: s3://example-cells/production
    endpoint: https://s3.example.com
    region: eu-west-3
    credentialsSecret: celld-bucket
  disks:
    - {name: data, mountPath: /var/lib/celld, size: 20Gi}
  ports:
    - {name: http, port: 8080}
    - {name: peer, port: 8081, peer: true}
  # Port 8081 has a shutdown route that asks for no credentials.
  isolation:
    clients:
      - namespaceSelector: {}
  # No member is stopped while another is still restoring cells.
  gate: {port: 8081, path: /state, field: restoring, equals: 0}
  rollout:
    # Some releases of celld cannot run beside the one before. OneAtATime avoids the downtime, for a
    # change that keeps the minor version.
    strategy: FullStop
  template:
    spec:
      # Shutdown takes up to 40 seconds.
      terminationGracePeriodSeconds: 60
      containers:
        - name: celld
          image: registry.example.com/celld:0.6.0
          env:
            - {name: CELLD_DURABILITY, value: fleet}
            - {name: CELLD_BUCKET, value: $(FLEET_BUCKET_URL)}
            - {name: S3_ENDPOINT, value: $(FLEET_BUCKET_ENDPOINT)}
            - {name: AWS_REGION, value: $(FLEET_BUCKET_REGION)}
            - {name: CELLD_NODE, value: $(FLEET_MEMBER)}
            - {name: CELLD_ADDR, value: "0.0.0.0:8080"}
            - {name: CELLD_INTERNAL_ADDR, value: "0.0.0.0:8081"}
            - {name: CELLD_ADVERTISE, value: "$(FLEET_MEMBER).$(FLEET_PEER_DOMAIN):8081"}
            - {name: CELLD_WATCH, value: /var/lib/celld}
          # This can fail because of other members, so it must not be a liveness probe.
          readinessProbe:
            httpGet: {path: /.well-known/celld/health, port: 8080}
          resources:
            requests: {cpu: 0.5, memory: 1Gi}
