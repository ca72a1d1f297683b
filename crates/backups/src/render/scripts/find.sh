# Reports the snapshots that the ID $1 may mean. With no ID, it reports the best of each Fleet, or
# only of those with the host name $2 if there are any. The operator chooses.
: >"$work/snapshots"
! has_repository || list_snapshots
awk -v id="$1" -v host="$2" '
  { line[NR] = "found " substr($2, 1, 16) " " $1 " " $4 " " $5 " " $6 " " $7 }
  id != "" && index($2, id) == 1 { named[NR] = 1; is_named = 1 }
  id != "" && index($9, id) == 1 { retagged[NR] = 1 }
  { fleet = $5 " " $7; is_own[NR] = ($7 == host); has_own += is_own[NR] }
  !(fleet in best) || (!verified[fleet] && $4 == "verified") { best[fleet] = NR; verified[fleet] = ($4 == "verified") }
  END {
    for (fleet in best) if (id == "" && (is_own[best[fleet]] || !has_own)) chosen[best[fleet]] = 1
    for (n = 1; n <= NR; n++) if (chosen[n] || named[n] || (retagged[n] && !is_named)) { all = all "\n" line[n]; count++ }
    print "total " (count + 0) all
  }' "$work/snapshots" >"$work/found" || fail ResticFailed
head -c 4000 "$work/found" >"$FLEETWRIGHT_REPORT"
