# Given: role, wanted_data, config_text, env_text, registries_text, uninstaller_text, each_manifest.

manifest_path() {
  case $1 in
    *.yaml | *.yml | *.json) path=$data/server/manifests/$1 ;;
    *) path=$data/server/manifests/$1.yaml ;;
  esac
}

# Sets $manifest_names and $manifest_paths to the manifests that Garboard put here.
read_manifests() {
  manifest_names='' manifest_paths=''
  [ -f "$state/manifests" ] || return 0
  while IFS=' ' read -r _ _ name; do
    manifest_path "$name"
    manifest_names="$manifest_names$name$newline" manifest_paths="$manifest_paths$path$newline"
  done <"$state/manifests"
}

put_manifest() {
  manifest_path "$1"
  put "$path" "$2"
  manifest_list="$manifest_list$3 $1$newline" kept="$kept$path$newline"
}

put_manifests() {
  read_manifests
  manifest_list='' kept=$newline
  each_manifest put_manifest
  for path in $manifest_paths; do
    case $kept in *"$newline$path$newline"*) ;; *) rm -f "$path" ;; esac
  done
  if [ -n "$manifest_list$manifest_paths" ]; then put "$state/manifests" "$manifest_list"; fi
}

# Sets $overrides to the files that would have a say beside ours.
find_overrides() {
  overrides=$drop_ins
  for file in "/etc/default/$service" "/etc/sysconfig/$service" "$config.d"/*.yaml "$config.d"/*.yml; do
    [ ! -f "$file" ] || overrides="$overrides$file$newline"
  done
}

# A registries.yaml that came with the machine stays the owner's, until the document has registries of its own.
manages_registries() { is_ours "$registries" || { [ -n "$unit" ] && ! is_ours "$unit"; }; }

refuse_other_node() {
  if is_installed && [ "$data" != "$wanted_data" ]; then
    fail data-dir-changed "k3s keeps its data in $data and would start empty in $wanted_data" \
      "Set data-dir to $data, or replace the node."
  fi
  case $role/$service in
    server/k3s-agent) fail role-changed 'the host runs an agent' 'Replace the node to change its role.' ;;
    agent/*) [ ! -e "$data/server/token" ] || fail role-changed 'the host runs a server' 'Replace the node to change its role.' ;;
  esac
  data=$wanted_data
}

keep_original() { [ ! -f "$1" ] || is_ours "$1" || cp "$1" "$1.before-garboard"; }

put_settings() {
  make_folder "${config%/*}" 022
  make_folder "$data" 022
  keep_original "$config"
  put "$config" "$header$newline$config_text"
  keep_original "$env_file"
  put "$env_file" "$header$newline$env_text"
  if [ -n "$registries_text" ]; then
    keep_original "$registries"
    put "$registries" "$header$newline$registries_text"
  elif is_ours "$registries"; then
    rm "$registries"
  elif manages_registries; then
    set_aside "$registries"
  fi
  put_manifests
  put "$uninstaller" "$uninstaller_text" 755
}

# The unit goes last, so a host that has ours has everything.
commit_with_unit() {
  set_unit_text "$role"
  put "$own_unit" "$unit_text" 644
  commit
  chmod 600 "$config" "$env_file"
  find_overrides
  for override in $overrides; do set_aside "$override"; done
}

put_tls_file() { put "$data/server/tls/$1" "$2"; }

# Given also: what stage_binary needs, start, each_tls_file.
install_node() {
  fence
  refuse_other_node
  stage_binary
  record_claim
  use_staged_binary
  for tool in kubectl crictl ctr; do has "$tool" || [ -L "$bin/$tool" ] || ln -s k3s "$bin/$tool"; done
  put_settings
  # After its first start the datastore has the CAs, and k3s refuses files that differ from it.
  [ -e "$data/server/token" ] || [ -d "$data/server/db" ] || each_tls_file put_tls_file
  commit_with_unit
  # systemd reads a new unit by itself.
  if [ -n "$unit" ] && [ "$(systemctl show -p NeedDaemonReload "$service.service")" != NeedDaemonReload=no ]; then
    systemctl daemon-reload
  fi
  enable_service
  $start || return 0
  if [ -n "$unit" ]; then read_service; else active=inactive sub_state=dead job='' restarts=0; fi
  is_current || restart_service
}
