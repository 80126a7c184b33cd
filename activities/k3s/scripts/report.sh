# What a script tells the service: pairs of a name and a text, each ended by NUL.

say() { printf '%s\000%s\000' "$1" "$2"; }

# Says what the command in the remaining arguments prints.
say_output() {
  printf '%s\000' "$1"
  shift
  "$@" || :
  printf '\000'
}

# Says each file that has content, under its path and byte for byte, with one process for all.
say_files() { grep -asHZz '' -- "$@" || :; }

# Says where the settings are, then them and the files given. The service needs them to redact any log, too.
say_settings() {
  say unit "$unit"
  say config "$used_config"
  say drop-ins "$drop_ins"
  say env-files "$env_files"
  say data "$data"
  # shellcheck disable=SC2086
  say_files $unit $drop_ins $env_files $token_file $agent_token_file "$used_config" "$used_config.d"/*.y*ml \
    "$registries" "$@"
}

# Ends the script with a code, a cause and perhaps a remedy.
fail() {
  say code "$1"
  say cause "$2"
  say remedy "${3:-}"
  exit 1
}

fail_for_now() {
  say transient true
  fail "$@"
}

undo() { :; }
trap '[ $? = 0 ] || { undo; say_settings; }' EXIT
trap 'exit 143' HUP INT PIPE TERM
