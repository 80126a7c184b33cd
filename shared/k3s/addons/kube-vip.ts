// kube-vip, which keeps the API's virtual address on one live server.
import { ADDRESS_BITS, familyOf } from '../../network';

export const KUBE_VIP = 'kube-vip';
export const DEFAULT_KUBE_VIP_IMAGE = 'ghcr.io/kube-vip/kube-vip:v1.0.1';

export interface KubeVip {
  address: string;
  port: number;
  image: string;
  /** Unset: each server uses that of its default route, whatever its name. */
  device?: string;
}

const namespace = 'kube-system';
const RBAC = 'rbac.authorization.k8s.io';
const READ = ['get', 'list', 'watch'];

function settingsOf({ address, port, device }: KubeVip): Record<string, string | number | boolean> {
  return {
    address,
    port,
    vip_subnet: ADDRESS_BITS[familyOf(address)],
    ...(device && { vip_interface: device }),
    vip_arp: true,
    cp_enable: true,
    cp_namespace: namespace,
    vip_leaderelection: true,
    vip_leaseduration: 5,
    vip_renewdeadline: 3,
    vip_retryperiod: 1,
    // The API's Service address works only once kube-proxy or Cilium does.
    KUBERNETES_SERVICE_HOST: '127.0.0.1',
    KUBERNETES_SERVICE_PORT: port,
  };
}

/** Named as in kube-vip's own manifests, so that these can take the place of an earlier install. */
export function kubeVipObjects(vip: KubeVip): object[] {
  const [role, labels] = ['system:kube-vip-role', { 'app.kubernetes.io/name': 'kube-vip-ds' }];
  const container = {
    name: KUBE_VIP,
    image: vip.image,
    args: ['manager'],
    env: [
      ...Object.entries(settingsOf(vip)).map(([name, value]) => ({ name, value: String(value) })),
      { name: 'vip_nodename', valueFrom: { fieldRef: { fieldPath: 'spec.nodeName' } } },
    ],
    securityContext: { capabilities: { add: ['NET_ADMIN', 'NET_RAW'] } },
  };
  const pod = {
    serviceAccountName: KUBE_VIP,
    hostNetwork: true,
    priorityClassName: 'system-node-critical',
    nodeSelector: { 'node-role.kubernetes.io/control-plane': 'true' },
    tolerations: [{ operator: 'Exists' }],
    containers: [container],
  };
  return [
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: KUBE_VIP, namespace } },
    {
      apiVersion: `${RBAC}/v1`,
      kind: 'ClusterRole',
      metadata: { name: role },
      rules: [
        { apiGroups: ['coordination.k8s.io'], resources: ['leases'], verbs: [...READ, 'create', 'update'] },
        { apiGroups: [''], resources: ['nodes', 'services', 'endpoints', 'pods'], verbs: READ },
        { apiGroups: ['discovery.k8s.io'], resources: ['endpointslices'], verbs: READ },
      ],
    },
    {
      apiVersion: `${RBAC}/v1`,
      kind: 'ClusterRoleBinding',
      metadata: { name: 'system:kube-vip-binding' },
      roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: role },
      subjects: [{ kind: 'ServiceAccount', name: KUBE_VIP, namespace }],
    },
    {
      apiVersion: 'apps/v1',
      kind: 'DaemonSet',
      metadata: { name: 'kube-vip-ds', namespace, labels },
      spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: pod } },
    },
  ];
}
