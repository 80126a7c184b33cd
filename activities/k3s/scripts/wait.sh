# Given: wait_centiseconds.

read_clock() {
  IFS=' ' read -r now _ </proc/uptime
  now=${now%.*}${now#*.}
  now=${now#0} && now=${now#0}
}

log_of_this_start() {
  if [ -e "$notes/since" ]; then set -- --since "@$(stat -c %.6Y "$notes/since")"; else set -- --boot; fi
  journalctl --quiet --no-pager --output cat --lines 25 --unit "$service.service" "$@"
}

# An agent with a wrong token or node password never exits. One refusal can be a server that is still starting.
is_refused() {
  [ "$role" = agent ] &&
    [ "$(log_of_this_start | grep -aciE 'not authorized|node password rejected|CA hash does not match')" -ge 2 ]
}

judge_service() {
  read_service
  if [ -z "$job" ] && [ "$active" = active ]; then
    verdict=active
  elif ! is_running || [ "$restarts" != 0 ]; then
    verdict=failed
  elif $1 && is_refused; then
    verdict=failed
  else
    verdict=starting
  fi
}

await_service() {
  read_clock
  deadline=$((now + wait_centiseconds)) next_log=$((now + 100))
  while :; do
    read_clock
    left=$((deadline - now))
    if [ "$left" -le 0 ] || [ "$now" -ge "$next_log" ]; then
      next_log=$((now + 100))
      judge_service true
    else
      judge_service false
    fi
    if [ "$verdict" != starting ] || [ "$left" -le 0 ]; then break; fi
    case $sub_state in
      # Joins the start that is under way, which costs nothing until it ends.
      start | start-pre)
        [ "$left" -lt 200 ] || left=200
        timeout "$((left / 100)).$((left / 10 % 10))$((left % 10))" \
          systemctl start --job-mode=fail "$service.service" 2>/dev/null || :
        ;;
      *) sleep 0.1 ;;
    esac
  done
  say state "$verdict"
  [ "$verdict" != active ] || return 0
  journalctl --sync || :
  say_output log log_of_this_start
  say_settings
}
