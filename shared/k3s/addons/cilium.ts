// Cilium, as a chart that k3s's own Helm controller installs.
import { Refusal } from '../../document/values';
import type { Taint } from '../../kubernetes/node';
import { familyOf } from '../../network';
import type { K3sConfig, K3sNode } from '../cluster';
import { setHelmValues, type HelmValues } from './helm-values';

export const CILIUM = 'cilium';
/** A chart with no version would move to the newest each time its Job runs. */
export const DEFAULT_CILIUM_VERSION = '1.18.2';
export const DEFAULT_HELM_FLAGS = 'k8sServicePort=6443,ipam.mode=kubernetes,operator.replicas=1';

/** Cilium takes the place of all three. */
export const CILIUM_FLAGS: K3sConfig = {
  'flannel-backend': 'none',
  'disable-network-policy': true,
  'disable-kube-proxy': true,
};

export interface Cilium {
  version: string;
  helmFlags: string;
  /** Unset where the document leaves them to the cluster. */
  podCidrs?: string[];
  /** Where every node, server or agent, has the API on its own loopback. */
  localApiPort: number;
  nodes: K3sNode[];
}

/** What the Job that installs a bootstrap chart tolerates, by key, with the effect if only one. */
const JOB_TOLERATIONS = new Map<string, Taint['effect'] | undefined>([
  ['CriticalAddonsOnly', undefined],
  ['node-role.kubernetes.io/control-plane', 'NoSchedule'],
  ['node-role.kubernetes.io/etcd', 'NoExecute'],
  ['node.cloudprovider.kubernetes.io/uninitialized', 'NoSchedule'],
]);

function hardTaints({ initialTaints }: K3sNode): Taint[] {
  return initialTaints.filter(({ effect }) => effect !== 'PreferNoSchedule');
}

export function taintsAgainstInstall(server: K3sNode): Taint[] {
  return hardTaints(server).filter(
    ({ key, effect }) => !JOB_TOLERATIONS.has(key) || (JOB_TOLERATIONS.get(key) ?? effect) !== effect,
  );
}

function ciliumValues({ version, helmFlags, podCidrs, localApiPort, nodes }: Cilium): HelmValues {
  const ranges = (family: string): string[] => podCidrs?.filter((range) => familyOf(range) === family) ?? [];
  const [ipv4, ipv6] = [ranges('IPv4'), ranges('IPv6')];
  const pools = {
    ...(ipv4.length > 0 && { clusterPoolIPv4PodCIDRList: ipv4 }),
    ...(ipv6.length > 0 && { clusterPoolIPv6PodCIDRList: ipv6 }),
  };
  const base = {
    kubeProxyReplacement: /^1\.(\d|1[0-3])\./.test(version) ? 'strict' : true,
    ipam: podCidrs ? { operator: pools } : { mode: 'kubernetes' },
    ...(ipv6.length > 0 && { ipv4: { enabled: ipv4.length > 0 }, ipv6: { enabled: true } }),
    // No node turns Ready until the operator has run somewhere.
    ...(nodes.every((node) => hardTaints(node).length > 0) && { operator: { tolerations: [{ operator: 'Exists' }] } }),
  };
  const values = setHelmValues(base, helmFlags);
  if (values instanceof Refusal) throw new RangeError(`cilium_helm_flags ${values.cause}`);
  // The Service's address needs Cilium, and a virtual one may too. A port alone is meant for the virtual one.
  return values.k8sServiceHost ? values : { ...values, k8sServiceHost: '127.0.0.1', k8sServicePort: localApiPort };
}

export function ciliumObjects(cilium: Cilium): object[] {
  return [
    {
      apiVersion: 'helm.cattle.io/v1',
      kind: 'HelmChart',
      metadata: { name: CILIUM, namespace: 'kube-system' },
      spec: {
        repo: 'https://helm.cilium.io/',
        chart: 'cilium',
        version: cilium.version,
        targetNamespace: 'kube-system',
        // On a server's own network, since pods have none yet.
        bootstrap: true,
        // The default answers a failed upgrade by uninstalling, which would take the pods' network away.
        failurePolicy: 'abort',
        valuesContent: JSON.stringify(ciliumValues(cilium)),
      },
    },
  ];
}
