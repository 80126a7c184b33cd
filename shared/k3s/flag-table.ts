// Every flag of `k3s server` and `k3s agent`.
import type { Role } from './cluster';

/** `list`: repeatable. `csv`: repeatable, and k3s also splits each value at commas. */
export type FlagType = 'switch' | 'text' | 'list' | 'csv';

export interface Flag {
  type: FlagType;
  /** Unset: both roles take it. */
  only?: Role;
}

function flagsOf(only: Role | undefined, names: Partial<Record<FlagType, string>>): [string, Flag][] {
  return Object.entries(names).flatMap(([type, words]) =>
    words.split(/\s+/).map((name): [string, Flag] => [name, { type: type as FlagType, only }]),
  );
}

export const FLAGS: ReadonlyMap<string, Flag> = new Map([
  ...flagsOf(undefined, {
    switch: `alsologtostderr debug disable-default-registry-endpoint docker enable-pprof nonroot-devices
      prefer-bundled-bin protect-kernel-defaults rootless selinux with-node-id`,
    text: `bind-address config container-runtime-endpoint data-dir default-runtime flannel-cni-conf flannel-conf
      flannel-iface image-credential-provider-bin-dir image-credential-provider-config image-service-endpoint
      lb-server-port log node-name pause-image private-registry resolv-conf server snapshotter token token-file v
      vmodule vpn-auth vpn-auth-file`,
    list: 'airgap-extra-registry kube-proxy-arg kubelet-arg',
    csv: 'node-external-dns node-external-ip node-internal-dns node-ip node-label node-taint',
  }),
  ...flagsOf('agent', { switch: 'disable-apiserver-lb' }),
  ...flagsOf('server', {
    switch: `cluster-init cluster-reset disable-agent disable-apiserver disable-cloud-controller
      disable-controller-manager disable-etcd disable-helm-controller disable-kube-proxy disable-network-policy
      disable-scheduler embedded-registry etcd-disable-snapshots etcd-expose-metrics etcd-s3 etcd-s3-insecure
      etcd-s3-skip-ssl-verify etcd-snapshot-compress flannel-external-ip flannel-ipv6-masq kine-tls secrets-encryption
      supervisor-metrics tls-san-security`,
    text: `advertise-address advertise-port agent-token agent-token-file apiserver-bind-address apiserver-port
      cluster-domain cluster-reset-restore-path datastore-cafile datastore-certfile datastore-endpoint datastore-keyfile
      default-local-storage-path egress-selector-mode etcd-s3-access-key etcd-s3-bucket etcd-s3-bucket-lookup-type
      etcd-s3-config-secret etcd-s3-endpoint etcd-s3-endpoint-ca etcd-s3-folder etcd-s3-proxy etcd-s3-region
      etcd-s3-retention etcd-s3-secret-key etcd-s3-session-token etcd-s3-timeout etcd-snapshot-dir etcd-snapshot-name
      etcd-snapshot-reconcile-interval etcd-snapshot-retention etcd-snapshot-schedule-cron flannel-backend
      helm-job-image https-listen-port secrets-encryption-provider service-node-port-range servicelb-namespace
      supervisor-port system-default-registry write-kubeconfig write-kubeconfig-group write-kubeconfig-mode
      write-kubeconfig-name`,
    list: `etcd-arg helm-controller-arg kube-apiserver-arg kube-cloud-controller-arg kube-cloud-controller-manager-arg
      kube-controller-arg kube-controller-manager-arg kube-scheduler-arg`,
    csv: 'cluster-cidr cluster-dns disable service-cidr tls-san',
  }),
]);

export const SHORT_FLAGS: ReadonlyMap<string, string> = new Map(
  Object.entries({
    c: 'config',
    d: 'data-dir',
    i: 'node-ip',
    l: 'log',
    o: 'write-kubeconfig',
    s: 'server',
    t: 'token',
  }),
);

/** The variables that k3s reads in place of a flag. */
export const FLAG_VARIABLES: ReadonlyMap<string, string> = new Map([
  ...`agent-token agent-token-file cluster-init cluster-reset data-dir datastore-cafile datastore-certfile
    datastore-endpoint datastore-keyfile debug lb-server-port node-name resolv-conf selinux system-default-registry
    token token-file vpn-auth vpn-auth-file`
    .split(/\s+/)
    .map((flag): [string, string] => [`K3S_${flag.toUpperCase().replaceAll('-', '_')}`, flag]),
  ['K3S_CONFIG_FILE', 'config'],
  ['K3S_KUBECONFIG_GROUP', 'write-kubeconfig-group'],
  ['K3S_KUBECONFIG_MODE', 'write-kubeconfig-mode'],
  ['K3S_KUBECONFIG_OUTPUT', 'write-kubeconfig'],
  ['K3S_URL', 'server'],
]);

/** A server whose value differs from the others' cannot join, or undoes their work. */
export const CRITICAL_FLAGS: readonly string[] = `cluster-cidr cluster-dns cluster-domain disable
  disable-cloud-controller disable-helm-controller disable-kube-proxy disable-network-policy egress-selector-mode
  embedded-registry flannel-backend flannel-external-ip flannel-ipv6-masq secrets-encryption
  secrets-encryption-provider service-cidr supervisor-metrics`.split(/\s+/);
