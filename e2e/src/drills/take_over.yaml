# A Helm template: NATS as it ran before Fleetwright, with all that an uninstall would take along.
apiVersion: v1
kind: ServiceAccount
metadata: {name: nats}
---
apiVersion: v1
kind: Secret
metadata: {name: nats}
stringData: {CLUSTER: ledger}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: nats}
data:
  nats.conf: |
    server_name: $POD
    http_port: 8222
    jetstream {store_dir: /data}
    cluster {
      name: $CLUSTER
      port: 6222
      advertise: $ADVERTISE
      routes: [
        {{- range until 3 }}
        "nats://nats-{{ . }}.nats-headless.{{ $.Release.Namespace }}.svc:6222"
        {{- end }}
      ]
    }
---
apiVersion: v1
kind: Service
metadata: {name: nats}
spec:
  selector: {app: nats}
  ports: [{name: client, port: 4222, targetPort: client}]
---
apiVersion: v1
kind: Service
metadata: {name: nats-headless}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app: nats}
  ports: [{name: client, port: 4222}, {name: cluster, port: 6222}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: nats-quorum}
spec:
  minAvailable: 2
  selector: {matchLabels: {app: nats}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: nats}
spec:
  replicas: 3
  serviceName: nats-headless
  podManagementPolicy: Parallel
  selector: {matchLabels: {app: nats}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  template:
    metadata:
      labels: {app: nats}
    spec:
      serviceAccountName: nats
      terminationGracePeriodSeconds: 3
      volumes: [{name: config, configMap: {name: nats}}]
      containers:
        - name: nats
          image: {{ .Values.image }}
          args: [--config=/config/nats.conf]
          envFrom: [{secretRef: {name: nats}}]
          env:
            - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: ADVERTISE, value: "$(POD).nats-headless.{{ .Release.Namespace }}.svc:6222"}
          ports: [{name: client, containerPort: 4222}]
          volumeMounts: [{name: data, mountPath: /data}, {name: config, mountPath: /config}]
          readinessProbe:
            httpGet: {path: /healthz, port: 8222}
            periodSeconds: 1
            timeoutSeconds: 3
