// The real containerd, kubelet and kube-proxy.
import { once } from 'node:events';
import { cpSync, existsSync } from 'node:fs';
import { createServer } from 'node:http';
import { connect, type AddressInfo } from 'node:net';
import { bytesOf } from '../http';
import { kubeconfigOf } from '../kubeconfig';
import { argumentsOf, checkArguments, execute, retry, sha256, startComponent, version, write } from '../system';
import type { NodeContext } from './agent';
import { cniFolderOf, startPodNetwork } from './pod-network';

const socket = '/run/k3s/containerd/containerd.sock';

const reachable = async (address: { path: string } | { port: number }): Promise<void> => {
  const connection = connect(address as { path: string });
  await once(connection, 'connect');
  connection.destroy();
};

async function startContainerd(context: NodeContext): Promise<void> {
  const { dataDir } = context.config;
  // k3s's uninstall script knows a pod's shim by this path.
  const bin = `${dataDir}/data/${sha256(version)}/bin`;
  cpSync('/usr/lib/lab/containerd-shim-runc-v2', `${bin}/containerd-shim-runc-v2`, { force: false });
  process.env.PATH = `${bin}:${process.env.PATH}`;

  const file = write(
    `${dataDir}/agent/etc/containerd/config.toml`,
    `version = 2
root = "${dataDir}/agent/containerd"
state = "/run/k3s/containerd"
disabled_plugins = ["io.containerd.internal.v1.opt"]
[grpc]
  address = "${socket}"
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "lab.test/pause:1"
  restrict_oom_score_adj = true
  disable_apparmor = true
  [plugins."io.containerd.grpc.v1.cri".cni]
    bin_dir = "/usr/lib/cni"
    conf_dir = "${cniFolderOf(context)}"
`,
  );
  startComponent('containerd', ['--config', file]);
  await retry(50, () => reachable({ path: socket }));
  const imported = `${dataDir}/agent/containerd/imported`;
  if (existsSync(imported)) return;
  await execute('ctr', ['--address', socket, '--namespace', 'k8s.io', 'images', 'import', '/opt/lab/images.tar']);
  write(imported, '');
}

/** The kubelet calls the API through this, so that its Node reports the k3s release as real k3s's does. */
async function startVersionProxy({ api }: NodeContext): Promise<string> {
  const server = createServer({ keepAliveTimeout: 120_000 }, (request, response) => {
    if (request.method === 'GET' || !request.url!.startsWith('/api/v1/nodes')) return api.forward(request, response);
    bytesOf(request).then(
      (body) => api.forward(request, response, body.toString().replace(/(?<="kubeletVersion":")[^"]+/, version)),
      () => response.destroy(),
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

export async function startKubelet(context: NodeContext): Promise<void> {
  const { config, name, ips, serverCa } = context;
  const folder = `${config.dataDir}/agent`;
  startPodNetwork(context);
  await startContainerd(context);

  const settings = {
    apiVersion: 'kubelet.config.k8s.io/v1beta1',
    kind: 'KubeletConfiguration',
    contentType: 'application/json',
    containerRuntimeEndpoint: `unix://${socket}`,
    cgroupDriver: 'cgroupfs',
    failSwapOn: false,
    oomScoreAdj: 0,
    resolvConf: '',
    clusterDNS: context.clusterDns,
    clusterDomain: context.clusterDomain,
    imageGCHighThresholdPercent: 100,
    evictionHard: { 'memory.available': '10Mi' },
    tlsCertFile: `${folder}/serving-kubelet.crt`,
    tlsPrivateKeyFile: `${folder}/serving-kubelet.key`,
    authentication: { x509: { clientCAFile: `${folder}/client-ca.crt` } },
  };
  const kubelet = {
    config: write(`${folder}/etc/kubelet.json`, JSON.stringify(settings)),
    kubeconfig: write(
      `${folder}/kubelet.kubeconfig`,
      kubeconfigOf(await startVersionProxy(context), serverCa, context.kubelet),
    ),
    'hostname-override': name,
    'node-ip': ips.join(),
    'node-labels': config.items('node-label').join() || undefined,
    'register-with-taints': config.items('node-taint').join() || undefined,
  };
  startComponent('kubelet', argumentsOf(kubelet, config.list('kubelet-arg')));
  await checkArguments('kube-proxy', context.kubeProxy ? config.list('kube-proxy-arg') : []);
  await retry(100, () => reachable({ port: 10250 }));
  if (!context.kubeProxy) return;

  await retry(100, () => context.api.get(`/api/v1/nodes/${name}`));
  const proxy = {
    kubeconfig: write(`${folder}/kubeproxy.kubeconfig`, kubeconfigOf(context.url, serverCa, context.proxy!)),
    'hostname-override': name,
    'cluster-cidr': context.clusterCidrs.join(),
    'proxy-mode': 'iptables',
    'conntrack-max-per-core': 0,
    'conntrack-tcp-timeout-established': '0s',
    'conntrack-tcp-timeout-close-wait': '0s',
    'oom-score-adj': 0,
  };
  startComponent('kube-proxy', argumentsOf(proxy, config.list('kube-proxy-arg')));
}
