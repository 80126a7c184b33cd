# Given: user, original (the keys that cloud-init wrote, as base64), wanted (whole lines), own (Garboard's, as base64).
set -eu
umask 077
suffix=' (garboard)'
folder=$(getent passwd "$user" | cut -d: -f6)/.ssh
file=$folder/authorized_keys

[ -d "$folder" ] || install -d -m 700 -o "$user" "$folder"
new=$(mktemp "$file.XXXXXX")
trap 'rm -f "$new"' EXIT
[ ! -e "$file" ] || grep -vF -e "$suffix" -e "${original:-$suffix}" "$file" >"$new" || [ $? = 1 ]
printf '%s\n' "$wanted" | sed "s/\$/$suffix/" >>"$new"

if [ -n "$own" ] && grep -qsF "$own" "$file" && ! grep -qF "$own" "$new"; then
  echo 'ssh_keys drops the key that Garboard logs in with. Add the new key first, and switch private_ssh_key to it' >&2
  exit 1
fi
chown "$user" "$new"
sync "$new"
mv "$new" "$file"
