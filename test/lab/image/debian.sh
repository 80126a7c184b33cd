#!/bin/sh
# Builds the Debian root that every host shares, in the folder $1. Nothing in it runs on this machine.
set -eu
if ! command -v mmdebstrap >/dev/null; then
  command -v apt-get >/dev/null || { echo 'The lab builds its hosts with mmdebstrap. Install it first.' >&2; exit 1; }
  apt-get update -q || true
  DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends mmdebstrap debian-archive-keyring
fi
unshare --mount --propagation private mmdebstrap --mode=root --variant=apt --dpkgopt=force-unsafe-io \
  --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
  --include=systemd,systemd-sysv,dbus,openssh-server,sudo,tcsh,curl,wget,openssl,procps,kmod,libatomic1 \
  --include=iproute2,iptables,nftables,conntrack,busybox-static \
  --include=etcd-server,etcd-client,containerd,runc,containernetworking-plugins \
  bookworm "$1"
