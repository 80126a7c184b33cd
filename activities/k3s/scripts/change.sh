# A change stays pending, with all that is needed to undo it, until it is confirmed or rolled back.

rollback=$state/rollback

# Sets $changeable to every file that a change may write, remove or set aside.
find_changeable() {
  find_overrides
  read_manifests
  changeable=$manifest_paths$overrides
  for file in "$state/binary" "$state/manifests" "$config" "$registries" "$env_file" "$uninstaller" "$own_unit"; do
    changeable="$changeable$file$newline"
  done
}

keep_rollback() {
  [ ! -d "$rollback" ] || return 0
  find_changeable
  rm -rf "$rollback.new"
  mkdir "$rollback.new"
  for file in $changeable; do
    [ -f "$file" ] || continue
    printf '%s\n' "$file" >>"$rollback.new/list"
    cp -pL --parents "$file" "$rollback.new"
  done
  # A second name for the same file: it takes no space, and the binary's identity survives.
  [ ! -e "$k3s" ] || ln -f "$k3s" "$bin/.k3s-previous"
  sync -f "$rollback.new"
  mv "$rollback.new" "$rollback"
}

drop_rollback() {
  [ ! -d "$rollback" ] || { rm -rf "$rollback.new" && mv "$rollback" "$rollback.new" && sync "$state"; }
  rm -rf "$rollback.new" "$bin/.k3s-previous"
}

# Given: what setup.sh needs, and tag and force_restart, each possibly empty.
change_node() {
  claim_installed
  refuse_other_node
  read_version
  if [ -n "$tag" ] && [ "$version" != "$tag" ] && [ ! -f "$bin/.k3s-staged-$tag" ]; then
    fail release-not-staged "k3s $tag is not on the host" 'Run apply again.'
  fi
  keep_rollback
  # Overrides are not in the fingerprint, so the restart that their removal calls for is noted first.
  find_overrides
  [ -z "$overrides" ] || rm -f "$notes/started" "$notes/asked"
  [ -z "$tag" ] || use_staged_binary
  put_settings
  commit_with_unit
  enable_service
  read_service
  if ! is_current || { [ -n "$force_restart" ] && [ ! -e "$state/restarts/$force_restart" ]; }; then
    : >"$rollback/restarted"
    systemctl daemon-reload
    restart_service
    [ -z "$force_restart" ] || { put "$state/restarts/$force_restart" '' && commit; }
  fi
  if [ -e "$rollback/restarted" ]; then say restarted true; else drop_rollback; fi
}

confirm_change() {
  claim
  drop_rollback
}

roll_back_change() {
  claim
  [ -d "$rollback" ] || return 0
  find_changeable
  while read -r file; do
    make_folder "${file%/*}" 022
    cp -p "$rollback$file" "$file.garboard-new"
    queue "$file"
  done <"$rollback/list"
  for file in $changeable; do [ -f "$rollback$file" ] || rm -f "$file"; done
  commit
  while read -r file; do
    ! cmp -s "$file" "$file.before-garboard" || rm "$file.before-garboard"
  done <"$rollback/list"
  if [ -e "$bin/.k3s-previous" ] && [ "$(identity_of "$bin/.k3s-previous")" != "$(identity_of "$k3s")" ]; then
    mv -f "$bin/.k3s-previous" "$k3s"
  fi
  systemctl daemon-reload
  read_service
  restart_service
  drop_rollback
}
