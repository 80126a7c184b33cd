#!/bin/bash
# Boots the host whose folder is $1. The folder holds its disk, and its name, link and first-boot scripts.
set -eu
cd "$1"
case ${2:-} in
'')
  exec unshare --net --mount --uts --ipc --pid --fork --kill-child --propagation private \
    bash "$0" "$1" first-process 9</proc/self/ns/net
  ;;
first-process)
  # Only this process joins: one that systemd cannot see would keep it from using controllers in cgroup v2.
  for parent in $LAB_CGROUPS; do cgroups+=("$parent/${1##*/}"); done
  mkdir -p "${cgroups[@]}"
  for cgroup in "${cgroups[@]}"; do echo 0 >"$cgroup/cgroup.procs"; done
  exec unshare --cgroup bash "$0" "$1" enclosed
  ;;
esac

echo 0 >/proc/sys/net/ipv6/conf/default/accept_dad
echo 0 >/proc/sys/net/ipv6/conf/default/router_solicitations
ip -batch host.ip
nsenter --net=/proc/self/fd/9 ip -force -batch lab.ip
exec 9<&-

root=$1/root
rm -rf dev
mkdir -p root disk/{upper,work,rancher,kubelet} run dev/{pts,shm}
cp -a /dev/{null,zero,full,random,urandom,tty} dev/
ln -s pts/ptmx /proc/self/fd dev/
ln -s null dev/kmsg

{
  echo "overlay $root overlay lowerdir=/run/lab/image:/run/lab/debian,upperdir=$1/disk/upper,workdir=$1/disk/work"
  # Pods' own overlays cannot lie on another.
  echo "$1/disk/rancher $root/var/lib/rancher none bind"
  echo "$1/disk/kubelet $root/var/lib/kubelet none bind"
  echo "/run/lab/share $root/opt/lab none rbind,ro"
  echo "$1/dev $root/dev none bind"
  echo "devpts $root/dev/pts devpts newinstance,ptmxmode=666,mode=620,gid=5"
  echo "tmpfs $root/run tmpfs mode=755"
  echo "sysfs $root/sys sysfs ro"
  echo "proc $root/proc proc defaults"
  # The machine's own kernel settings are read-only; the kubelet is shown the values that it insists on.
  echo "$root/proc/sys/net $root/proc/sys/net none bind"
  echo "$root/proc/sys $root/proc/sys none rbind,ro"
  [ ! -e /proc/sysrq-trigger ] || echo "/dev/null $root/proc/sysrq-trigger none bind"
  for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000 \
    "kernel/random/boot_id=$(</proc/sys/kernel/random/uuid)"; do
    path=${setting%=*}
    echo "${setting#*=}" >"run/${path##*/}"
    [ ! -e "/proc/sys/$path" ] || echo "$1/run/${path##*/} $root/proc/sys/$path none bind"
  done
  if [ -f /sys/fs/cgroup/cgroup.controllers ]; then
    echo "cgroup2 $root/sys/fs/cgroup cgroup2 defaults"
  else
    echo "tmpfs $root/sys/fs/cgroup tmpfs mode=755"
    while read -r _ dir type options _; do
      [[ $type != cgroup* || $dir != /sys/fs/cgroup/* ]] || echo "$type $root$dir $type $options,X-mount.mkdir"
    done </proc/mounts
  fi
} >fstab
mount --all --fstab fstab
for link in /sys/fs/cgroup/*; do
  [ ! -L "$link" ] || cp -P "$link" "$root$link"
done

setup=$(<setup.sh)
cd root
pivot_root . mnt
cd /
hash -r
export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin
umount --lazy /mnt
mount --make-rshared /
eval "$setup"
exec setpriv --bounding-set -sys_module,-sys_time,-sys_rawio,-sys_boot,-syslog,-mac_admin,-mac_override,-audit_control,-audit_read,-wake_alarm \
  env -i container=lab /lib/systemd/systemd
