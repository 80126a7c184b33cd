# Snapshots, restores and rotation.

# Runs k3s in the service's environment. Only our own file is known to be fit for a shell.
run_k3s() (
  set -a
  # shellcheck disable=SC1090
  ! is_ours "$env_file" || . "$env_file"
  unset K3S_URL
  exec "$k3s" "$@" 9>&-
)

set_supervisor() {
  case $bind_address in
    '' | 0.0.0.0 | ::) supervisor=https://127.0.0.1:$api_port ;;
    *:*) supervisor="https://[$bind_address]:$api_port" ;;
    *) supervisor=https://$bind_address:$api_port ;;
  esac
}

etcd_snapshot() {
  set_supervisor
  action=$1
  shift
  [ "$supervisor" = https://127.0.0.1:6443 ] || set -- --etcd-server "$supervisor" "$@"
  run_k3s etcd-snapshot "$action" --data-dir "$data" "$@"
}

find_snapshots() {
  snapshots=${snapshot_dir:-$data/server/db/snapshots} found=''
  for file in "$snapshots/$1"*; do
    case $file in *.part) ;; *) [ ! -f "$file" ] || found="$found$file$newline" ;; esac
  done
}

# Says the last snapshot to have appeared since this operation first asked for one of this name.
say_new_snapshot() {
  find_snapshots "$name-"
  newest=''
  for file in $found; do grep -qxF "$file" "$state/once/snapshot-$name" || newest=${file##*/}; done
  [ -n "$newest" ] && say name "$newest"
}

# Given: name, and upload_optional for one that precedes a change: that change may be the mending of the S3 settings.
take_snapshot() {
  claim_installed
  # The local file may exist though its upload failed, and must not pass for a success.
  unconfirmed=$state/once/unconfirmed-$name
  if ! is_done "snapshot-$name"; then
    find_snapshots "$name-"
    mark_done "snapshot-$name" "$found"
  elif { $upload_optional || [ ! -e "$unconfirmed" ]; } && say_new_snapshot; then
    return
  fi
  : >"$unconfirmed"
  etcd_snapshot save --name "$name" >&2 || { $upload_optional && say_new_snapshot && return; } ||
    fail_for_now snapshot-failed 'k3s could not take a snapshot'
  rm "$unconfirmed"
  say_new_snapshot || fail snapshot-failed "k3s reported a snapshot, but there is none in $snapshots"
}

# Given: prefix, keep. What cannot be deleted now goes the next time.
prune_snapshots() {
  find_snapshots "$prefix"
  [ -n "$found" ] || return 0
  # shellcheck disable=SC2012,SC2086
  for old in $(ls -t $found | tail -n "+$((keep + 1))"); do etcd_snapshot delete "${old##*/}" >&2 || :; done
}

# k3s lists snapshots only while it is up, and a restore is most needed when it is not.
list_snapshots() {
  find_snapshots ''
  for file in $found; do say local "$(stat -c '%s %Y %n' "$file")"; done
  read_service
  [ "$active" = active ] || return 0
  if listing=$(etcd_snapshot ls --output json); then say listing "$listing"; else say_settings; fi
}

# Given: snapshot, from_s3, step.
reset_from_snapshot() {
  claim_installed
  if is_done "$step"; then return; fi
  find_snapshots ''
  if $from_s3; then
    set -- "--cluster-reset-restore-path=$snapshot"
  else
    case $snapshot in /*) ;; *) snapshot=$snapshots/$snapshot ;; esac
    [ -f "$snapshot" ] || fail snapshot-not-found "there is no snapshot at $snapshot" 'List the snapshots to see their names.'
    set -- "--cluster-reset-restore-path=$snapshot" --etcd-s3=false
  fi
  stop_service
  aside=$data/server/db-before-restore-$claim_epoch
  if [ -d "$data/server/db/etcd" ] && [ ! -d "$aside" ]; then
    rm -rf "$aside.new" && mkdir "$aside.new"
    cp -a "$data/server/db/etcd" "$aside.new"
    sync -f "$aside.new"
    mv "$aside.new" "$aside"
  fi
  # The flag blocks a second reset. It is not proof of this one: it may be from another snapshot, or a broken-off run.
  rm -f "$data/server/db/reset-flag"
  # k3s refuses to reset a server that is set to join another.
  grep -v '^server:' "$config" >"$state/reset.yaml"
  run_k3s server --data-dir "$data" --config "$state/reset.yaml" --cluster-reset "$@" >"$state/reset.log" 2>&1 || {
    tail -n 25 "$state/reset.log" >&2
    fail restore-failed "k3s could not restore $snapshot" "The data from before is in $aside."
  }
  mark_done "$step"
  rm -f "$state/reset.yaml" "$state/reset.log"
}

# The snapshots stay where k3s looks for them.
move_datastore_aside() {
  claim_installed
  if is_done datastore-aside; then return; fi
  stop_service
  aside=$data/server/db-before-restore-$claim_epoch
  for entry in "$data/server/db"/*; do
    if [ ! -e "$entry" ] || [ "${entry##*/}" = snapshots ]; then continue; fi
    make_folder "$aside"
    mv --backup=numbered "$entry" "$aside"
  done
  mark_done datastore-aside
}

# With its only writer paused, the files are what a power cut would leave, from which SQLite recovers.
copy_sqlite() {
  claim_installed
  aside=$data/server/db-sqlite-$claim_epoch
  if [ -d "$aside" ] || [ ! -f "$data/server/db/state.db" ]; then return; fi
  rm -rf "$aside.new" && mkdir "$aside.new"
  read_service
  undo() { [ "$main_pid" = 0 ] || kill -CONT "$main_pid"; }
  [ "$main_pid" = 0 ] || kill -STOP "$main_pid"
  for file in state.db state.db-wal state.db-shm; do
    [ ! -f "$data/server/db/$file" ] || cp -p "$data/server/db/$file" "$aside.new"
  done
  undo
  sync -f "$aside.new"
  mv "$aside.new" "$aside"
}

rotate_certificates() {
  claim_installed
  if ! is_done certificates; then
    undo() { start_service; }
    systemctl stop "$service.service"
    run_k3s certificate rotate --data-dir "$data" >&2 || fail rotation-failed 'k3s could not rotate its certificates'
    mark_done certificates
  fi
  start_service
}

# `k3s token rotate` takes the new token only as an argument, so this sends the request that it would send.
# Given: new_password, and request, in curl's config syntax.
rotate_token() {
  claim_installed
  read -r current <"$data/server/token" || :
  [ "${current#*::*:}" != "$new_password" ] || return 0
  has curl || fail missing-tools 'rotating the token needs curl on this server' 'Install curl.'
  set_supervisor
  printf %s "$request" | curl --disable --config - --fail --silent --show-error --globoff --noproxy '*' --max-time 60 \
    --cacert "$data/server/tls/server-ca.crt" --request PUT "$supervisor/v1-k3s/token" >&2 ||
    fail_for_now rotation-failed 'k3s did not accept the new token'
}
