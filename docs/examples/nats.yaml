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
    status: | # The leader is the meta group's. NATS shows no position, and itself elects only a member that is current.
      case $(jsz $FLEET_HOST) in *'"leader": '$me*) role=leader ;; *'"leader": "'*) role=follower ;; *) exit 1 ;; esac
      echo role=$role position=0
    switchover: | # NATS picks the successor at random. Any will do, unless a person has asked for this one.
      until jsz $FLEET_HOST | grep -q '"leader": '$me; do
        sys META.LEADER.STEPDOWN && [ $FLEET_REASON != Request ] && break; sleep 1; done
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
  template:
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: nats
          image: nats:2.12.4-alpine
          env: *env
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
              exec nats-server --config nats.conf
