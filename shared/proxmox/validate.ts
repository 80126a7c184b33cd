// Rules of a `proxmox` document that span several inputs, and what it says in vain.
import { invalidAt, quoted, warningAt } from '../document/findings';
import type { Failure, Path } from '../errors';
import { isRecord } from '../json';
import { addonWarnings, checkAddons } from '../k3s/addons/addons';
import { DEFAULT_FIXED } from '../k3s/config';
import type { Places } from '../k3s/validate';
import { checkNetwork } from '../k3s/validate-network';
import { checkNodeCount } from '../k3s/validate-spec';
import { cidrContains, prefixLength } from '../network';
import { layOut } from './layout';
import { clusterOn } from './resolve';
import type { ProxmoxSpec } from './schema';
import { disksOf, type Group, groupsOf, nodeNameOf } from './vms';

const MAX_NAME_LENGTH = 63;

export function checkVmLimit({ spec }: Record<string, unknown>): Failure[] {
  if (!isRecord(spec) || !Array.isArray(spec.pools)) return [];
  const workers = spec.pools.filter(isRecord).reduce((sum, pool) => sum + (Number(pool.workers ?? 1) || 0), 0);
  return checkNodeCount(workers + (String(spec.ha_control_plane) === 'true' ? 3 : 1));
}

export function checkSpec(spec: ProxmoxSpec, dropped: Path[]): Failure[] {
  const groups = groupsOf(spec);
  const failures = [...groups.flatMap(checkGroup), ...checkPoolNames(spec), ...checkAccess(spec, groups)];
  const lacksAddressing = dropped.some((path) => /cidr|api_vip|start_index/.test(path.join()));
  if (failures.length > 0 || lacksAddressing) return failures;

  const { vms, failures: full } = layOut(spec);
  const cluster = clusterOn(spec, vms);
  const paths = new Map(groups.flatMap(({ titles, path }) => titles.map((title) => [nodeNameOf(title), path])));
  const places: Places = {
    node: ({ name }) => [...(paths.get(name) ?? []), 'subnet'],
    fixed: { domain: ['spec'], podCidrs: ['spec', 'k3s_cluster_cidr'], serviceCidrs: ['spec', 'k3s_service_cidr'] },
  };
  const network = checkNetwork(cluster.nodes, { ...DEFAULT_FIXED, ...cluster.fixed }, places);
  return [
    ...full,
    // What is wrong with one VM of a subnet is wrong with all of them.
    ...network.filter(({ subject }, index) => network.findIndex((other) => other.subject === subject) === index),
    ...checkAddons(spec, cluster, ['spec', 'k3s_master_node_taints']),
    ...checkVip(spec, groups),
  ];
}

function checkGroup({ spec, path, titles }: Group): Failure[] {
  const { subnet, gw, subnet_mask: mask = prefixLength(subnet) } = spec;
  const slots = disksOf(spec).map(({ slot }) => slot);
  const twice = slots.find((slot, index) => slots.indexOf(slot) < index);
  const longest = titles.at(-1) ?? '';
  return [
    !cidrContains(subnet, gw) && invalidAt([...path, 'gw'], `${gw} is outside the subnet ${subnet}`),
    mask !== prefixLength(subnet) &&
      invalidAt([...path, 'subnet_mask'], `differs from the length of ${subnet}`, 'Remove it: subnet says it all'),
    twice !== undefined && invalidAt([...path, 'disks'], `two disks are ${twice}`, 'Give each an id of its own'),
    longest.length > MAX_NAME_LENGTH &&
      invalidAt(path, `the name ${longest} is longer than ${MAX_NAME_LENGTH} characters`, 'Shorten its parts'),
  ].filter((failure) => failure !== false);
}

function checkPoolNames({ pools = [] }: ProxmoxSpec): Failure[] {
  const names = pools.map(({ name }) => nodeNameOf(name));
  return names.flatMap((name, index) =>
    names.indexOf(name) < index
      ? [invalidAt(['spec', 'pools', index, 'name'], `duplicate pool name ${quoted(name)}`, undefined, 'duplicate')]
      : [],
  );
}

function checkAccess({ proxmox_nodes, connection = {}, private_ssh_key }: ProxmoxSpec, groups: Group[]): Failure[] {
  const unplaced = proxmox_nodes.length === 0 && groups.some(({ spec }) => !spec.node);
  const ofOneHost = (['host', 'host_key', 'user'] as const).filter((key) => key in connection);
  const remedy = "Remove it: each VM is reached at its own address, as its group's ssh_user";
  return [
    ...(unplaced ? [invalidAt(['spec', 'proxmox_nodes'], 'needs at least one host')] : []),
    ...ofOneHost.map((key) => invalidAt(['spec', 'connection', key], 'cannot hold for every VM', remedy)),
    ...(private_ssh_key && connection.private_key
      ? [invalidAt(['spec', 'connection', 'private_key'], 'stands beside private_ssh_key', 'Keep one')]
      : []),
  ];
}

function checkVip({ api_vip: vip, kube_vip_enable }: ProxmoxSpec, groups: Group[]): Failure[] {
  // A router may well be the load balancer.
  if (!kube_vip_enable || !groups.some(({ spec }) => spec.gw === vip)) return [];
  return [
    invalidAt(['spec', 'api_vip'], `${vip} is a gateway's address`, "Give a free address in the masters' subnet"),
  ];
}

export function specWarnings(spec: ProxmoxSpec): string[] {
  const { masters, api_vip: vip = '', k3s_flannel_backend: backend = 'none' } = spec;
  const candidates: [applies: unknown, path: Path, message: string][] = [
    ['exec_ansible' in spec, ['exec_ansible'], 'has no effect: Garboard installs k3s itself'],
    [spec.cilium && backend !== 'none', ['k3s_flannel_backend'], 'has no effect: cilium turns flannel off'],
    [
      spec.kube_vip_enable && !cidrContains(masters.subnet, vip),
      ['api_vip'],
      `is outside the masters' subnet ${masters.subnet}, and kube-vip announces it only there`,
    ],
    [
      spec.ha_control_plane && (masters.node || new Set(spec.proxmox_nodes).size < 3),
      ['ha_control_plane'],
      'the masters share a Proxmox host, so the API does not survive the loss of that host',
    ],
  ];
  return [
    ...candidates.filter(([applies]) => applies).map(([, path, message]) => warningAt(['spec', ...path], message)),
    ...groupsOf(spec)
      .filter((group) => 'subnet_mask' in group.spec)
      .map(({ path }) => warningAt([...path, 'subnet_mask'], 'has no effect: subnet says it all')),
    ...addonWarnings(spec),
  ];
}
