# Runs the status hook $1 every second for each of $2 members, and prints a line for each answer.
trap 'exit 0' TERM
set -f
# Each run gets three seconds, and a process group of its own, so that nothing outlives it.
# shellcheck disable=SC2016
once='(sleep 3; kill -s KILL 0) >/dev/null 2>&1 &
sh -ec "$1"; echo " exit=$?"; trap "" TERM; kill -s TERM 0'
ordinal=0
while [ "$ordinal" -lt "$2" ]; do
  export FLEET_MEMBER="$FLEET_NAME-$ordinal"
  export FLEET_HOST="$FLEET_MEMBER.$FLEET_PEER_DOMAIN"
  while :; do
    sleep 1 &
    # shellcheck disable=SC2046
    echo "status $FLEET_MEMBER:" $(setsid sh -c "$once" status "$1" | head -c 1000)
    wait
  done &
  ordinal=$((ordinal + 1))
done
wait
