// k3s's flags, by command. `name!` is a switch, and `name*` may be given several times.
export type FlagKind = 'text' | 'switch' | 'list';
export type FlagTable = Record<string, FlagKind>;

function table(names: string): FlagTable {
  const kinds: FlagTable = { '!': 'switch', '*': 'list' };
  const entries = names.trim().split(/\s+/);
  return Object.fromEntries(entries.map((name) => [name.replace(/[!*]$/, ''), kinds[name.at(-1)!] ?? 'text']));
}

const general = 'config debug! log alsologtostderr! data-dir';

const node = `${general} v vmodule token token-file server node-name with-node-id! node-label* node-taint*
  image-credential-provider-bin-dir image-credential-provider-config selinux! lb-server-port protect-kernel-defaults!
  container-runtime-endpoint default-runtime image-service-endpoint pause-image snapshotter private-registry
  disable-default-registry-endpoint! nonroot-devices! node-ip* bind-address node-external-ip* node-internal-dns*
  node-external-dns* resolv-conf flannel-iface flannel-conf flannel-cni-conf kubelet-arg* kube-proxy-arg*
  enable-pprof! rootless! prefer-bundled-bin! docker! vpn-auth vpn-auth-file`;

const snapshots = `etcd-snapshot-dir etcd-snapshot-compress! etcd-snapshot-retention etcd-s3! etcd-s3-endpoint
  etcd-s3-endpoint-ca etcd-s3-skip-ssl-verify! etcd-s3-access-key etcd-s3-secret-key etcd-s3-session-token
  etcd-s3-bucket etcd-s3-bucket-lookup-type etcd-s3-region etcd-s3-folder etcd-s3-retention etcd-s3-proxy
  etcd-s3-config-secret etcd-s3-insecure! etcd-s3-timeout`;

export const agentFlags = table(`${node} disable-apiserver-lb!`);

export const serverFlags = table(`${node} ${snapshots} https-listen-port advertise-address advertise-port tls-san*
  tls-san-security! cluster-cidr* service-cidr* service-node-port-range cluster-dns* cluster-domain flannel-backend
  flannel-ipv6-masq! flannel-external-ip! egress-selector-mode servicelb-namespace write-kubeconfig
  write-kubeconfig-mode write-kubeconfig-group agent-token agent-token-file cluster-init! cluster-reset!
  cluster-reset-restore-path kube-apiserver-arg* etcd-arg* kube-controller-manager-arg* kube-scheduler-arg*
  kube-cloud-controller-manager-arg* helm-controller-arg* datastore-endpoint datastore-cafile datastore-certfile
  datastore-keyfile etcd-expose-metrics! etcd-disable-snapshots! etcd-snapshot-name etcd-snapshot-schedule-cron
  etcd-snapshot-reconcile-interval disable* disable-scheduler! disable-cloud-controller! disable-kube-proxy!
  disable-network-policy! disable-helm-controller! embedded-registry! supervisor-metrics! helm-job-image
  default-local-storage-path system-default-registry secrets-encryption! secrets-encryption-provider disable-agent!
  disable-apiserver! disable-controller-manager! disable-etcd! supervisor-port apiserver-port apiserver-bind-address
  kine-tls! kube-controller-arg* kube-cloud-controller-arg*`);

export const snapshotFlags = table(`${general} ${snapshots} node-name etcd-token etcd-server name output`);
export const certificateFlags = table(`${general} service* output`);
export const tokenFlags = table(`${general} token server new-token kubeconfig`);

/** Other names for flags, each with the flags that it may stand for. */
export function aliasesOf(name: string): string[] {
  const short: Record<string, string[]> = {
    c: ['config'],
    t: ['token', 'etcd-token'],
    s: ['server', 'etcd-server', 'service'],
    d: ['data-dir'],
    i: ['node-ip'],
    l: ['log'],
    o: ['write-kubeconfig', 'output'],
    dir: ['etcd-snapshot-dir'],
  };
  return short[name] ?? (/^(s3|snapshot-)/.test(name) ? [`etcd-${name}`] : []);
}

export const flagVariables: Record<string, string> = {
  config: 'K3S_CONFIG_FILE',
  token: 'K3S_TOKEN',
  'etcd-token': 'K3S_TOKEN',
  'token-file': 'K3S_TOKEN_FILE',
  server: 'K3S_URL',
  'data-dir': 'K3S_DATA_DIR',
  'node-name': 'K3S_NODE_NAME',
  'agent-token': 'K3S_AGENT_TOKEN',
  'agent-token-file': 'K3S_AGENT_TOKEN_FILE',
  'cluster-init': 'K3S_CLUSTER_INIT',
  'cluster-reset': 'K3S_CLUSTER_RESET',
  'write-kubeconfig': 'K3S_KUBECONFIG_OUTPUT',
  'write-kubeconfig-mode': 'K3S_KUBECONFIG_MODE',
  'datastore-endpoint': 'K3S_DATASTORE_ENDPOINT',
  'etcd-s3-access-key': 'AWS_ACCESS_KEY_ID',
  'etcd-s3-secret-key': 'AWS_SECRET_ACCESS_KEY',
};
