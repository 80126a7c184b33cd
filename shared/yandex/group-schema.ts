import type * as z from 'zod';
import { nodeLabels } from '../cloud/node-labels';
import { list, map, object, optional } from '../document/structures';
import { boolean, integer, matching, oneOf, parsed, Refusal, text } from '../document/values';
import * as syntax from '../kubernetes/syntax';
import * as input from './inputs';
import { windowsSchema, type Window } from './maintenance';
import type { Labels } from './messages';

export interface GroupSpec {
  description?: string;
  labels?: Labels;
  version?: string;
  node_labels?: Labels;
  node_taints?: string[];
  allowed_unsafe_sysctls?: string[];
  platform_id?: string;
  nat?: boolean;
  metadata?: Labels;
  cores?: number;
  core_fraction?: number;
  memory?: number;
  gpus?: number;
  boot_disk_type?: string;
  boot_disk_size?: number;
  preemptible?: boolean;
  placement_group_id?: string;
  fixed_scale?: { size: number };
  auto_scale?: { min: number; max: number; initial?: number };
  auto_upgrade?: boolean;
  auto_repair?: boolean;
  maintenance_windows?: Window[];
  security_group_ids?: string[];
  network_acceleration_type?: string;
  container_runtime_type?: string;
  max_expansion?: number;
  max_unavailable?: number;
}

export const GROUP_DEFAULTS = {
  nat: false,
  cores: 2,
  core_fraction: 100,
  memory: 2,
  gpus: 0,
  boot_disk_type: 'network-hdd',
  boot_disk_size: 64,
  preemptible: false,
  auto_upgrade: true,
  auto_repair: true,
};

/** Yandex's own. */
export const DEPLOY_DEFAULTS = { max_expansion: 3, max_unavailable: 0 };

const DISK_TYPES = ['network-hdd', 'network-ssd', 'network-nvme', 'network-ssd-nonreplicated', 'network-ssd-io-m3'];
const SYSCTL = /^(?=.{1,253}$)([a-z0-9]([-_a-z0-9]*[a-z0-9])?\.)*([a-z0-9][-_a-z0-9]*)?[a-z0-9*]$/;
const MAX_NODES = 1000;

export function groupSchema(): z.ZodType<GroupSpec> {
  const defaults = { ...GROUP_DEFAULTS, ...DEPLOY_DEFAULTS };
  const count = integer(0, MAX_NODES);
  const fixedScale = object({ size: count.describe('How many nodes.') });
  const autoScale = object({
    min: count.describe('The fewest nodes.'),
    max: integer(1, MAX_NODES).describe('The most nodes. Quotas count this many.'),
    initial: optional(count, 'How many to start with. By default, `min`.'),
  });
  const sysctl = matching(SYSCTL, 'the name of a sysctl', 'Write it as net.core.somaxconn or kernel.msg*');
  const shape = {
    description: optional(input.description(), 'A description of the group.'),
    labels: optional(input.labels('-_./\\@'), 'Labels of the group in Yandex Cloud.', {}),
    version: optional(input.version(), 'The minor version of its nodes. By default, `master_version`.'),
    node_labels: optional(nodeLabels(), 'Kubernetes labels of each node.', {}),
    node_taints: optional(list(taint()), 'Taints of each node, as `key=value:Effect`.', []),
    allowed_unsafe_sysctls: optional(list(sysctl), 'Unsafe sysctls that pods may set. A change replaces the group.'),
    platform_id: optional(input.resourceId(), "The hardware platform, such as `standard-v3`. By default, Yandex's."),
    nat: optional(boolean(), 'Give each node a public address.', defaults.nat),
    metadata: optional(metadata(), 'Metadata of each VM. `ssh-keys` here replaces the default keys.', {}),
    cores: optional(integer(1), 'Cores of each node.', defaults.cores),
    core_fraction: optional(integer(1, 100), 'The guaranteed share of each core, in percent.', defaults.core_fraction),
    memory: optional(gigabytes(), 'Memory of each node, in GB.', defaults.memory),
    gpus: optional(integer(), 'GPUs of each node.', defaults.gpus),
    boot_disk_type: optional(oneOf(DISK_TYPES), 'The type of the boot disk.', defaults.boot_disk_type),
    boot_disk_size: optional(integer(64, 4096), 'The size of the boot disk, in GB.', defaults.boot_disk_size),
    preemptible: optional(boolean(), 'Use VMs that Yandex may stop at any time.', defaults.preemptible),
    placement_group_id: optional(input.resourceId(), 'The placement group of the VMs.'),
    fixed_scale: optional(fixedScale, 'A fixed number of nodes. With neither scale, one node.'),
    auto_scale: optional(autoScale, 'Autoscaling, in one zone. A switch from or to `fixed_scale` replaces the group.'),
    auto_upgrade: optional(boolean(), 'Let Yandex upgrade the nodes.', defaults.auto_upgrade),
    auto_repair: optional(boolean(), 'Let Yandex replace broken nodes.', defaults.auto_repair),
    maintenance_windows: optional(windowsSchema(), 'When Yandex may upgrade the nodes. With none, at any time.', []),
    security_group_ids: optional(list(input.resourceId()), 'Security groups of the nodes.', []),
    network_acceleration_type: optional(input.choice(['standard', 'software_accelerated']), 'The type of network.'),
    container_runtime_type: optional(input.choice(['containerd', 'docker']), "The runtime. By default, Yandex's."),
    max_expansion: optional(integer(0, 100), 'How many nodes an update may add.', defaults.max_expansion),
    max_unavailable: optional(integer(0, 100), 'How many nodes an update may take away.', defaults.max_unavailable),
  };
  const elsewhere = 'Give it in spec.node_groups_locations, under the name of the group';
  const refused = { locations: elsewhere, zone: elsewhere, size: 'Write it as fixed_scale: { size: 3 }' };
  return object(shape, { blankIsAbsent: true, refused });
}

function gigabytes(): z.ZodType<number> {
  const refusal = new Refusal('must be a number of GB, such as 8 or 1.5');
  return text((value) => (/^\d{1,5}(\.\d+)?$/.test(value.trim()) && Number(value) > 0 ? value : refusal))
    .transform(Number)
    .meta({ type: ['number', 'string'] });
}

function taint(): z.ZodType<string> {
  return parsed(syntax.normalTaint, 'in the form key=value:Effect', syntax.TAINT_EFFECT_RULE);
}

function metadata(): z.ZodType<Labels> {
  const value = text((content) => (content.length <= 131_072 ? content : new Refusal('is longer than 128 KiB')));
  const badKey = new Refusal(
    'is not a valid key',
    'Use at most 63 lower-case letters, digits, - and _, a letter first',
  );
  return map(value, { checkKey: (key) => (/^[a-z][-_a-z0-9]{0,62}$/.test(key) ? undefined : badKey) });
}
