prepare
put "$writer_username" "$writer_password"
get "$reader_username" "$reader_password"
fails "$denied" put "$reader_username" "$reader_password"

for admin in $admins; do
  fails 'another name' grant "$admin" taken read
  revoke "$admin"
  fails "$refused" get "$admin" taken
done

# shellcheck disable=SC2016
for scope in "read';" 'read"' '$(true)' '*' "$(printf 'read\nall')"; do
  fails 'is no scope' grant odd "$odd_password" "$scope"
done
# A service may refuse this name. The logins below show that no part of it was run.
lines=$(printf 'a\nDROP ROLE reader;\nacl deluser reader\nreader')
! grant "$lines" "$odd_password" read || get "$lines" "$odd_password"
revoke "$lines"
get "$reader_username" "$reader_password"

grant "$odd" first 'read write'
put "$odd" first
grant "$odd" "$odd_password" '' first
fails "$denied" get "$odd" "$odd_password"
if $has_two_passwords; then fails "$denied" get "$odd" first; fi
revoke "$odd"
revoke "$odd"
fails "$refused" get "$odd" "$odd_password"

# The operator does not know this user, so only the service can carry it through the faults.
grant "$odd" "$odd_password" read
fails "$denied" put "$odd" "$odd_password"
