// A node group's settings: from a document, from the cloud, and into requests.
import { definedOnly } from '../json';
import type { Taint } from '../kubernetes/node';
import { formatTaint, parseTaint } from '../kubernetes/syntax';
import { sortedSet } from '../lists';
import { DEPLOY_DEFAULTS, GROUP_DEFAULTS, type GroupSpec } from './group-schema';
import { linesOf, type Location } from './inputs';
import { toMaintenanceWindow, windowsOf } from './maintenance';
import { marked } from './mark';
import type { GroupFields, Labels, NodeGroup, Write } from './messages';
import type { YandexSpec } from './schema';
import { NEW, specified, type UpdatePaths } from './settings';
import { versionToRun } from './version';

/** Where these are left out, Yandex chooses. */
type Open =
  | 'version'
  | 'platform_id'
  | 'network_acceleration_type'
  | 'container_runtime_type'
  | 'max_expansion'
  | 'max_unavailable';

export interface GroupSettings
  extends Required<Omit<GroupSpec, Open | 'fixed_scale' | 'auto_scale'>>, Pick<GroupSpec, Open> {
  name: string;
  zones: string[];
  subnet_ids: string[];
  scale: 'fixed_scale' | 'auto_scale';
  'fixed_scale.size'?: number;
  'auto_scale.min'?: number;
  'auto_scale.max'?: number;
  'auto_scale.initial'?: number;
}

export const GROUP_PATHS: UpdatePaths<GroupSettings> = {
  name: 'name',
  description: 'description',
  labels: 'labels',
  version: 'version',
  node_labels: 'node_labels',
  node_taints: 'node_taints',
  allowed_unsafe_sysctls: NEW,
  platform_id: 'node_template.platform_id',
  metadata: 'node_template.metadata',
  cores: 'node_template.resources_spec.cores',
  core_fraction: 'node_template.resources_spec.core_fraction',
  memory: 'node_template.resources_spec.memory',
  gpus: 'node_template.resources_spec.gpus',
  boot_disk_type: 'node_template.boot_disk_spec.disk_type_id',
  boot_disk_size: 'node_template.boot_disk_spec.disk_size',
  preemptible: 'node_template.scheduling_policy.preemptible',
  placement_group_id: 'node_template.placement_policy.placement_group_id',
  nat: 'node_template.network_interface_specs',
  security_group_ids: 'node_template.network_interface_specs',
  subnet_ids: 'node_template.network_interface_specs',
  zones: 'allocation_policy.locations',
  network_acceleration_type: 'node_template.network_settings',
  container_runtime_type: 'node_template.container_runtime_settings.type',
  scale: NEW,
  'fixed_scale.size': 'scale_policy.fixed_scale.size',
  'auto_scale.min': 'scale_policy.auto_scale.min_size',
  'auto_scale.max': 'scale_policy.auto_scale.max_size',
  'auto_scale.initial': 'scale_policy.auto_scale.initial_size',
  auto_upgrade: 'maintenance_policy',
  auto_repair: 'maintenance_policy',
  maintenance_windows: 'maintenance_policy',
  max_expansion: 'deploy_policy.max_expansion',
  max_unavailable: 'deploy_policy.max_unavailable',
};

const GB = 2 ** 30;
const SSH_KEYS = 'ssh-keys';
const EFFECTS: Record<Taint['effect'], string> = {
  NoSchedule: 'NO_SCHEDULE',
  PreferNoSchedule: 'PREFER_NO_SCHEDULE',
  NoExecute: 'NO_EXECUTE',
};

export function locationsOf(spec: YandexSpec, group: string): Location[] {
  const own = new Map(Object.entries(spec.node_groups_locations ?? {})).get(group);
  return [own, spec.node_groups_default_locations].find((locations) => locations?.length) ?? spec.master_locations;
}

