# celld with `bucket` durability: a write is acknowledged once it is in the bucket, so members
# need no disks.
#
# First deploy an application to the bucket, and create the Secret celld-bucket with the keys
# AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. Then put in your own image, bucket and region.
#
# Tests check that this Fleet is admitted and rendered. They do not run celld.
apiVersion: fleetwright.dev/v1alpha1
kind: Fleet
metadata:
  name: edge-cells
spec:
  profile: Bucket
  # Ordered gives members stable names and allows a gate, as in celld-disks.yaml.
  layout: Deployment
  replicas: 3
  bucket:
    url: s3://example-cells/edge
    endpoint: https://s3.example.com
    region: eu-west-3
    credentialsSecret: celld-bucket
  ports:
    - {name: http, port: 8080}
    - {name: peer, port: 8081, peer: true}
  # Port 8081 has a shutdown route that asks for no credentials.
  isolation:
    clients:
      - namespaceSelector: {}
  rollout:
    # Some releases of celld cannot run beside the one before. OneAtATime avoids the downtime, for a
    # change that keeps the minor version.
    strategy: FullStop
    # With OneAtATime and no gate, this is what lets members restore cells between restarts.
    minReady: 30s
  template:
    spec:
      # Shutdown takes up to 40 seconds.
      terminationGracePeriodSeconds: 60
      containers:
        - name: celld
          image: registry.example.com/celld:0.6.0
          env:
            # A Deployment's Pods have no DNS names of their own.
            - name: POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
            - {name: CELLD_DURABILITY, value: bucket}
            - {name: CELLD_BUCKET, value: $(FLEET_BUCKET_URL)}
            - {name: S3_ENDPOINT, value: $(FLEET_BUCKET_ENDPOINT)}
            - {name: AWS_REGION, value: $(FLEET_BUCKET_REGION)}
            - {name: CELLD_NODE, value: $(FLEET_MEMBER)}
            - {name: CELLD_ADDR, value: "0.0.0.0:8080"}
            - {name: CELLD_INTERNAL_ADDR, value: "0.0.0.0:8081"}
            - {name: CELLD_ADVERTISE, value: "$(POD_IP):8081"}
            - {name: CELLD_WATCH, value: /var/lib/celld}
          # This can fail because of other members, so it must not be a liveness probe.
          readinessProbe:
            httpGet: {path: /.well-known/celld/health, port: 8080}
          resources:
            requests: {cpu: 0.5, memory: 1Gi}
          volumeMounts:
            - {name: cache, mountPath: /var/lib/celld}
      volumes:
        - name: cache
          emptyDir: {sizeLimit: 10Gi}
