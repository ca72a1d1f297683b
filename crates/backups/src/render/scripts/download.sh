# What is verified is what the repository gives back, and never the dump that is already here.
read -r id size <"$work/uploaded"
download "$id" locked

# The operator has the members' NetworkPolicy refuse this Pod. A backup must not depend on one running.
seconds=0
while [ "$FLEETWRIGHT_LABELS" ] && [ ! -s "$FLEETWRIGHT_LABELS/isolated-from" ]; do
  [ "$((seconds += 1))" -le 120 ] || { echo "No operator has isolated this Pod. It goes on without that." >&2 && break; }
  sleep 1
done
connections >"$work/connections"
