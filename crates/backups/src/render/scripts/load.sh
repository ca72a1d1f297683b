# Runs the load hook $1 on the disks whose paths follow. They hold what an earlier attempt has left,
# if anything.
load=$1
shift
trap 'exit 143' TERM
for disk; do mounts=$mounts:${disk%/}:; done
for disk; do make_empty "${disk%/}" || fail LoadFailed; done
sh -ec "$load" &
wait "$!"
code=$?
! is_full "$FLEET_BACKUP_DIR" || [ "$code $FLEET_REASON" = '0 Restore' ] || fail ScratchFull
for disk; do ! is_full "$disk" || fail DiskFull; done
[ "$code" = 0 ] || fail LoadFailed
# The member's node may lose power before it has written the files out.
[ "$FLEET_REASON" != Restore ] || sync -f "$@" 2>/dev/null || sync
exit 0
