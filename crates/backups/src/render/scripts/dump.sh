# Runs the dump hook $1 on one of $3 members. The status hook $2 says which, by the lag $4. It waits
# for a source for $5 seconds.
dump=$1 status=$2 members=$3 max_lag=$4 patience=$5
trap 'exit 143' TERM
# As in the observer, an answer may take three seconds.
# shellcheck disable=SC2016
once='(sleep 3; kill -s KILL 0) >/dev/null 2>&1 &
sh -ec "$1"; echo " exit=$?"; trap "" TERM; kill -s TERM 0'

aim_at() { export FLEET_MEMBER="$FLEET_NAME-$1" FLEET_HOST="$FLEET_NAME-$1.$FLEET_PEER_DOMAIN"; }

# Sets role, term and position. The role is empty if the member gives no answer.
ask() {
  aim_at "$1"
  role='' term=0 position=''
  answer=$(setsid sh -c "$once" status "$status" | head -c 1000)
  case $answer in *' exit=0') ;; *) return ;; esac
  set -f
  for word in $answer; do
    case $word in
      role=*) role=${word#*=} ;;
      term=*[!0-9]* | position=*[!0-9]*) role= && break ;;
      term=?*) term=${word#*=} ;;
      position=*) position=${word#*=} ;;
    esac
  done
  set +f
}

# Of two leaders the higher term wins, and with equal terms neither does.
find_leader() {
  leader='' best=-1 n=0
  while [ "$n" -lt "$members" ]; do
    ask "$n"
    if [ "$role" = leader ] && [ "$term" -ge "$best" ]; then
      [ "$term" = "$best" ] && leader= || leader=$n
      best=$term goal=$position
    fi
    n=$((n + 1))
  done
  [ "$leader" ]
}

# A follower is measured against where the leader was when it was asked, and gets a moment to get
# there. A member that has failed goes last.
find_follower() {
  for pause in 0 1 1; do
    sleep "$pause"
    n=0 followers=
    while [ "$n" -lt "$members" ]; do
      source=$(((first + n) % members)) n=$((n + 1))
      [ "$source" != "$leader" ] && [ "$source" != "$failed" ] || continue
      ask "$source"
      [ "$role" = follower ] || continue
      followers=yes
      [ "$goal" ] || return 0
      [ "$position" ] && [ "$((goal - position))" -le "$max_lag" ] && return
    done
    [ "$followers" ] || break
  done
  return 1
}

choose() {
  source=$((first % members))
  [ "$status" ] || return 0
  unset FLEET_LEADER FLEET_LEADER_HOST
  deadline=$(($(date +%s) + patience))
  until find_leader; do
    [ "$(date +%s)" -lt "$deadline" ] || fail NoSource
    sleep 1
  done
  find_follower || source=$leader
  export FLEET_LEADER="$FLEET_NAME-$leader" FLEET_LEADER_HOST="$FLEET_NAME-$leader.$FLEET_PEER_DOMAIN"
}

# A rollout can take away each member in turn, and a lone member for a while.
first=0 failed='' failures=0
while :; do
  make_empty "$FLEET_BACKUP_DIR" || fail DumpFailed
  date -u '+%Y-%m-%d %H:%M:%S' >"$FLEETWRIGHT_WORK/time"
  choose
  aim_at "$source"
  echo "Dumping $FLEET_MEMBER."
  sh -ec "$dump" &
  wait "$!"
  code=$?
  # Not every tool notices that its writes have failed.
  ! is_full "$FLEET_BACKUP_DIR" || fail ScratchFull
  [ "$code" != 0 ] || break
  first=$((source + 1)) failed=$source failures=$((failures + 1))
  : "${last_try:=$(($(date +%s) + (patience < 60 ? patience : 60)))}"
  [ "$failures" -le "$members" ] || [ "$(date +%s)" -lt "$last_try" ] || fail DumpFailed
  sleep 1
done
! is_empty "$FLEET_BACKUP_DIR" || fail EmptyDump
share_dump
