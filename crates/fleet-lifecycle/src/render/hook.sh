# Runs the hook $1, and ends it at the time $2. The operator tries again soon after that, so a
# hook on a node that is cut off must not act any later.
left=$(($2 - $(date +%s)))
if [ "$left" -le 0 ]; then
  echo "The hook's timeout passed before its Pod started." >&2
  exit 1
fi
sh -ec "$1" &
hook=$!
(sleep "$left" && echo "The hook has timed out." >&2 && kill -s KILL "$hook") &
timer=$!
wait "$hook"
code=$?
kill "$timer" 2>/dev/null
exit "$code"
