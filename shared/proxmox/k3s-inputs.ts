// The module's `k3s_*` inputs, and the flags of k3s that they stand for.
import { quote } from 'shlex';
import type * as z from 'zod';
import { list, optional, type ShapeOf } from '../document/structures';
import { boolean, cidr, exactText, text } from '../document/values';
import type { Role } from '../k3s/cluster';
import { checkFlag } from '../k3s/flag-rules';
import { markFlagValue } from '../k3s/flags';
import { readVersion } from '../k3s/schema';

const EVERY_ADDRESS = ['bind-address=0.0.0.0'];
const NONE: string[] = [];

const FLAG_INPUTS = {
  k3s_cloud_controller_disable: input('server', 'disable-cloud-controller', true, "Turn off k3s's cloud controller."),
  k3s_disable: input('server', 'disable', NONE, 'Packaged components to leave out, such as `traefik`.'),
  k3s_flannel_backend: input('server', 'flannel-backend', 'vxlan', "flannel's backend. `cilium` turns flannel off."),
  k3s_kube_apiserver_args: input('server', 'kube-apiserver-arg', NONE, "The API server's arguments."),
  k3s_kube_control_manag_args: input(
    'server',
    'kube-controller-manager-arg',
    EVERY_ADDRESS,
    "The controller manager's arguments.",
  ),
  k3s_kube_proxy_args: input('server', 'kube-proxy-arg', EVERY_ADDRESS, "kube-proxy's arguments on the masters."),
  k3s_kube_proxy_disable: input('server', 'disable-kube-proxy', false, 'Turn off kube-proxy, as `cilium` does.'),
  k3s_kube_sched_args: input('server', 'kube-scheduler-arg', EVERY_ADDRESS, "The scheduler's arguments."),
  k3s_master_kubelet_args: input('server', 'kubelet-arg', NONE, "The kubelet's arguments on the masters."),
  k3s_master_node_labels: input('server', 'node-label', NONE, "The masters' labels, each as `key=value`."),
  k3s_master_node_taints: input('server', 'node-taint', NONE, "The masters' taints, each as `key=value:Effect`."),
  k3s_network_policy_disable: input(
    'server',
    'disable-network-policy',
    false,
    'Turn off the network policy controller, as `cilium` does.',
  ),
  k3s_sans: input('server', 'tls-san', NONE, "More names and addresses for the API's certificate."),
  k3s_secrets_encryption_enable: input(
    'server',
    'secrets-encryption',
    true,
    'Encrypt Secrets in etcd. It cannot change later.',
  ),
  k3s_snapshotter: input(
    undefined,
    'snapshotter',
    'native',
    "containerd's snapshotter. `overlayfs` takes far less disk.",
  ),
  k3s_worker_kubelet_args: input('agent', 'kubelet-arg', NONE, "The kubelet's arguments on the workers."),
  k3s_worker_node_labels: input('agent', 'node-label', NONE, "The workers' labels, each as `key=value`."),
  k3s_worker_node_taints: input('agent', 'node-taint', NONE, "The workers' taints, each as `key=value:Effect`."),
  k3s_worker_protect_kernel_defaults: input(
    'agent',
    'protect-kernel-defaults',
    false,
    "Make a worker's kubelet refuse kernel settings that differ from its own.",
  ),
  k3s_write_kubeconfig_mode: input(
    'server',
    'write-kubeconfig-mode',
    '640',
    'The mode of the kubeconfig on each master.',
  ),
};

export const DEFAULT_RANGES = { pods: '10.86.0.0/16', services: '10.88.0.0/16' };
export const DEFAULT_VERSION = 'stable';

type Value = boolean | string | string[];

interface FlagInput<T extends Value> {
  /** Unset: both. */
  role?: Role;
  flag: string;
  fallback: T;
  description: string;
}

type FlagInputs = { [Name in keyof typeof FLAG_INPUTS]?: (typeof FLAG_INPUTS)[Name]['fallback'] };

export interface K3sInputs extends FlagInputs {
  k3s_version?: string;
  k3s_cluster_cidr?: string;
  k3s_service_cidr?: string;
}

type Widened<T> = T extends boolean ? boolean : T extends string ? string : string[];

function input<T extends Value>(
  role: Role | undefined,
  flag: string,
  fallback: T,
  description: string,
): FlagInput<Widened<T>> {
  return { role, flag, fallback: fallback as Value as Widened<T>, description };
}

function schemaOf({ flag, fallback }: FlagInput<Value>): z.ZodType<Value> {
  if (typeof fallback === 'boolean') return boolean();
  const read = flag === 'write-kubeconfig-mode' ? exactText : text;
  const value = read((written) => checkFlag(flag, written) ?? markFlagValue(flag, written));
  return Array.isArray(fallback) ? list(value) : value;
}

export function k3sInputs(): ShapeOf<K3sInputs> {
  const flags = Object.entries(FLAG_INPUTS).map(([name, it]) => [
    name,
    optional(schemaOf(it), it.description, it.fallback),
  ]);
  return {
    k3s_version: optional(
      exactText(readVersion),
      'A release such as `v1.34.3+k3s1`, or a channel. A channel is resolved once, at creation.',
      DEFAULT_VERSION,
    ),
    k3s_cluster_cidr: optional(cidr(), "The range for pods' addresses. It cannot change later.", DEFAULT_RANGES.pods),
    k3s_service_cidr: optional(
      cidr(),
      "The range for Services' addresses. It cannot change later.",
      DEFAULT_RANGES.services,
    ),
    ...(Object.fromEntries(flags) as ShapeOf<FlagInputs>),
  };
}

/** As a `k3s` document would list them. */
export function flagsFor(role: Role, inputs: K3sInputs): string[] {
  const flags = Object.entries(FLAG_INPUTS)
    .filter(([, it]) => (it.role ?? role) === role)
    .flatMap(([name, { flag, fallback }]) =>
      [inputs[name as keyof FlagInputs] ?? fallback].flat().map((value) => quote(`--${flag}=${value}`)),
    );
  return role === 'server' ? [...flags, '--etcd-expose-metrics'] : flags;
}
