# Valkey with Sentinel. Tested with conda-forge's build of 9.1.0 and BusyBox, not with the image below. It needs a Secret:
#   openssl rand -hex 16 | tr -d '\n' | kubectl create secret generic valkey-password --from-file=password=/dev/stdin
# Pods in the same namespace write to port 6379 of the Service NAME-rw, without TLS, and connect again after an error.
# Replication is asynchronous: a rollout, drain or scaling loses no write, but a failed leader can take its last ones with it.
# To outlive that, follow a write with `WAITAOF 1 N 1000`, where N is `CONFIG GET min-replicas-to-write` (half the members),
# and trust it only if the reply is 1 and at least N. Sentinel is not consensus: two faults at once can lose even such a write.
# After a full stop the last leader leads again. If its disk is gone, choose another with `CONFIG SET replica-priority 100`.
apiVersion: fleetwright.dev/v1alpha1
kind: Fleet
metadata:
  name: valkey
spec:
  profile: Persistent
  replicated: true
  replicas: 3
  disks: [{name: data, mountPath: /data, size: 10Gi}]
  ports: [{name: client, port: 6379}, {name: sentinel, port: 26379, peer: true}]
  services: [{name: rw, role: leader}]
  isolation: {clients: [{podSelector: {}}]}
  placement: {mode: Strict}
  peers: {separator: " "}
  hooks:
    env: &env [{name: VALKEYCLI_AUTH, valueFrom: {secretKeyRef: {name: valkey-password, key: password}}}]
    prelude: |
      db() { valkey-cli -e -t 1 -h "$@"; }; ask() { db $1 -p 26379 sentinel $2 $FLEET_NAME $3; }
      leads() { ask ${1:-$FLEET_HOST} get-primary-addr-by-name | grep -qxF $FLEET_HOST; }
      rank() { ! db $1 config get replica-priority | grep -qx $2 || db $1 config set replica-priority $3; }
      knows() { db $1 -p 26379 info sentinel | grep -qw "slaves=$(($2 - 1)),sentinels=$2"; }
      resize() { half=$(($# / 2)); set -- $(for h; do ! db $h ping >&2 || echo $h; done); [ $# -gt $half ]; for h; do
        db $h config set min-replicas-to-write $half; ask $h set "quorum $((half + 1))"
        knows $h $# || ask $h reset; until knows $h $#; do sleep 1; done; done; }
      fail() { printf '%s\n' "$*" >&2; exit 1; }; acl_on() { h=$1; shift; db $h acl "$@" && db $h acl save; } # For credentials.
      acl() { acl_on $FLEET_HOST "$@"; ok=true # Users are not replicated. The leader names any member that has only just joined.
        for h in $FLEET_PEERS $(db $FLEET_HOST role | grep -F $FLEET_PEER_DOMAIN); do acl_on $h "$@" || ok=false; done; $ok; }
    status: | # A server leads only if a Sentinel names it. If its own one hangs, another is asked.
      info=$(db $FLEET_HOST info replication); at=${info#*master_repl_offset:}; at=position=${at%%[!0-9]*}
      case $info in *role:master*) ;; *link_status:up*) echo role=follower $at; exit;; *) echo role=follower; exit;; esac
      for h in $FLEET_HOST ${FLEET_PEERS#$FLEET_HOST}; do view=$(timeout 1 valkey-cli -e -h $h -p 26379 sentinel primary $FLEET_NAME) && break; done
      leads $h; echo role=leader $at term=$(echo "$view" | sed -n '/^config-epoch$/{n;p;}')
    switchover: | # Sentinel picks the replica with the lowest priority above 0.
      for h in $FLEET_PEERS; do rank $h 1 100; done; trap 'rank $FLEET_HOST 1 100' EXIT; rank $FLEET_HOST 100 1
      for try in $(seq 45); do sleep 1; ! leads || exit 0
        ask $FLEET_HOST replicas | grep -xA1 slave-priority | grep -qx 1 && ask $FLEET_HOST failover coordinated || :; done; false
    promote: resize $FLEET_PEERS
    leave: | # A member keeps its place on a new disk. One that goes is silenced first, or the Sentinels would find it again.
      [ $FLEET_REASON = ScaleIn ] || exit 0; ! leads || exit 1; ask $FLEET_HOST remove || :
      db $FLEET_HOST config set replica-priority 0 primaryauth '' && db $FLEET_HOST client kill type primary || :
      resize ${FLEET_PEERS%% $FLEET_HOST*}
    dump: db $FLEET_HOST --rdb "$FLEET_BACKUP_DIR/dump.rdb"
    load: | # The server reads only its append-only file, which may begin with a dump.
      cd "$FLEET_BACKUP_DIR"; valkey-check-rdb dump.rdb >report || { cat report; exit 1; }; mv dump.rdb /data/appendonly.aof
    verify: |
      keys=$(sed -n 's/.* \([0-9]*\) keys read$/\1/p' "$FLEET_BACKUP_DIR/report"); db $FLEET_HOST dbsize
      db $FLEET_HOST info persistence | grep -w "rdb_last_load_keys_loaded:${keys:?}"
    grant: |
      set -f; rules=; [ "$FLEET_USER" != default ] || fail "The user default is Valkey's own. Use another name."
      for scope in $FLEET_SCOPES; do
        case $scope in read|write) rules="$rules +@$scope";; *) fail "$scope is no scope. Use read or write.";; esac
      done
      acl setuser "$FLEET_USER" reset on ">$FLEET_PASSWORD" ">${FLEET_OLD_PASSWORD:-$FLEET_PASSWORD}" \
        allkeys $rules +@connection +@transaction -@dangerous +info
      VALKEYCLI_AUTH=$FLEET_PASSWORD; db $FLEET_HOST --user "$FLEET_USER" ping
    revoke: '[ "$FLEET_USER" = default ] || acl deluser "$FLEET_USER"'
  template:
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 999, fsGroup: 999, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: valkey
          image: valkey/valkey:9.1.0-alpine
          env: *env
          readinessProbe: {exec: {command: [sh, -c, "valkey-cli config get replica-priority | grep -q '^[1-9]'"]}, periodSeconds: 5, timeoutSeconds: 5}
          resources: {requests: {cpu: 100m, memory: 256Mi}, limits: {memory: 1Gi}}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          command: [sh, -c]
          args:
            - |
              trap exit TERM; : "${VALKEYCLI_AUTH:?}"; cd /data || exit; umask 077; set -- $FLEET_PEERS; half=$(($# / 2)) name=$FLEET_NAME
              pass=\"$(printf %s "$VALKEYCLI_AUTH" | od -An -vtx1 | tr -d '\n' | sed 's/ /\\x/g')\"
              named() { for h; do valkey-cli -t 1 -h $h -p 26379 sentinel get-primary-addr-by-name $name; done | grep "^$name-"; }
              touch sentinel.conf; lead=$(awk '$2 == "monitor" {print $4}' sentinel.conf); [ $FLEET_STATE = existing ] || lead=${lead:-$1}
              until [ "$lead" ]; do sleep 1; lead=$(named "$@" | head -n 1); done
              printf '%s %s\n' requirepass "$pass" primaryauth "$pass" | tee server.conf >next.conf || exit
              printf 'sentinel %s\n' "monitor $name $lead 6379 $((half + 1))" "auth-pass $name $pass" "parallel-syncs $name 9" \
                "down-after-milliseconds $name 5000" "failover-timeout $name 10000" "announce-ip $FLEET_HOST" \
                "resolve-hostnames yes" "announce-hostnames yes" >>next.conf || exit
              grep -E '^sentinel (myid|known-|[a-z]*-epoch)' sentinel.conf | sort -u >>next.conf && sync next.conf && mv next.conf sentinel.conf || exit
              touch users.acl; { echo "user default on #$(printf %s "$VALKEYCLI_AUTH" | sha256sum | cut -c-64) ~* &* +@all" &&
                sed '/^user default /d' users.acl; } >next.acl && sync next.acl && mv next.acl users.acl || exit
              { valkey-server sentinel.conf --sentinel; kill 0; } &
              # A server starts as a replica that cannot be elected. It leads only if most Sentinels go on naming it, and it has the data.
              { until valkey-cli -e -p 26379 sentinel debug info-period 1000 min-link-reconnect-period 3000; do sleep 0.2; done
                until valkey-cli info | tr -d '\r\n' | grep -Eq 'aof_rewrite_in_progress:0aof_rewrite_scheduled:0.*(role:master|link_status:up)'; do
                  sleep 1; lead=$(named 127.0.0.1) && [ $(named "$@" | grep -cxF $lead) -gt $half ] || continue
                  if [ $lead != $FLEET_HOST ]; then valkey-cli replicaof $lead 6379
                  elif [ $FLEET_STATE = new -a ! -e whole ] || [ -e whole -a $((waited += 1)) -gt $((half ? 15 : 0)) ]; then valkey-cli replicaof no one; fi
                done # Users are not replicated, so a replica copies the leader's before it is Ready.
                until valkey-cli role | grep -qx master || { valkey-cli -e -t 1 -h "$(named 127.0.0.1)" acl list >next.acl &&
                  grep -q '^user default ' next.acl && sync next.acl && mv next.acl users.acl && valkey-cli -e acl load; }; do sleep 1; done
                touch whole; sync .; valkey-cli config set replica-priority 100 # A former self that was cut off can pass for a peer.
                while sleep 5; do valkey-cli -p 26379 sentinel sentinels $name | grep -qxF $FLEET_HOST && valkey-cli -p 26379 sentinel reset $name; done; } &
              exec valkey-server server.conf --replicaof 127.0.0.1 0 --replica-priority 0 --replica-announce-ip $FLEET_HOST --save '' --aclfile users.acl \
                --appendonly yes --appendfsync always --min-replicas-to-write $half --repl-diskless-sync-delay 0 --maxmemory 512mb
