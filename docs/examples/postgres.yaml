# PostgreSQL with Patroni. Tested with Debian's PostgreSQL 15 and Patroni 3.0.2, not with the image below.
# Pods in the same namespace connect to port 5432 of the Service NAME-rw as `postgres`, without TLS. It needs the
# Secret postgres-password, with the keys `password` for that user and `patroni` for replication and Patroni's API.
# A commit waits for every follower that is running, and for at least one unless the fleet has only one member.
apiVersion: fleetwright.dev/v1alpha1
kind: Fleet
metadata:
  name: postgres
spec:
  profile: Persistent
  replicated: true
  replicas: 3
  disks: [{name: data, mountPath: /data, size: 10Gi}]
  ports: [{name: client, port: 5432}, {name: patroni, port: 8008, peer: true}]
  services: [{name: rw, role: leader}]
  isolation: {clients: [{podSelector: {}}]}
  placement: {mode: Strict}
  peers: {separator: " "}
  hooks:
    env: [{name: PGPASSWORD, valueFrom: &patroni {secretKeyRef: {name: postgres-password, key: patroni}}},
      {name: POSTGRES_PASSWORD, valueFrom: {secretKeyRef: {name: postgres-password, key: password}}}] # For credentials.
    prelude: |
      bin=/usr/lib/postgresql/15/bin
      send() { curl -fsS -u "patroni:$PGPASSWORD" -X $1 "$FLEET_LEADER_HOST:8008/$2" -d "{$3}"; }
      sync_mode() { send PATCH config "\"synchronous_mode\": $1, \"synchronous_mode_strict\": $2"; }
      # For credentials. The server must not log a statement, which can hold a password.
      sql() { PGPASSWORD=$POSTGRES_PASSWORD PGOPTIONS='-c log_statement=none -c log_min_error_statement=panic' \
        psql -qAt -h "$FLEET_HOST" -U postgres -v ON_ERROR_STOP=1 -v user="$FLEET_USER" "$@"; }
      mark() { echo "SELECT shobj_description(oid, 'pg_authid') = 'fleetwright' IS TRUE FROM pg_roles WHERE rolname = :'user'" | sql; }
    status: | # Only a synchronous follower can be elected, so no other gives a position.
      state=$(curl -fsS "$FLEET_HOST:8008/health"); number() { rest=${state#*\"$1\": }; echo "${rest%%[!0-9]*}"; }
      case $state in
        *'"location"'*) echo role=leader term=$(number timeline) position=$(number location) ;;
        *) echo role=follower $(curl -fso /dev/null "$FLEET_HOST:8008/sync" && echo position=$(number replayed_location)) ;;
      esac
    switchover: | # Naming the successor costs two seconds, and at the end of a rollout any follower will do.
      send POST switchover "\"leader\": \"$FLEET_LEADER\"$([ $FLEET_REASON = Rollout ] || echo ", \"candidate\": \"$FLEET_MEMBER\"")"
    promote: sync_mode true true
    leave: | # The last member commits alone. If it already waits for a dead follower, only leaving the mode ends that.
      set -- $FLEET_PEERS; [ "$FLEET_REASON $#" = "ScaleIn 2" ] || exit 0; trap '[ $? = 0 ] || sync_mode true true' EXIT
      awaited() { psql -At "host=$FLEET_LEADER_HOST user=patroni replication=1" -c 'SHOW synchronous_standby_names'; }
      sync_mode true false; while names=$(awaited) || exit; [ "$names" = '*' ]; do sync_mode false false; sleep 1; done
      sync_mode true false
    dump: | # With a slot, a leader could take the dump for a synchronous follower.
      $bin/pg_basebackup -h "$FLEET_HOST" -U patroni -D "$FLEET_BACKUP_DIR/pg" --checkpoint fast --no-slot --no-sync
    load: | # Only the first member gets the data, and the others copy it. Each runs `start`, which forbids an empty database.
      cd "$FLEET_BACKUP_DIR/pg"; mkdir /data/restored; cat >/data/restored/start <<'END'
      method=restore restore='chmod 700 /data/restored/pg && mv -T /data/restored/pg /data/pg'
      [ "$FLEET_STATE $FLEET_MEMBER" != "new $FLEET_NAME-0" ] || [ ! -d /data/pg.failed ] ||
        mv -T /data/pg.failed /data/restored/pg # Patroni puts the data there when a first start fails.
      [ "$FLEET_REASON" != Verify ] || { sh -c "$restore"; exec /usr/lib/postgresql/15/bin/postgres -D /data/pg; }
      END
      [ "$FLEET_MEMBER" = "$FLEET_NAME-0" ] || exit 0
      $bin/pg_verifybackup .; rm -f backup_manifest standby.signal patroni.dynamic.json; cd ..; mv pg /data/restored
    verify: psql -h "$FLEET_HOST" -U patroni -d postgres -Atc 'SELECT pg_is_in_recovery()' | grep -x f
    grant: | # A comment marks a role as made here, so that no other is taken over or revoked.
      set -f; roles= create=; fail() { printf '%s\n' "$*" >&2; exit 1; }
      for scope in $FLEET_SCOPES; do
        case $scope in read|write) roles="$roles GRANT pg_${scope}_all_data TO :\"user\";" ;; *) fail "$scope is no scope. Use read or write." ;; esac
      done
      marked=$(mark); [ "$marked" != f ] || fail "The role $FLEET_USER was not made here. Use another name."
      [ "$marked" ] || create="CREATE ROLE :\"user\"; COMMENT ON ROLE :\"user\" IS 'fleetwright';"
      printf '%s\n' '\getenv password FLEET_PASSWORD' "BEGIN; $create ALTER ROLE :\"user\" LOGIN PASSWORD :'password';" \
        "REVOKE pg_read_all_data, pg_write_all_data FROM :\"user\"; $roles COMMIT;" | sql
      PGPASSWORD=$FLEET_PASSWORD psql -h "$FLEET_HOST" -U "$FLEET_USER" -d postgres -c 'SELECT current_user'
    revoke: | # The role stays, since it cannot be dropped without all that it owns.
      marked=$(mark); [ "$marked" = t ] || exit 0
      echo "ALTER ROLE :\"user\" NOLOGIN PASSWORD NULL; REVOKE pg_read_all_data, pg_write_all_data FROM :\"user\";
        SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = :'user';" | sql
  template:
    metadata: {labels: {cluster-name: postgres-patroni}}
    spec:
      serviceAccountName: postgres-patroni
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, runAsUser: 101, fsGroup: 103, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: postgres
          image: ghcr.io/zalando/spilo-15:3.0-p1
          env:
            - {name: PATRONI_SUPERUSER_PASSWORD, valueFrom: {secretKeyRef: {name: postgres-password, key: password}}}
            - {name: PATRONI_REPLICATION_PASSWORD, valueFrom: *patroni}
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
          readinessProbe: {httpGet: {path: /read-only-sync, port: 8008}, periodSeconds: 5, timeoutSeconds: 3}
          # Patroni 3.0 goes on waiting for a follower that stops while it is being made synchronous.
          lifecycle: {preStop: {exec: {command: [curl, -fsS, --retry, "3", "127.0.0.1:8008/read-only-sync"]}}}
          resources: {requests: {cpu: 100m, memory: 512Mi}, limits: {memory: 2Gi}}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          command: [sh, -ec]
          args: # A copy that was cut short is made again. Only a new fleet may make an empty database. A member on an
            # empty disk first sees that Patroni has a list of who may be elected, since without one any member may be.
            - |
              [ -e /data/pg/global/pg_control ] || [ -e /data/pg/postmaster.opts ] || rm -rf /data/pg
              mkdir -p /data/pg; chmod 700 /data/pg; method=initdb; [ ! -e /data/restored/start ] || . /data/restored/start
              cd /var/run/secrets/kubernetes.io/serviceaccount
              scope=$FLEET_NAME-patroni; set -- $FLEET_PEERS; cat >/dev/shm/patroni.yaml <<END
              kubernetes: {namespace: "$(cat namespace)", labels: {}}
              restapi: {listen: "0.0.0.0:8008", connect_address: "$POD_IP:8008"}
              postgresql: {listen: "0.0.0.0:5432", connect_address: "$POD_IP:5432", data_dir: /data/pg,
                bin_dir: /usr/lib/postgresql/15/bin, pgpass: /dev/shm/pgpass, basebackup: {checkpoint: fast},
                pg_hba: [host all all all scram-sha-256, host replication patroni all scram-sha-256], use_pg_rewind: true,
                parameters: {unix_socket_directories: '', wal_sender_timeout: 10s, wal_retrieve_retry_interval: 500ms}}
              bootstrap: {method: $method, restore: {command: "sh -c '$restore'"},
                initdb: [data-checksums, locale: C.UTF-8], dcs: {ttl: 20, loop_wait: 2, retry_timeout: 9,
                synchronous_mode: true, synchronous_mode_strict: $(($# > 1)), synchronous_node_count: 9, failsafe_mode: true,
                maximum_lag_on_failover: $((1 << 40)), postgresql: {use_slots: false, parameters: {wal_keep_size: 1GB}}}}
              END
              [ "$FLEET_STATE" = new ] && [ $method = initdb -o -d /data/restored/pg ] || sed -i '/^bootstrap/,$d' /dev/shm/patroni.yaml
              url=https://kubernetes.default.svc/api/v1/namespaces/$(cat namespace)/configmaps/$scope-sync?fieldManager=start
              [ -e /data/pg/PG_VERSION ] || curl -sSi -X PATCH "$url" --cacert ca.crt --oauth2-bearer "$(cat token)" \
                -H 'Content-Type: application/apply-patch+yaml' -d "{apiVersion: v1, kind: ConfigMap, metadata: {name: $scope-sync,
                labels: {cluster-name: $scope}, annotations: {leader: none, sync_standby: none}}}" | grep -E '^HTTP.* (20.|409)'
              export PATRONI_SCOPE=$scope PATRONI_NAME=$FLEET_MEMBER PATRONI_SUPERUSER_USERNAME=postgres PATRONI_REPLICATION_USERNAME=patroni
              export PATRONI_RESTAPI_USERNAME=patroni PATRONI_RESTAPI_PASSWORD="${PATRONI_REPLICATION_PASSWORD:?}" TMPDIR=/dev/shm; cd /data
              patroni /dev/shm/patroni.yaml & trap 'kill $!' TERM; wait $! || wait $! # As process 1, Patroni reaps its own commands.
---
# Patroni records who may lead in ConfigMaps. Keep them for as long as the claims, and delete them with the claims:
#   kubectl delete configmaps -l cluster-name=postgres-patroni
apiVersion: v1
kind: ServiceAccount
metadata: {name: postgres-patroni}
---
# Patroni keeps a member's state on its Pod. A Role cannot choose Pods by label, so give the fleet its own namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: postgres-patroni}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [list, watch, patch]}
  - {apiGroups: [""], resources: [configmaps], verbs: [list, watch, create]}
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [postgres-patroni-config, postgres-patroni-failover, postgres-patroni-leader, postgres-patroni-sync]
    verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: postgres-patroni}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: postgres-patroni}
subjects: [{kind: ServiceAccount, name: postgres-patroni}]
