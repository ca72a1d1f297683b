# A step reports in its container's termination message, in words that the operator knows.
report() { echo "$*" >>"$FLEETWRIGHT_REPORT"; }

# The reason goes first, since the kubelet cuts a long message short.
fail() {
  earlier=$(head -c 4000 "$FLEETWRIGHT_REPORT" 2>/dev/null)
  printf 'failed %s\n%s\n' "$1" "$earlier" >"$FLEETWRIGHT_REPORT"
  echo "This step has failed: $1." >&2
  exit 1
}

# Runs the command $2 for each entry of the folder $1, until it fails.
each_entry() {
  for entry in "$1"/* "$1"/.[!.]* "$1"/..?*; do
    [ -e "$entry" ] || [ -L "$entry" ] || continue
    [ "${entry##*/}" = lost+found ] || "$2" "$entry" || return
  done
}

# One disk may be mounted inside another. `mounts` has each disk's path between colons.
remove() {
  case $mounts in
    *":$1:"*) ;;
    *":$1/"*) make_empty "$1" ;;
    *) rm -rf "$1" 2>/dev/null || { chmod -R u+rwX "$1" && rm -rf "$1"; } ;;
  esac
}
mounts=
make_empty() { each_entry "$1" remove; }
is_empty() { [ -r "$1" ] && [ -x "$1" ] && each_entry "$1" false; }

is_full() {
  [ -w "$1" ] || return
  head -c 1048576 /dev/zero 2>/dev/null >"$1/.fleetwright-probe"
  full=$?
  rm -f "$1/.fleetwright-probe"
  [ "$full" != 0 ]
}

# Where restic and the hooks run as different users, each opens the dump to the other.
open_to_all() { chmod -R a+rwX "$1"; }
share_dump() { [ -z "$FLEETWRIGHT_SHARE" ] || each_entry "$FLEET_BACKUP_DIR" open_to_all; }
