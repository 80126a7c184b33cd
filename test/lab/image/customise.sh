# Runs inside the Debian root at the start of each lab, and makes it a host: users, sshd, trust and fewer units.
set -eu
export PATH=/usr/sbin:/usr/bin

ssh-keygen -q -t ed25519 -N '' -C lab -f /tmp/id_ed25519
mkdir -p /etc/skel/.ssh /root/.ssh
cp /tmp/id_ed25519.pub /etc/skel/.ssh/authorized_keys
mv /tmp/id_ed25519.pub /root/.ssh/authorized_keys
password=$(openssl passwd -6 "lab pa\$\$'word")
usermod --password "$password" root
for user in ops guarded plain; do useradd --create-home --shell /bin/bash --password "$password" $user; done
useradd --create-home --shell /usr/bin/tcsh --password "$password" quirky
echo 'echo "Welcome to `hostname`"; echo -n "mind the gap"' >/home/quirky/.cshrc
printf '%s\n' 'ops ALL=(ALL) NOPASSWD:ALL' 'quirky ALL=(ALL) NOPASSWD:ALL' 'guarded ALL=(ALL) ALL' >/etc/sudoers.d/lab

rm -f /etc/ssh/ssh_host_* /etc/resolv.conf /var/lib/dbus/machine-id
: >/etc/resolv.conf
: >/etc/machine-id
: >/etc/default/locale
printf '%s\n' 'HostKey /etc/ssh/ssh_host_ed25519_key' 'HostKey /etc/ssh/ssh_host_ecdsa_key' 'LogLevel VERBOSE' \
  'PermitRootLogin yes' >/etc/ssh/sshd_config.d/lab.conf

rm -rf /etc/ssl/certs
mkdir -p /etc/ssl/certs /opt/lab /var/lib/rancher /var/lib/kubelet /etc/systemd/journald.conf.d
mv /tmp/ca.crt /etc/ssl/certs/ca-certificates.crt
ln -sf /etc/ssl/certs/ca-certificates.crt /usr/lib/ssl/cert.pem
printf '[Journal]\nStorage=volatile\nReadKMsg=no\nAudit=\nRateLimitBurst=0\n' >/etc/systemd/journald.conf.d/lab.conf

# A fresh host has none of these on its path, and k3s's installer acts on that.
mkdir /usr/lib/lab
cd /usr/bin
mv etcd etcdctl containerd containerd-shim* ctr /usr/lib/lab/
[ ! -e /usr/sbin/runc ] || mv /usr/sbin/runc /usr/lib/lab/
rm -rf /etc/cni /etc/containerd

# These would touch the machine's kernel or devices, or only cost time.
cd /etc/systemd/system
for unit in etcd.service containerd.service systemd-sysctl.service systemd-binfmt.service \
  proc-sys-fs-binfmt_misc.automount proc-sys-fs-binfmt_misc.mount systemd-modules-load.service modprobe@.service \
  systemd-random-seed.service systemd-pstore.service systemd-remount-fs.service systemd-journald-audit.socket \
  sys-kernel-debug.mount sys-kernel-tracing.mount sys-kernel-config.mount sys-fs-fuse-connections.mount \
  dev-hugepages.mount dev-mqueue.mount getty.target console-getty.service timers.target e2scrub_reap.service \
  systemd-firstboot.service kmod-static-nodes.service systemd-sysusers.service ldconfig.service \
  systemd-journal-catalog-update.service systemd-update-utmp.service systemd-update-utmp-runlevel.service \
  systemd-update-done.service systemd-journal-flush.service systemd-tmpfiles-setup-dev.service; do
  ln -sf /dev/null $unit
done
