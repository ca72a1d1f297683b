# Reports which of the disks, given as a name and a path each, are empty.
while [ $# != 0 ]; do
  ! is_empty "$2" || report empty "$1"
  shift 2
done
