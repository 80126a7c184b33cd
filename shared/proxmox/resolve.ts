// From a `proxmox` document and its VMs to the k3s cluster on them.
import { definedOnly } from '../json';
import type { FixedSettings, K3sCluster, Role } from '../k3s/cluster';
import type { NodeSpec } from '../k3s/node-schema';
import { resolveCluster } from '../k3s/resolve';
import type { K3sSpec } from '../k3s/schema';
import { DEFAULT_RANGES, DEFAULT_VERSION, flagsFor } from './k3s-inputs';
import type { ProxmoxSpec } from './schema';
import type { Vm } from './vms';

/** Whoever these wait for takes them off a node, so Garboard must not put them back. */
const PASSING_TAINTS = ['node.cilium.io/agent-not-ready', 'node.cloudprovider.kubernetes.io/uninitialized'];

/** The `k3s` document that would ask for the same. `fixed` is what a cluster that exists was founded with. */
function k3sSpecOf(spec: ProxmoxSpec, vms: Vm[], fixed?: FixedSettings): K3sSpec {
  const connection = definedOnly({ private_key: spec.private_ssh_key, ...spec.connection });
  const nodes = (role: Role): Record<string, NodeSpec> => {
    const flags = flagsFor(role, spec);
    const entries = vms
      .filter((vm) => vm.role === role)
      .map(({ name, ip, user, password }) => {
        // Where there is a key, the password is for sudo alone.
        const login = definedOnly({ user, [connection.private_key ? 'sudo_password' : 'password']: password });
        return [name, { ip, flags, connection: { ...login, ...connection } }] as const;
      });
    return Object.fromEntries(entries);
  };
  return {
    ...spec,
    k3s_version: spec.k3s_version ?? (spec.k3s_install_env_vars?.INSTALL_K3S_CHANNEL ? undefined : DEFAULT_VERSION),
    cidr: {
      pods: spec.k3s_cluster_cidr ?? fixed?.podCidrs.join() ?? DEFAULT_RANGES.pods,
      services: spec.k3s_service_cidr ?? fixed?.serviceCidrs.join() ?? DEFAULT_RANGES.services,
    },
    servers: nodes('server'),
    agents: nodes('agent'),
  };
}

export function clusterOn(spec: ProxmoxSpec, vms: Vm[], fixed?: FixedSettings): K3sCluster {
  const cluster = resolveCluster(k3sSpecOf(spec, vms, fixed));
  const nodes = cluster.nodes.map((node) => {
    const taints = node.initialTaints.filter(({ key }) => !PASSING_TAINTS.includes(key));
    return { ...node, fields: { ...node.fields, taints } };
  });
  return { ...cluster, nodes };
}
