# Runs the status hook $1 every second for each of $2 members, and prints a line for each answer.
# When the leader stops leading, clients wait. So it then runs five times a second, until a member
# leads, and at most ten times. Both signals are ignored by every process that does not trap them.
trap 'exit 0' TERM
set -f
# Each run gets three seconds, and a process group of its own, so that nothing outlives it.
# shellcheck disable=SC2016
once='(sleep 3; kill -s KILL 0) >/dev/null 2>&1 &
sh -ec "$1"; echo " exit=$?"; trap "" TERM; kill -s TERM 0'
watch() {
  quick=0 led=
  trap 'quick=10 pause=' WINCH
  trap 'quick=0' URG
  while :; do
    [ "$quick" -le 0 ] && seconds=1 || seconds=0.2 quick=$((quick - 1))
    sleep "$seconds" &
    pause=$!
    answer=$(setsid sh -c "$once" status "$1" | head -c 1000)
    # shellcheck disable=SC2086
    echo "status $FLEET_MEMBER:" $answer
    case $answer in
      *role=leader*) led=1; [ "$quick" -le 0 ] || kill -s URG 0 ;;
      *) [ -z "$led" ] || kill -s WINCH 0; led= ;;
    esac
    [ -z "$pause" ] || wait "$pause"
  done
}
ordinal=0
while [ "$ordinal" -lt "$2" ]; do
  export FLEET_MEMBER="$FLEET_NAME-$ordinal"
  export FLEET_HOST="$FLEET_MEMBER.$FLEET_PEER_DOMAIN"
  watch "$1" &
  ordinal=$((ordinal + 1))
done
wait
