# Reports what is on the host and changes nothing. Given: role, wanted_data.

# Sets $place to the nearest folder at or above $1 that exists, with links resolved.
find_place() {
  place=/${1#/}
  while [ ! -d "$place/" ]; do place=${place%/*}; done
  cd -P "$place/"
  place=$PWD
}

say_names() {
  name=$1
  shift
  for file; do [ ! -e "$file" ] || say "$name" "${file##*/}"; done
}

inspect_installation() {
  say installed true
  if [ -n "$unit" ] && [ -d /run/systemd/system ]; then
    read_service
    say active "$active"
    say job "$job"
  fi
  ! is_enabled || say enabled true
  [ ! -d "$state/rollback" ] || say rollback true
  manages_registries || say owners-registries true
  [ ! -e "$data/server/token" ] || say server true
  [ ! -f "$data/server/db/state.db" ] || say datastore sqlite
  [ ! -d "$data/server/db/etcd" ] || say datastore etcd

  current=$(fingerprint)
  say fingerprint "$current"
  read_version "${current##*"$newline"}"
  say version "$version"
  for kind in server agent; do
    set_unit_text "$kind"
    say standard-unit "$unit_text"
  done
  find_overrides
  say overrides "$overrides"
  say_output modes stat -Lc %a "$config" "$env_file" 2>/dev/null

  read_manifests
  for name in $manifest_names; do
    manifest_path "$name"
    [ ! -f "$path" ] || say manifest "$(sha256sum <"$path") $name"
  done
  set -- "$data"/agent/*.crt "$data"/server/tls/*.crt "$data"/server/tls/etcd/*.crt
  say_settings "$state/manifests" "$notes/started" "$@"
}

inspect_free_host() {
  data=$wanted_data
  say_output sockets ss -lntu 2>/dev/null
  find_overrides
  for file in "$config" $overrides; do
    if [ -s "$file" ] && ! is_ours "$file"; then say leftover "$file"; fi
  done
}

inspect_host() {
  say_output time date +%s
  say_output machine uname -m
  if [ -d /run/systemd/system ]; then
    say init systemd
  elif [ -d /run/openrc ] || has openrc-run; then
    say init openrc
  fi
  for tool in cmp flock grep ip sed sha256sum ss stat sync timeout; do has "$tool" || say missing "$tool"; done
  [ ! -e /run/systemd/container ] || say container true
  [ ! -e /usr/share/selinux/packages/k3s.pp ] || say selinux-policy true
  say_names nm-cloud-setup "$units"/*.wants/nm-cloud-setup.*
  say_output addresses ip -o address 2>/dev/null

  if is_installed; then inspect_installation; else inspect_free_host; fi
  say_names volume "$data"/storage/*
  say_names snapshot "${snapshot_dir:-$data/server/db/snapshots}"/*

  find_place "$data/data" && data_place=$place
  find_place "$bin"
  say places "$data_place$newline$place"
  is_installed || say_output space stat -fc '%a %S' "$data_place" "$place"
  say_files "$state/claim" /etc/machine-id /sys/class/dmi/id/product_uuid /proc/device-tree/serial-number \
    /proc/self/mounts /proc/net/dev /proc/cgroups /sys/fs/cgroup/cgroup.controllers /sys/fs/selinux/enforce
}
