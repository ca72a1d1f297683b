# Uploads the dump as a snapshot of the host $1, with the tags $2.
if ! has_repository; then
  attempt never init || has_repository || give_up
fi
cd "$FLEET_BACKUP_DIR" || fail ResticFailed
locked backup --json --quiet --force --no-scan --host "$1" --tag "$2" --time "$(cat "$work/time")" . || give_up
id=$(field snapshot_id) size=$(field total_bytes_processed)
[ "$id" ] && echo "$id $size" >"$work/uploaded" || fail ResticFailed
report uploaded "$id" "$size"
