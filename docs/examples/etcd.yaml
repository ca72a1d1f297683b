# etcd: three members, each with a disk of its own. It needs the Secret etcd-password, with the key `password`.
# Pods in the same namespace connect to port 2379 of the Service NAME-rw as `root`, without TLS.
# The image is the last of etcd 3.4 that has a shell. For a later release, copy etcd and etcdctl
# into a Debian or Alpine image. Tested with Debian's etcd 3.4.23 and busybox, not this image.
apiVersion: fleetwright.dev/v1alpha1
kind: Fleet
metadata:
  name: etcd
spec:
  profile: Persistent
  replicated: true
  replicas: 3
  disks: [{name: data, mountPath: /data, size: 10Gi}]
  ports: [{name: client, port: 2379}, {name: peer, port: 2380, peer: true}]
  services: [{name: rw, role: leader}]
  isolation: {clients: [{podSelector: {}}]}
  placement: {mode: Strict}
  peers: {format: "{member}=http://{host}:2380", separator: ","}
  hooks:
    timeout: 2m
    env: &env [{name: ROOT_PASSWORD, valueFrom: {secretKeyRef: {name: etcd-password, key: password}}}]
    # etcd refuses a change for a few seconds after the last one, so each is tried until it is made.
    # A member can also go on refusing after a peer's restart, so each try may go to another.
    # The read before the list proves that the list is current.
    prelude: |
      ctl() { etcdctl --user "root:$ROOT_PASSWORD" --endpoints "$FLEET_LEADER_HOST:2379" "$@"; }
      own() { etcdctl --user "root:$ROOT_PASSWORD" --endpoints "$FLEET_HOST:2379" "$@"; }
      member() { etcdctl --user "root:$ROOT_PASSWORD" --endpoints "$FLEET_NAME:2379" member "$@"; }
      look_up() {
        ctl get / >/dev/null && list=$(ctl member list) || exit 1
        entry=$(echo "$list" | grep -F "//$FLEET_HOST:2380,") || true
        id=${entry%%,*}
      }
      fail() { printf '%s\n' "$*" >&2; exit 1; } # For credentials.
      has() { found=$(ctl "$1" get -- "$2" 2>&1) || case $found in *'name not found'*) return 1 ;; *) fail "$found" ;; esac; }
    status: |
      answer=$(etcdctl --endpoints "$FLEET_HOST:2379" --command-timeout 2s endpoint status)
      IFS=', '; set -- $answer
      case "$6 $7 $answer" in
        *'no leader'*) exit 1 ;;
        'true false '*) role=leader ;;
        'false false '*) role=follower ;;
        'false true '*) role=joining ;;
      esac
      echo "role=$role term=$8 position=$9"
    switchover: look_up; ctl move-leader "$id"
    join: until look_up; [ "$id" ] || member add "$FLEET_MEMBER" --learner --peer-urls "http://$FLEET_HOST:2380"; do sleep 1; done
    promote: until look_up; [ "${entry##* }" = false ] || ctl member promote "$id"; do sleep 1; done
    leave: until look_up; [ -z "$id" ] || member remove "$id"; do sleep 1; done
    dump: | # The read waits until this member has every write. Only root's old password can give root a new one.
      cd "$FLEET_BACKUP_DIR"; printf %s "$ROOT_PASSWORD" >password
      own get /; own snapshot save snapshot.db
    load: |
      cd "$FLEET_BACKUP_DIR"; [ -s password ]
      etcdctl snapshot restore snapshot.db --data-dir /data/etcd --name "$FLEET_MEMBER" \
        --initial-cluster "$FLEET_PEERS" --initial-advertise-peer-urls "http://$FLEET_HOST:2380"
      [ "$(cat password)" = "$ROOT_PASSWORD" ] || cp password /data/old-password
    verify: own user get root; own endpoint hashkv --command-timeout 5m
    grant: | # A role of its own marks a user as made here, so that no other is taken over or revoked.
      set -f; user=$FLEET_USER role=fleetwright-$FLEET_USER read= write=
      logs_in() { etcdctl --user "$user" --password "$FLEET_PASSWORD" --endpoints "$FLEET_HOST:2379" user get -- "$user"; }
      for scope in $FLEET_SCOPES; do
        case $scope in read) read=read ;; write) write=write ;; *) fail "$scope is no scope. Use read or write." ;; esac
      done
      has role "$role" || { ! has user "$user" || fail "The user $user was not made here. Use another name."; ctl role add "$role"; }
      has user "$user" || ctl user add --new-user-password "$FLEET_PASSWORD" -- "$user"
      logs_in 2>/dev/null || printf '%s\n' "$FLEET_PASSWORD" "$FLEET_PASSWORD" | ctl user passwd -- "$user"
      if [ "$read$write" ]; then ctl role grant-permission "$role" "$read$write" --prefix ''
      else ctl role revoke-permission "$role" --prefix '' 2>&1 | grep -E 'is revoked|not granted'; fi
      ctl user grant-role -- "$user" "$role"; logs_in
    revoke: |
      has role "fleetwright-$FLEET_USER" || exit 0
      ! has user "$FLEET_USER" || ctl user delete -- "$FLEET_USER"; ctl role delete "fleetwright-$FLEET_USER"
  template:
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: etcd
          image: quay.io/coreos/etcd:v3.4.22
          env: *env
          command: [sh, -ec]
          # On an empty disk, a member waits until it is listed as one that has never run. Under its
          # old ID it would vote without the writes that it has acknowledged.
          args:
            - |
              trap exit TERM
              until [ "$FLEET_STATE" = new ] || [ -d /data/etcd/member/wal ] ||
                etcdctl --endpoints "$FLEET_NAME-rw:2379" member list | grep -F "//$FLEET_HOST:2380, ,"
              do sleep 1; done
              exec etcd --name "$FLEET_MEMBER" --data-dir /data/etcd --logger zap --pre-vote \
                --listen-client-urls http://0.0.0.0:2379 --advertise-client-urls "http://$FLEET_HOST:2379" \
                --listen-peer-urls http://0.0.0.0:2380 --initial-advertise-peer-urls "http://$FLEET_HOST:2380" \
                --initial-cluster "$FLEET_PEERS" --initial-cluster-state "$FLEET_STATE" \
                --auto-compaction-retention 1h
          startupProbe: # A new fleet turns on authentication before any member is Ready. A restored one sets root's password.
            exec: {command: [sh, -c, 'if [ -e /data/old-password ]; then
              etcdctl --user "root:$ROOT_PASSWORD" get / && rm /data/old-password && exit;
              printf "%s\n" "$ROOT_PASSWORD" "$ROOT_PASSWORD" | etcdctl --user "root:$(cat /data/old-password)" user passwd root; exit 1; fi;
              [ "$FLEET_STATE" != new ] || etcdctl get / 2>&1 | grep -q "user name is empty" ||
              { etcdctl user add root --new-user-password="${ROOT_PASSWORD:?}"; etcdctl auth enable; exit 1; }']}
            periodSeconds: 1
            timeoutSeconds: 20
            failureThreshold: 300
          readinessProbe: {httpGet: {path: "/health?exclude=NOSPACE", port: 2379}, periodSeconds: 5, timeoutSeconds: 3}
          resources: {requests: {cpu: 100m, memory: 256Mi}, limits: {memory: 2Gi}}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
