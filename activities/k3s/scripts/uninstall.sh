# Removes k3s. Each step can be repeated, and what the next run needs to find its way goes last.

read_mounts() { mounts=$newline$(sed 's/^[^ ]* //; s/ .*//; s/\\040/ /g; s/\\011/	/g; s/\\134/\\/g' /proc/self/mounts)$newline; }

# Sets $real to folder $1 as the mount table spells it. Fails if there is no such folder.
resolve() { [ -d "$1" ] && real=$(cd -P "$1" && pwd); }

# Pods outlive the service. Ends each container shim of k3s with all that descends from it.
end_pods() {
  doomed=' '
  for process in /proc/[0-9]*; do
    { read -r name <"$process/comm"; } 2>/dev/null || continue
    if [ "$name" = containerd-shim ] && grep -qsaF -e /run/k3s/ -e "$data/data/" "$process/cmdline"; then
      doomed="$doomed${process#/proc/} "
    fi
  done
  parents=$(grep -sH '^PPid:' /proc/[0-9]*/status) || :
  before=' '
  while [ "$doomed" != "$before" ]; do
    before=$doomed
    for line in $parents; do
      pid=${line#/proc/} && pid=${pid%%/*}
      case $doomed in
        *" $pid "*) ;;
        *" ${line##*[!0-9]} "*) doomed="$doomed$pid " ;;
      esac
    done
  done
  [ "$doomed" = ' ' ] || eval "kill -KILL $doomed" 2>/dev/null || :
  [ -z "$unit" ] || systemctl kill --signal=KILL "$service.service" 2>/dev/null || :
}

unmount_below() {
  read_mounts
  for prefix; do
    resolve "${prefix%/*}" || continue
    set -f
    for mount in $(printf %s "$mounts" | sort -r); do
      case $mount in "$real/${prefix##*/}"?*) umount -l "$mount" 2>/dev/null || : ;; esac
    done
    set +f
  done
}

# Goes round whatever is mounted, which may be the user's. rm's own guard misses a bind mount.
remove_tree() {
  case $1 in *"$newline"*) return ;; esac
  case $mounts in
    *"$newline$1$newline"*) ;;
    *"$newline$1/"*) remove_entries "$1" ;;
    *) rm -rf --one-file-system "$1" ;;
  esac
}

remove_entries() {
  for entry in "$1"/* "$1"/.[!.]* "$1"/..?*; do
    if [ -e "$entry" ] || [ -L "$entry" ]; then remove_tree "$entry"; fi
  done
  rmdir "$1" 2>/dev/null || :
}

# These folders are k3s's own, also where one is a link or a disk of its own.
remove_folders() {
  for folder; do
    ! resolve "$folder" || remove_entries "$real"
  done
}

remove_network() {
  for link in $(ip -o link show master cni0 2>/dev/null | sed 's/^[^ ]* //; s/[@:].*//') \
    cni0 flannel.1 flannel-v6.1 flannel-wg flannel-wg-v6 kube-ipvs0 \
    cilium_host cilium_net cilium_vxlan cilium_geneve cilium_wg0 lxc_health; do
    ip link delete "$link" 2>/dev/null || :
  done
  # A host may have no iptables but the one that came with k3s.
  PATH=$PATH:$data/data/current/bin/aux
  for tool in iptables ip6tables; do
    rules=$("$tool-save" 2>/dev/null) || continue
    others=$(printf '%s\n' "$rules" | grep -vE 'KUBE-|CNI-|FLANNEL|flannel|CILIUM|cilium') || :
    [ "$others" = "$rules" ] || printf '%s\n' "$others" | "$tool-restore" || :
  done
  for family in ip ip6; do nft delete table "$family" kube-proxy 2>/dev/null || :; done
}

remove_volumes() {
  resolve "$data/storage" || return 0
  for volume in "$real"/pvc-*; do remove_tree "$volume"; done
  resolve "$data" && remove_tree "$real/storage"
}

# Given: keep_volumes.
uninstall() {
  # Another Kubernetes uses some of the same folders, so a host without a trace of k3s is left alone.
  is_installed || [ -d "$state" ] || [ -e "$uninstaller" ] || return 0
  cd /
  stop_service
  end_pods
  unmount_below /run/k3s/ /run/netns/cni- /var/lib/kubelet/pods/ /var/lib/kubelet/plugins/ "$data/agent/kubelet/"
  remove_network

  read_mounts
  remove_folders /run/k3s /run/flannel /var/lib/cni /var/lib/kubelet "$data/agent/containerd" "$data/agent" \
    "$data/server/db/etcd" "$data/server/db" "$data/server" "$data/data"
  $keep_volumes || remove_volumes
  rmdir "$data" 2>/dev/null || :
  remove_folders /etc/rancher/k3s /etc/rancher/node
  rmdir /etc/rancher /var/lib/rancher 2>/dev/null || :

  for tool in kubectl crictl ctr; do
    case $(readlink "$bin/$tool") in k3s | "$k3s") rm "$bin/$tool" ;; esac
  done
  # shellcheck disable=SC2086
  rm -rf "$k3s" "$bin"/.k3s-* "$bin/k3s-killall.sh" "$own_unit".* "$own_unit" $unit \
    "$units/multi-user.target.wants/$service.service"
  for file in "/etc/default/$service" "/etc/sysconfig/$service"; do rm -f "$file" "$file.before-garboard"; done
  if [ -n "$unit" ]; then
    systemctl reset-failed "$service.service" 2>/dev/null || :
    systemctl daemon-reload
  fi
  rm -rf "$uninstaller"* "$bin/k3s-agent-uninstall.sh"* "$notes"
  sync -f "$units"
  rm -rf "$state"
}
