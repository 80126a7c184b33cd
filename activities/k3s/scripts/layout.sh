# Where k3s lives on this host, whoever installed it. Finding out starts no process.
set -eu
umask 077
export LC_ALL=C PATH="$PATH:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

newline='
'
# Lists hold one path a line.
IFS=$newline
blanks=' 	'

units=/etc/systemd/system
config=/etc/rancher/k3s/config.yaml
registries=/etc/rancher/k3s/registries.yaml
state=/var/lib/garboard
notes=/run/garboard

has() { command -v "$1" >/dev/null; }

# One change at a time. The kernel frees the lock however its holder ends.
lock() {
  exec 9>/run/garboard.lock
  flock -w 300 9
}

# Sets $value to $1 without its blanks, quotes and comment.
unquote() {
  value=${1#"${1%%[!"$blanks"]*}"}
  case $value in
    \"*) value=${value#?} && value=${value%%\"*} ;;
    \'*) value=${value#?} && value=${value%%\'*} ;;
    *) value=${value%%["$blanks"]#*} && value=${value%"${value##*[![:space:]]}"} ;;
  esac
}

note_setting() {
  case $1 in
    data-dir | d | K3S_DATA_DIR) unquote "$2" && data=${value%/} ;;
    token-file | K3S_TOKEN_FILE) unquote "$2" && token_file=$value ;;
    agent-token-file | K3S_AGENT_TOKEN_FILE) unquote "$2" && agent_token_file=$value ;;
    etcd-snapshot-dir) unquote "$2" && snapshot_dir=$value ;;
    https-listen-port) unquote "$2" && api_port=$value ;;
    bind-address) unquote "$2" && bind_address=$value ;;
    config | c | K3S_CONFIG_FILE) unquote "$2" && used_config=$value ;;
  esac
}

# Notes the settings among the lines of file $1, where $2 parts a key from its value.
read_settings() {
  [ -f "$1" ] || return 0
  while read -r line || [ -n "$line" ]; do
    key=${line%%"$2"*}
    key=${key#[\"\']}
    note_setting "${key%[\"\']}" "${line#*"$2"}"
  done <"$1"
}

# Sets $command_line and $env_files from a unit or a drop-in. Fails if the file has a say in neither.
read_unit() {
  has_a_say=false continued=false
  while read -r line || [ -n "$line" ]; do
    if $continued; then
      command_line="$command_line ${line%\\}"
    else
      case $line in
        ExecStart=*) has_a_say=true command_line=${line#*=} && command_line=${command_line%\\} ;;
        Environment=*)
          has_a_say=true
          unquote "${line#*=}" && note_setting "${value%%=*}" "${value#*=}"
          continue
          ;;
        EnvironmentFile=*)
          has_a_say=true file=${line#*=}
          case $file in *%N*) file=${file%%\%N*}$service${file#*%N} ;; esac
          env_files="$env_files${file#-}$newline"
          continue
          ;;
        *) continue ;;
      esac
    fi
    case $line in *\\) continued=true ;; *) continued=false ;; esac
  done <"$1"
  $has_a_say
}

read_flags() {
  IFS=$blanks flag=''
  set -f
  for word in $command_line; do
    unquote "$word"
    case $value in
      -*=*) flag=${value#-} && flag=${flag#-} && note_setting "${flag%%=*}" "${flag#*=}" && flag='' ;;
      -*) flag=${value#-} && flag=${flag#-} ;;
      *) note_setting "$flag" "$value" && flag='' ;;
    esac
  done
  set +f
  IFS=$newline
}

find_unit() {
  for unit in "$units/k3s.service" "$units/k3s-agent.service" "$units"/k3s-*.service \
    /usr/local/lib/systemd/system/k3s*.service /usr/lib/systemd/system/k3s*.service; do
    [ -f "$unit" ] || continue
    service=${unit##*/} && service=${service%.service}
    command_line='' env_files=''
    read_unit "$unit" || :
    case $service/$command_line in k3s/* | k3s-agent/* | */k3s["$blanks"]*) return ;; esac
  done
  unit='' command_line='' env_files='' service=k3s
  [ "${role:-}" != agent ] || service='k3s-agent'
}

# $unit is empty where there is none. $drop_ins are those that override our files.
find_k3s() {
  data=/var/lib/rancher/k3s used_config=$config drop_ins=''
  token_file='' agent_token_file='' snapshot_dir='' api_port=6443 bind_address=''
  find_unit
  for drop_in in "$units/$service.service.d"/*.conf; do
    if [ -f "$drop_in" ] && read_unit "$drop_in"; then drop_ins="$drop_ins$drop_in$newline"; fi
  done

  # Flags beat the config, which beats the environment; and either of the two can move the config.
  for file in $env_files; do read_settings "$file" =; done
  read_flags
  for file in "$used_config" "$used_config.d"/*.y*ml; do read_settings "$file" :; done
  read_flags

  unquote "$command_line"
  case $value in
    /*/k3s["$blanks"]*) bin=${value%%/k3s["$blanks"]*} ;;
    *) if [ -w /usr/local/bin ]; then bin=/usr/local/bin; else bin=/opt/bin; fi ;;
  esac
  k3s=$bin/k3s
  own_unit=$units/$service.service
  env_file=$own_unit.env
  uninstaller=$bin/$service-uninstall.sh
}

# A binary alone is no installation, nor are the volumes that an uninstall kept.
is_installed() {
  [ -n "$unit" ] || [ -e "$data/server/token" ] || [ -d "$data/server/db/etcd" ] || [ -e "$data/agent/client-ca.crt" ]
}

# Disabled too: a removed or restored etcd member must not come back with a reboot.
stop_service() {
  [ -n "$unit" ] || return 0
  systemctl --quiet --no-reload disable "$service.service"
  systemctl stop "$service.service"
}