/** An omitted input that Yandex chooses, or that cannot change in place, keeps its `live` value. */
export function wantedGroup(spec: YandexSpec, name: string, mark: string, live?: GroupSettings): GroupSettings {
  const { fixed_scale, auto_scale, ...group } = spec.node_groups?.[name] ?? {};
  const locations = locationsOf(spec, name);
  const keys = Object.entries(spec.node_groups_default_ssh_keys ?? {}).flatMap(([user, files]) =>
    files.flatMap(linesOf).map((key) => `${user}:${key}`),
  );
  const keepsAutoscaling = !fixed_scale && !auto_scale && live?.scale === 'auto_scale';
  return {
    ...live,
    ...GROUP_DEFAULTS,
    ...((group.max_expansion ?? group.max_unavailable) !== undefined && DEPLOY_DEFAULTS),
    ...{ description: '', node_labels: {}, placement_group_id: '', maintenance_windows: [] },
    ...definedOnly(group),
    ...(keepsAutoscaling ? { scale: live.scale } : scaleOf({ fixed_scale, auto_scale })),
    name,
    labels: marked(group.labels ?? {}, mark),
    version: versionToRun(group.version ?? spec.master_version, live?.version),
    memory: Math.floor((group.memory ?? GROUP_DEFAULTS.memory) * GB) / GB,
    node_taints: sortedSet(group.node_taints),
    allowed_unsafe_sysctls: sortedSet(group.allowed_unsafe_sysctls ?? live?.allowed_unsafe_sysctls),
    metadata: withTidyKeys({ [SSH_KEYS]: keys.join('\n'), ...group.metadata }),
    security_group_ids: sortedSet(group.security_group_ids),
    zones: sortedSet(locations.map(({ zone }) => zone)),
    subnet_ids: sortedSet(locations.map(({ subnet_id }) => subnet_id)),
  };
}

export function liveGroup({ nodeTemplate: template, maintenancePolicy: upkeep, ...group }: NodeGroup): GroupSettings {
  const [nic] = template?.networkInterfaceSpecs ?? [];
  const locations = group.allocationPolicy?.locations ?? [];
  const { fixedScale, autoScale: auto } = group.scalePolicy ?? {};
  const effectOf = (name: string): Taint['effect'] =>
    (Object.keys(EFFECTS) as Taint['effect'][]).find((effect) => EFFECTS[effect] === name) ?? 'NoSchedule';
  return {
    name: group.name,
    description: group.description,
    labels: group.labels,
    version: group.versionInfo?.currentVersion || undefined,
    node_labels: group.nodeLabels,
    node_taints: sortedSet(group.nodeTaints.map((taint) => formatTaint({ ...taint, effect: effectOf(taint.effect) }))),
    allowed_unsafe_sysctls: sortedSet(group.allowedUnsafeSysctls),
    platform_id: template?.platformId ?? '',
    metadata: withTidyKeys(template?.metadata ?? {}),
    cores: template?.resourcesSpec?.cores ?? 0,
    core_fraction: template?.resourcesSpec?.coreFraction || 100,
    memory: (template?.resourcesSpec?.memory ?? 0) / GB,
    gpus: template?.resourcesSpec?.gpus ?? 0,
    boot_disk_type: template?.bootDiskSpec?.diskTypeId || GROUP_DEFAULTS.boot_disk_type,
    boot_disk_size: (template?.bootDiskSpec?.diskSize ?? 0) / GB,
    preemptible: template?.schedulingPolicy?.preemptible ?? false,
    placement_group_id: template?.placementPolicy?.placementGroupId ?? '',
    nat: (nic ? nic.primaryV4AddressSpec : template?.v4AddressSpec)?.oneToOneNatSpec !== undefined,
    security_group_ids: sortedSet(nic?.securityGroupIds),
    subnet_ids: sortedSet(nic?.subnetIds.length ? nic.subnetIds : locations.flatMap(({ subnetId }) => subnetId || [])),
    zones: sortedSet(locations.map(({ zoneId }) => zoneId)),
    network_acceleration_type: specified(template?.networkSettings?.type).toLowerCase() || 'standard',
    container_runtime_type: specified(template?.containerRuntimeSettings?.type).toLowerCase(),
    ...scaleOf({
      fixed_scale: fixedScale,
      auto_scale: auto && { min: auto.minSize, max: auto.maxSize, initial: auto.initialSize },
    }),
    auto_upgrade: upkeep?.autoUpgrade ?? false,
    auto_repair: upkeep?.autoRepair ?? false,
    maintenance_windows: windowsOf(upkeep?.maintenanceWindow),
    max_expansion: group.deployPolicy?.maxExpansion ?? DEPLOY_DEFAULTS.max_expansion,
    max_unavailable: group.deployPolicy?.maxUnavailable ?? DEPLOY_DEFAULTS.max_unavailable,
  };
}

