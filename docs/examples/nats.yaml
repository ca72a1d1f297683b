# NATS with JetStream. Tested with BusyBox and NATS 2.15.1, and briefly with 2.12.4, but not with the image below.
# It needs the Secret nats-password, with the keys `password` and `system`, each of letters and digits only.
# Pods in the same namespace connect to the Service NAME-rw or NAME, on port 4222, as the user `app`, without TLS.
# Give each stream three replicas. The default is one: such a stream is moved off a member that leaves, but if that
# member is dead, it is not replaced until it is back or you delete the stream. JetStream cannot run on one member,
# so `leave` refuses while there are two. It also holds with more than 256 streams, which it cannot list at once.
apiVersion: fleetwright.dev/v1alpha1
kind: Fleet
metadata:
  name: nats
spec:
  profile: Persistent
  replicated: true
  replicas: 3
  disks: [{name: data, mountPath: /data, size: 10Gi}]
  ports: [{name: client, port: 4222}, {name: route, port: 6222, peer: true}, {name: monitor, port: 8222, peer: true}]
  services: [{name: rw, role: leader}]
  isolation: {clients: [{podSelector: {}}]}
  placement: {mode: Strict}
  peers: {separator: " "}
  gate: {port: 8222, path: /healthz, field: status, equals: ok}
  hooks:
    env: &env
      - {name: APP_PASSWORD, valueFrom: {secretKeyRef: {name: nats-password, key: password}}}
      - {name: SYS_PASSWORD, valueFrom: {secretKeyRef: {name: nats-password, key: system}}}
    prelude: | # `streams` lists one stream on each line, and fails unless each has a leader.
      me=\"$FLEET_MEMBER-; jsz() { timeout 2 wget -qO- http://$1:8222/jsz; }
      api() { ({ printf 'CONNECT {"user":"%s","pass":"%s"}\r\nSUB _INBOX.hook 1\r\nPUB %s _INBOX.hook %s\r\n%s\r\n' \
        $1 $2 "\$JS.API.$3" ${#4} "$4"; sleep 5; } | timeout 5 nc $FLEET_NAME-rw 4222 &) | grep -m 1 '^{'; }
      app() { api app $APP_PASSWORD "$@"; }; sys() { api sys $SYS_PASSWORD "$@"; }
      named() { echo "$list" | tail -n +2 | grep -E "$1" | cut -d '"' -f 1; }
      streams() { list=$(app STREAM.LIST | sed 's/{"config":{"name":"/\n/g')
        echo "$list" | head -n 1 | grep -q "\"total\":$(named '"leader":"' | wc -l),"; }
      await_no() { until streams && [ -z "$(named "$1")" ]; do sleep 1; done; }
      client() { cat <<'END' # For backups. It is text, because `load` gives it to the members too.
      connect() { rm -f .in .out; mkfifo .in .out; nc $1 4222 <.in >.out & exec 3>.in 4<.out; inbox=_INBOX.$RANDOM$RANDOM
        trap "kill $! 2>/dev/null || :; wait; rm .in .out" EXIT
        printf 'CONNECT {"verbose":false,"user":"%s","pass":"%s"}\r\nSUB %s 1\r\n' $2 $APP_PASSWORD $inbox >&3; }
      send() { cat >.body; printf 'PUB %s %s %s\r\n' "$1" $inbox $(wc -c <.body); cat .body; printf '\r\n'; } >&3
      receive() { while read -rt ${1:-20} kind _ _ rest <&4; do case $kind in PING*) printf 'PONG\r\n' >&3 ;; MSG)
        set -- ${rest%?}; reply=$1; size=${2:-$1}; dd bs=1M count=$size iflag=count_bytes,fullblock status=none <&4; return
        esac; done; false; }
      ask() { printf %s "$2" | send "\$JS.API.STREAM.$1"; receive $3; }
      listed() { set -- $(sed -n 's/.*"streams":\[\(.*\)]}$/\1/p' streams | tr '",' '  '); grep -q "\"total\":$#," streams && echo "$@"; }
      END
      }
    status: | # The leader is the meta group's. NATS shows no position, and itself elects only a member that is current.
      case $(jsz $FLEET_HOST) in *'"leader": '$me*) role=leader ;; *'"leader": "'*) role=follower ;; *) exit 1 ;; esac
      echo role=$role position=0
    switchover: | # The leader's streams go with it. Left to pick, NATS could give them to a member that restarts next.
      to='{"placement":{"preferred":'$(wget -qO- http://$FLEET_HOST:8222/varz | grep -om 1 $me'[0-9]*"')'}}'; streams || :
      for stream in $(named '"num_replicas":[2-5],.*"leader":"'$FLEET_LEADER-); do app STREAM.LEADER.STEPDOWN.$stream $to || :; done
      sys META.LEADER.STEPDOWN $to
    join: echo A server adds itself when it starts.
    promote: await_no $me'[0-9]*","current":false'
    leave: |
      set -- $FLEET_PEERS; [ $# -gt 2 ] || { echo JetStream needs two members.; exit 1; }
      until echo Waiting for other members to lead every stream.
        streams && sole=$(named '"num_replicas":1,.*'$me) led=$(named '"leader":'$me) && [ -z "$sole$led" ]; do sleep 1
        for stream in $sole; do sys ACCOUNT.STREAM.MOVE.APP.$stream {} || :; done
        for stream in $led; do [ "$sole" ] || app STREAM.LEADER.STEPDOWN.$stream || :; done; sole= led=; done
      peers=$(jsz $FLEET_LEADER_HOST | tr -d ' \n' | grep '"replicas"')
      for id in $(echo "$peers" | grep -Eo "\"name\":($me|\"Servernameunknown)[^}]*" | sed 's/.*"peer"://'); do
        sys SERVER.REMOVE "{\"peer_id\":$id}" | grep '"success":true'; await_no $id; done
      [ $FLEET_REASON != ScaleIn ] || await_no '"current":false'
    dump: | # Each stream's leader sends a snapshot with the stream's consumers. An empty message ends it.
      eval "$(client)"; cd "$FLEET_BACKUP_DIR"; connect $FLEET_HOST app; ask NAMES >streams; names=$(listed)
      for stream in $names; do
        ask SNAPSHOT.$stream "{\"deliver_subject\":\"$inbox.$stream\",\"chunk_size\":1048576}" >$stream.json
        grep -q '"last_seq"' $stream.json || { cat $stream.json; exit 1; }; printf 'SUB %s %s\r\n' $inbox.$stream s$stream >&3
        while receive || exit; [ $size != 0 ]; do printf 'PUB %s 0\r\n\r\n' $reply >&3; done >$stream.s2; done; rm .body
    load: | # Only a running cluster can take snapshots in, so the members run this as they start, with `app` shut out.
      eval "$(client)"; cd "$FLEET_BACKUP_DIR"; listed; mkdir /data/restore
      [ $FLEET_MEMBER != $FLEET_NAME-0 ] || mv * /data/restore; { client; cat <<'END'; } >/data/restore/run
      upload() { ask DELETE.$1 '' 3 >/dev/null && to=$(ask RESTORE.$1 "$(sed 's/"type":"[^"]*",//' $1.json)") && echo "$to" &&
        until dd bs=512k count=1 status=none | send "$(echo "$to" | grep -o '\$JS[^"]*')"; [ ! -s .body ]; do receive || return; done <$1.s2 &&
        receive 3600 | tee .answer && grep -q '"created"' .answer && [ $(last .answer) -ge $(last $1.json) ]; }
      last() { grep -o '"last_seq":[0-9]*' $1 | cut -d : -f 2; }
      sed -i 's/user: app/user: restore/' nats.conf
      [ "$FLEET_REASON" != Verify ] || for n in 3 4; do # Streams with three replicas need two more servers.
        sed "1s/-0',/-$n', port: 422$n,/; s/222\('\?,\)/22$n\1/; s|/data|&/$n|" nats.conf >$n.conf; nats-server --config $n.conf & done
      { cd restore; if [ $FLEET_MEMBER = $FLEET_NAME-0 ]
        then for stream in $(listed); do until (connect 127.0.0.1 restore; upload $stream); do sleep 1; done; done
        else until (connect ${FLEET_PEERS%% *} app; ask NAMES); do sleep 1; done; fi
        cd ..; mv restore restored; sync .; sed -i 's/user: restore/user: app/' nats.conf; kill -HUP 1; rm -r restored; } &
      END
    verify: eval "$(client)"; cd /dev/shm; connect $FLEET_HOST app; ask NAMES >streams; listed; wget -qO- http://$FLEET_HOST:8222/healthz
  template:
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: nats
          image: nats:2.12.4-alpine
          env: *env
          startupProbe: {exec: {command: [test, "!", -d, /data/restore]}, periodSeconds: 1, failureThreshold: 86400}
          readinessProbe: {httpGet: {path: /healthz, port: 8222}, periodSeconds: 5, timeoutSeconds: 3}
          lifecycle: {preStop: {exec: {command: [sh, -c, kill -USR2 1; sleep 1]}}} # Hands over the streams it leads.
          resources: {requests: {cpu: 100m, memory: 256Mi}, limits: {memory: 1Gi}}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          command: [sh, -ec]
          args:
            - | # A new disk is a new server, with a name of its own. It waits until the leader has dropped the old one.
              trap exit TERM; cd /data; umask 077; app=${APP_PASSWORD:?} sys=${SYS_PASSWORD:?} id=0
              case $app$sys in *[!0-9A-Za-z]*) echo A password may have only letters and digits.; exit 1 ;; esac
              until [ -s name ] || [ $FLEET_STATE = new ] || { id=$(date +%s)
                for host in $FLEET_PEERS; do timeout 2 wget -qO- http://$host:8222/jsz | tr -d ' \n' || :; echo; done |
                grep '"replicas"' | grep -Eqv "\"$FLEET_MEMBER-|Servernameunknown"; }; do sleep 1; done
              [ -s name ] || { echo $FLEET_MEMBER-$id >name; sync name .; }
              echo "server_name: '$(cat name)', http_port: 8222, lame_duck_grace_period: 1s, lame_duck_duration: 30s
                jetstream {store_dir: /data, sync_interval: always}, system_account: SYS, accounts {
                  APP {jetstream: on, users: [{user: app, pass: '$app'}]}, SYS {users: [{user: sys, pass: '$sys'}]}}
                cluster {name: '$FLEET_NAME', advertise: '$FLEET_HOST:6222', authorization {user: sys, pass: '$sys'}
                  port: 6222, routes: [$(printf "'nats://sys:$sys@%s:6222'\n" $FLEET_PEERS)]}" >nats.conf
              [ ! -d restore ] || . restore/run # The `load` hook leaves this.
              exec nats-server --config nats.conf
