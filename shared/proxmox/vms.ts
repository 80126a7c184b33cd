// The VMs that a document asks for.
import type { Path } from '../errors';
import type { Role } from '../k3s/cluster';
import { sortedSet } from '../lists';
import { prefixLength } from '../network';
import type { SecretRef } from '../secrets';
import { DEFAULT_TAGS, DISK_DEFAULTS, type DiskSpec, GROUP_DEFAULTS, type GroupSpec } from './group-schema';
import { DEFAULTS, type ProxmoxSpec } from './schema';
import { type Hardware, tagsIn } from './vm-config';

/** The masters, or one pool. */
export interface Group {
  role: Role;
  spec: GroupSpec;
  path: Path;
  /** Of its VMs, as Proxmox shows them. */
  titles: string[];
  tags: string[];
  startIndex?: number;
}

export interface Place {
  ip: string;
  host: string;
}

export interface Disk extends Pick<DiskSpec, 'discard' | 'ssd'> {
  /** Such as `virtio0`. */
  slot: string;
  size: string;
  /** The document gives its size. If not, a template's larger disk will do. */
  sized: boolean;
  storage: string;
}

export interface Vm extends Place {
  /** Its node's name: its title, in lower case. */
  name: string;
  title: string;
  role: Role;
  image: string;
  pool?: string;
  /** Where the template's disks are copied to. */
  storage: string;
  hardware: Hardware;
  disks: Disk[];
  boot: string;
  scsihw: string;
  bridge: string;
  vlan?: number;
  prefix: number;
  gateway: string;
  tags: string[];
  user: string;
  password?: SecretRef;
  sshKeys?: string;
  nameserver?: string;
  searchDomain?: string;
}

export const nodeNameOf = (title: string): string => title.toLowerCase();

export function clusterTagOf({ cluster_name = DEFAULTS.cluster_name }: ProxmoxSpec): string {
  return `cluster-${cluster_name}`;
}

export function groupsOf(spec: ProxmoxSpec): Group[] {
  const { cluster_name: cluster = DEFAULTS.cluster_name, masters, pools = [] } = spec;
  const numbered = (stem: string, count: number): string[] =>
    Array.from({ length: count }, (_, index) => `${cluster}-${stem}-node-${index}`);
  return [
    {
      role: 'server',
      spec: masters,
      path: ['spec', 'masters'],
      titles: numbered('control', spec.ha_control_plane ? 3 : 1),
      tags: [...(masters.tags ?? DEFAULT_TAGS.server), clusterTagOf(spec), 'control-node'],
      startIndex: masters.master_start_index,
    },
    ...pools.map((pool, index): Group => ({
      role: 'agent',
      spec: pool,
      path: ['spec', 'pools', index],
      titles: numbered(`${pool.name}-worker`, pool.workers ?? 1),
      tags: [...(pool.tags ?? DEFAULT_TAGS.agent), clusterTagOf(spec), `${pool.name}-pool`, 'worker-node'],
      startIndex: pool.worker_start_index,
    })),
  ];
}

export function disksOf({ disks = [{}] }: GroupSpec): Disk[] {
  return disks.map((disk) => {
    const { type, id, ...rest } = { ...DISK_DEFAULTS, ...disk };
    return { slot: `${type}${id}`, sized: 'size' in disk, ...rest };
  });
}

/** The hosts, pools, storages, bridges and tags that a document names. */
export function namesIn(spec: ProxmoxSpec): string[] {
  const ofGroups = groupsOf(spec).flatMap(({ spec: group, tags }) => [
    ...[group.node, group.pool, group.bridge].flatMap((name) => name ?? []),
    ...disksOf(group).map(({ storage }) => storage),
    ...tagsIn(tags.join()),
  ]);
  return sortedSet([...spec.proxmox_nodes, ...ofGroups]);
}

export function bootDevices(boot: string): string[] {
  return boot.replace('order=', '').split(';');
}

export function vmOf(spec: ProxmoxSpec, group: Group, title: string, place: Place): Vm {
  const { vm_boot: boot, vm_cpu_type: cpu, vm_sockets: sockets } = { ...DEFAULTS, ...spec };
  const own = { ...GROUP_DEFAULTS, ...group.spec };
  const disks = disksOf(own);
  const bootDisk = disks.find(({ slot }) => bootDevices(boot).includes(slot)) ?? disks[0] ?? DISK_DEFAULTS;
  return {
    name: nodeNameOf(title),
    title,
    role: group.role,
    ...place,
    image: own.image,
    pool: own.pool,
    storage: bootDisk.storage,
    hardware: { cores: own.cores, sockets, memory: own.memory, cpu },
    disks,
    boot,
    scsihw: own.scsihw,
    bridge: own.bridge,
    vlan: own.tag > 0 ? own.tag : undefined,
    prefix: prefixLength(own.subnet),
    gateway: own.gw,
    tags: group.tags,
    user: own.ssh_user,
    password: own.user_password,
    sshKeys: own.ssh_keys || undefined,
    nameserver: spec.cloudinit_nameserver,
    searchDomain: spec.cloudinit_search_domain,
  };
}
