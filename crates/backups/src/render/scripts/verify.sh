# Repeats the verify hook $1 until it succeeds, for at most $2 seconds.
trap 'exit 143' TERM
deadline=$(($(date +%s) + $2 + 1))
while left=$((deadline - $(date +%s))); [ "$left" -gt 0 ]; do
  sh -ec "$1" &
  hook=$!
  (sleep "$left" && kill -s KILL "$hook") >/dev/null 2>&1 &
  timer=$!
  wait "$hook"
  code=$?
  kill -s KILL "$timer" 2>/dev/null
  [ "$code" != 0 ] || exit 0
  sleep 1
done
fail VerifyFailed
