#!/bin/bash
# The first process of the lab's namespaces: makes the network, the hosts' image and the mirror, then runs a command.
# Everything it writes is in memory, under /run/lab.
set -eu
source=${0%/*/*}
mount -t tmpfs -o mode=755,size=80% lab /run
mkdir -p /run/lab/{bin,hosts,share/bin,mirror}
cd /run/lab

for dir in $LAB_CGROUPS; do
  mkdir -p "$dir"
  if [ -f /sys/fs/cgroup/cgroup.controllers ]; then
    for controller in $(</sys/fs/cgroup/cgroup.controllers); do
      echo "+$controller" | tee /sys/fs/cgroup/cgroup.subtree_control "$dir/cgroup.subtree_control" >/dev/null
    done
  elif [ -f "$dir/cpuset.cpus" ]; then
    for file in cpuset.cpus cpuset.mems; do cat "$dir/../$file" >"$dir/$file"; done
    echo 1 >"$dir/cgroup.clone_children"
  fi
done

# This namespace is the hosts' gateway and has no route out, so it refuses all else at once.
for setting in ipv4/ip_forward=1 ipv4/icmp_ratelimit=0 ipv4/conf/{all,default}/{rp_filter,send_redirects}=0 \
  ipv6/conf/all/forwarding=1 ipv6/conf/default/accept_dad=0; do
  echo "${setting#*=}" >"/proc/sys/net/${setting%=*}"
done
ip -batch - <<END
link set lo up
link add lab0 address 02:77:00:00:00:01 type bridge mcast_snooping 0
address add 10.77.0.1/24 dev lab0
address add 10.77.0.2/24 dev lab0
address add fd77::1/64 dev lab0
link set lab0 up
rule add preference 10 from 10.77.0.2 lookup main
END

names='mirror.lab.test s3.lab.test update.k3s.io get.k3s.io github.com raw.githubusercontent.com'
printf '127.0.0.1 localhost\n::1 ip6-localhost\n10.77.0.2 %s\n' "$names" >etc-hosts
mount --bind etc-hosts /etc/hosts
certificate() { openssl req -config /dev/null -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 30 "$@" 2>/dev/null; }
certificate -subj /CN=lab-ca -keyout ca.key -out ca.crt -addext basicConstraints=critical,CA:TRUE -addext keyUsage=keyCertSign
certificate -subj /CN=mirror -keyout mirror/tls.key -out mirror/tls.crt -CA ca.crt -CAkey ca.key \
  -addext "subjectAltName=IP:10.77.0.2,DNS:${names// /,DNS:}"

bundle() { "$source/../../node_modules/.bin/esbuild" "$source/$1" --outfile="$2" --bundle --minify --platform=node --log-level=warning; }
bundle mirror/server.ts mirror/server.cjs
mkfifo mirror/ready
"$LAB_NODE" mirror/server.cjs >mirror/ready </dev/null &
exec 7<mirror/ready

bundle k3s/main.ts share/k3s.cjs
cp "$source/k3s/launch.cjs" share/
# An agent without a token reads its configuration and exits.
echo '{"node-label": ["a=b"], debug: false}' >warm-up.yaml
env -i "$LAB_NODE" --v8-pool-size=1 share/launch.cjs agent --config warm-up.yaml 2>/dev/null || true
cp "$source/network/boot.sh" .
touch share/node
mount --bind -o ro "$LAB_NODE" share/node
mount --bind -o ro "$LAB_KUBERNETES/bin" share/bin
ln -s "$LAB_KUBERNETES/bin/kubectl" bin/
ln -s "$LAB_DEBIAN" debian

mkdir image image-work image-root
mount -t overlay -o lowerdir=debian,upperdir=image,workdir=image-work image image-root
cp ca.crt image-root/tmp/
mount --rbind /dev image-root/dev
mount -t proc proc image-root/proc
chroot image-root sh -s <"$source/image/customise.sh"
mv image-root/tmp/id_ed25519 .
umount --lazy image-root
bash "$source/image/containers.sh" debian/bin/busybox share/images.tar
read -r -u 7 _

cd "$OLDPWD"
unset {http,https,all,no}_proxy {HTTP,HTTPS,ALL,NO}_PROXY SSH_AUTH_SOCK KUBECONFIG
export PATH=/run/lab/bin:$PATH {NODE_EXTRA_CA_CERTS,SSL_CERT_FILE,CURL_CA_BUNDLE}=/run/lab/ca.crt
"$@" 7<&-
