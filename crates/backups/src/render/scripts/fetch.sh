# Downloads the snapshot $1. It takes no lock, so that keys which can only read will do.
has_repository || fail SnapshotNotFound
download "$1" attempt never --no-lock
