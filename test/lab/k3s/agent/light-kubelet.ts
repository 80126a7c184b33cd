// In a light lab a node runs no pods. It only registers and heartbeats.
import { tolerate } from '../http';
import { checkArguments, read, retry, sleep, version } from '../system';
import type { NodeContext } from './agent';
import { taintsOf } from './labels';
import { hasOwnCni, offerCni } from './pod-network';

export async function startLightKubelet(context: NodeContext): Promise<void> {
  const { api, config, name, ips, externalIps, flannel, metadata } = context;
  await checkArguments('kubelet', config.list('kubelet-arg'));
  if (context.kubeProxy) await checkArguments('kube-proxy', config.list('kube-proxy-arg'));

  const isReady = (): boolean => flannel || hasOwnCni();
  const statusOf = (ready: boolean): object => ({
    addresses: [
      ...ips.map((address) => ({ type: 'InternalIP', address })),
      ...externalIps.map((address) => ({ type: 'ExternalIP', address })),
      { type: 'Hostname', address: name },
    ],
    nodeInfo: {
      kubeletVersion: version,
      machineID: read('/etc/machine-id').trim(),
      bootID: read('/proc/sys/kernel/random/boot_id').trim(),
      operatingSystem: 'linux',
      architecture: 'amd64',
    },
    conditions: [
      {
        type: 'Ready',
        status: ready ? 'True' : 'False',
        reason: ready ? 'KubeletReady' : 'KubeletNotReady',
        message: ready
          ? 'kubelet is posting ready status'
          : 'container runtime network not ready: cni plugin not initialized',
        lastHeartbeatTime: new Date(),
        lastTransitionTime: new Date(),
      },
    ],
  });
  const report = (): Promise<unknown> => {
    const { addresses, ...status } = statusOf(isReady()) as { addresses: object[] };
    const replaced = [...addresses, { $patch: 'replace' }];
    return api.patch(`/api/v1/nodes/${name}/status`, { status: { ...status, addresses: replaced } }, 'strategic-merge');
  };

  const labels = { 'kubernetes.io/hostname': name, 'kubernetes.io/os': 'linux', 'kubernetes.io/arch': 'amd64' };
  const node = {
    metadata: { name, ...metadata, labels: { ...labels, ...metadata.labels } },
    spec: { taints: taintsOf(config) },
    status: statusOf(isReady()),
  };
  const register = async (): Promise<void> => {
    if (await api.post('/api/v1/nodes', node).catch(tolerate(409))) return;
    await api.patch(`/api/v1/nodes/${name}`, { metadata });
    await report();
  };
  await retry(500, register, 'Unable to register node with API server');

  const renewLease = (): Promise<unknown> => {
    const spec = {
      holderIdentity: name,
      leaseDurationSeconds: 40,
      renewTime: new Date().toISOString().replace('Z', '000Z'),
    };
    const lease = { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', metadata: { name }, spec };
    const path = `/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/${name}?fieldManager=kubelet&force=true`;
    return api.call('PATCH', path, lease, 'application/apply-patch+yaml');
  };
  await retry(500, renewLease, 'Failed to ensure lease exists');
  void (async () => {
    for (;;) {
      const renewedAt = Date.now();
      await sleep(10_000);
      await retry(2000, renewLease);
      // After a long silence the servers have marked it Unknown.
      if (Date.now() - renewedAt > 25_000) await retry(2000, () => report().catch(tolerate(404)));
    }
  })();

  if (isReady()) return;
  offerCni([]);
  void (async () => {
    while (!isReady()) await sleep(300);
    await retry(1000, report);
  })();
}