export function createGroup(clusterId: string, settings: GroupSettings): Write {
  const body = { clusterId, ...groupFields(settings), version: settings.version };
  return { service: 'nodeGroup', method: 'create', body };
}

export function updateGroup(live: NodeGroup, settings: GroupSettings, paths: string[]): Write {
  const fields = groupFields(settings, live);
  const body = { nodeGroupId: live.id, updateMask: { paths }, ...fields, version: { version: settings.version } };
  return { service: 'nodeGroup', method: 'update', body };
}

function groupFields(settings: GroupSettings, live?: NodeGroup): GroupFields {
  const {
    placement_group_id: placementGroupId,
    max_expansion: maxExpansion,
    max_unavailable: maxUnavailable,
  } = settings;
  const typed = (type?: string): { type: string } | undefined => (type ? { type: type.toUpperCase() } : undefined);
  // The list of interfaces is written whole, so it carries what no input names, such as DNS records.
  const [nic, ...otherNics] = live?.nodeTemplate?.networkInterfaceSpecs ?? [];
  const oneToOneNatSpec = settings.nat ? { ipVersion: 'IPV4' } : undefined;
  return {
    name: settings.name,
    description: settings.description,
    labels: settings.labels,
    nodeLabels: settings.node_labels,
    nodeTaints: settings.node_taints
      .flatMap((taint) => parseTaint(taint) ?? [])
      .map(({ key, value = '', effect }) => ({ key, value, effect: EFFECTS[effect] })),
    allowedUnsafeSysctls: settings.allowed_unsafe_sysctls,
    nodeTemplate: {
      platformId: settings.platform_id,
      resourcesSpec: {
        memory: settings.memory * GB,
        cores: settings.cores,
        coreFraction: settings.core_fraction,
        gpus: settings.gpus,
      },
      bootDiskSpec: { diskTypeId: settings.boot_disk_type, diskSize: settings.boot_disk_size * GB },
      metadata: settings.metadata,
      schedulingPolicy: { preemptible: settings.preemptible },
      ...(placementGroupId && { placementPolicy: { placementGroupId } }),
      networkInterfaceSpecs: [
        {
          ...nic,
          subnetIds: settings.subnet_ids,
          securityGroupIds: settings.security_group_ids,
          primaryV4AddressSpec: { ...nic?.primaryV4AddressSpec, oneToOneNatSpec },
        },
        ...otherNics,
      ],
      networkSettings: typed(settings.network_acceleration_type),
      containerRuntimeSettings: typed(settings.container_runtime_type),
    },
    scalePolicy: scalePolicyOf(settings),
    allocationPolicy: { locations: settings.zones.map((zoneId) => ({ zoneId })) },
    ...(maxExpansion !== undefined && { deployPolicy: { maxExpansion, maxUnavailable } }),
    maintenancePolicy: {
      autoUpgrade: settings.auto_upgrade,
      autoRepair: settings.auto_repair,
      maintenanceWindow: toMaintenanceWindow(settings.maintenance_windows),
    },
  };
}

type Scale = Pick<GroupSettings, 'scale' | 'fixed_scale.size' | `auto_scale.${'min' | 'max' | 'initial'}`>;

function scaleOf({ fixed_scale: fixed = { size: 1 }, auto_scale: auto }: GroupSpec): Scale {
  return {
    scale: auto ? 'auto_scale' : 'fixed_scale',
    'fixed_scale.size': auto ? undefined : fixed.size,
    'auto_scale.min': auto?.min,
    'auto_scale.max': auto?.max,
    'auto_scale.initial': auto?.initial ?? auto?.min,
  };
}

function scalePolicyOf(scale: Scale): GroupFields['scalePolicy'] {
  const { 'auto_scale.min': minSize = 0, 'auto_scale.max': maxSize = 0, 'auto_scale.initial': initialSize = 0 } = scale;
  const size = scale['fixed_scale.size'];
  return size === undefined ? { autoScale: { minSize, maxSize, initialSize } } : { fixedScale: { size } };
}

/** The order of keys and the blank lines between them mean nothing, and must not remake the nodes. */
function withTidyKeys({ [SSH_KEYS]: written = '', ...metadata }: Labels): Labels {
  const keys = sortedSet(linesOf(written)).join('\n');
  return keys ? { ...metadata, [SSH_KEYS]: keys } : metadata;
}
