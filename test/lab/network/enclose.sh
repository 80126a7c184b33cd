#!/bin/bash
# Runs a command inside the lab's namespaces, one lab at a time, and removes all of it when the command ends or this
# script is told to stop. Mounts, links and processes end with the namespaces; only cgroups need removing.
set -u
here=${0%/*}
lock=/run/lock/garboard-lab.lock
inner=

remove_cgroups() {
  for dir in $LAB_CGROUPS; do
    for _ in {1..100}; do
      [ -d "$dir" ] || break
      find "$dir" -depth -type d -delete 2>/dev/null || sleep 0.1
    done
  done
}

if [ -f /sys/fs/cgroup/cgroup.controllers ]; then
  # Version 2 lets only a cgroup without processes hand controllers down, so the caller's own will not do.
  LAB_CGROUPS=/sys/fs/cgroup/garboard-lab
else
  LAB_CGROUPS=$(while IFS=: read -r _ controllers path; do
    dir=/sys/fs/cgroup/${controllers#name=}
    [ -n "$controllers" ] || dir=/sys/fs/cgroup/unified
    [ ! -d "$dir$path" ] || echo "$dir${path%/}/garboard-lab"
  done </proc/self/cgroup)
fi
export LAB_CGROUPS

mkdir -p ${lock%/*}
exec 8>>$lock
if ! flock --nonblock 8; then
  echo "Another lab is running (process $(<$lock)). Waiting for it to end." >&2
  setpriv --pdeathsig KILL flock 8 || exit
fi
echo $$ >$lock

trap '[ -z "$inner" ] || kill -KILL $inner 2>/dev/null' TERM INT HUP
remove_cgroups
setpriv --pdeathsig KILL unshare --net --mount --uts --ipc --pid --fork --kill-child --mount-proc \
  --propagation private bash "$here/inside.sh" "$@" <&0 8>&- &
inner=$!
# Bash would announce the kill.
exec 2>/dev/null
wait $inner
status=$?
remove_cgroups
exit $status
