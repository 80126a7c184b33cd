# The systemd service. Given: join_settings.

# Sets $fingerprint_command, which prints what the service would start with. Hashing the binary would be slow.
# Only the first line covers the join settings, each of which has one line in the config.
set_fingerprint_command() {
  fingerprint_command="sha256sum $config; grep -vE \"^($join_settings):\" $config | \
sha256sum - $own_unit $env_file $registries; stat -Lc %i-%s-%Y $k3s"
}

fingerprint() {
  set_fingerprint_command
  eval "$fingerprint_command" 2>/dev/null || :
}

# Sets $unit_text. At each start the unit notes what it starts with, and when it first started since it was asked to.
# The same shell does what k3s's own unit does before a start, as each further one would delay it.
set_unit_text() {
  set_fingerprint_command
  unit_text="$header
[Unit]
Description=Lightweight Kubernetes
Documentation=https://k3s.io
Wants=network-online.target
After=network-online.target

[Service]
Type=notify
EnvironmentFile=-/etc/default/%N
EnvironmentFile=-/etc/sysconfig/%N
EnvironmentFile=-$env_file
KillMode=process
Delegate=yes
LimitNOFILE=1048576
LimitNPROC=infinity
LimitCORE=infinity
TasksMax=infinity
TimeoutStartSec=0
Restart=always
RestartSec=5s
ExecStartPre=/bin/sh -c 'umask 077; [ -d $notes ] || mkdir $notes; \
{ ${fingerprint_command%\%i*}%%i-%%s-%%Y $k3s; } >$notes/started 2>/dev/null; [ -e $notes/since ] || true >$notes/since; \
/sbin/modprobe -qa br_netfilter overlay; \
set -- $units/*.wants/nm-cloud-setup.service; [ ! -e \"\$\$1\" ] || { echo nm-cloud-setup is enabled; exit 1; }'
ExecStart=$k3s $1

[Install]
WantedBy=multi-user.target
"
}

read_service() {
  active='' sub_state='' job='' restarts=0 main_pid=0
  for line in $(systemctl show -p ActiveState,SubState,Job,NRestarts,MainPID "$service.service"); do
    case $line in
      ActiveState=*) active=${line#*=} ;;
      SubState=*) sub_state=${line#*=} ;;
      Job=[1-9]*) job=${line#*=} ;;
      NRestarts=*) restarts=${line#*=} ;;
      MainPID=*) main_pid=${line#*=} ;;
    esac
  done
}

wants=$units/multi-user.target.wants

is_enabled() { [ -L "$wants/$service.service" ]; }

# The link that `systemctl enable` would make, after reading every unit on the host.
enable_service() { is_enabled || { make_folder "$wants" 022 && ln -s "${unit:-$own_unit}" "$wants/$service.service"; }; }

# Up, or on its way there; not waiting to be restarted after an exit.
is_running() { [ "$active" = active ] || [ "$sub_state" = start ] || [ "$sub_state" = start-pre ] || [ -n "$job" ]; }

# Whether the service runs, or is about to run, exactly what is on disk.
is_current() {
  is_running || return 1
  if [ -e "$notes/since" ]; then note=started; else note=asked; fi
  [ -f "$notes/$note" ] || return 1
  noted=$(cat "$notes/$note") on_disk=$(fingerprint)
  if [ "$active$job" = active ]; then noted=${noted#*"$newline"} on_disk=${on_disk#*"$newline"}; fi
  [ "$noted" = "$on_disk" ]
}

# What went wrong before now is no longer this start's failure.
forget_failures() {
  if [ "$restarts" != 0 ] || [ "$active" = failed ]; then systemctl reset-failed "$service.service"; fi
}

# An agent that cannot join never reports ready, so nothing here waits for a start.
restart_service() {
  make_folder "$notes"
  [ ! -e "$notes/since" ] || rm "$notes/since"
  forget_failures
  systemctl restart --no-block "$service.service" 2>/dev/null ||
    { systemctl daemon-reload && systemctl restart --no-block "$service.service"; }
  fingerprint >"$notes/asked"
  # Another installer's unit keeps no notes.
  is_ours "$own_unit" || { cp "$notes/asked" "$notes/started" && : >"$notes/since"; }
}

start_service() {
  enable_service
  # Our unit leaves notes, so without any it has not run since the host booted, and there is nothing to ask.
  if [ ! -d "$notes" ] && is_ours "$own_unit" && systemctl start --no-block "$service.service" 2>/dev/null; then return; fi
  read_service
  if ! is_running; then
    restart_service
  else
    forget_failures
    make_folder "$notes"
    [ "$active" = active ] || : >"$notes/since"
  fi
}
