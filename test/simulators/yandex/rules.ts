// What Yandex refuses: the validation options of its protos, which the SDK does not enforce, and its documented limits.
import { status } from '@grpc/grpc-js';

export class Refusal extends Error {
  constructor(
    readonly code: status,
    message: string,
    /** The type of the status's detail. */
    readonly detail?: string,
  ) {
    super(message);
  }
}

export function demand(condition: unknown, message: string, code = status.INVALID_ARGUMENT): asserts condition {
  if (!condition) throw new Refusal(code, message);
}

export const GB = 2 ** 30;
export const minorOf = (version: string) => Number(version.split('.')[1]);

export function checkResource({ name, description, labels }: any, punctuation = '-_') {
  demand(/^([a-z]([-a-z0-9]{0,61}[a-z0-9])?)?$/.test(name), 'name: does not match the pattern');
  demand(description.length <= 256, 'description: is too long');
  demand(Object.keys(labels).length <= 64, 'labels: too many');
  for (const [key, value] of Object.entries<string>(labels)) {
    demand(new RegExp(`^[a-z][${punctuation}0-9a-z]{0,62}$`).test(key), `labels: invalid key ${key}`);
    demand(new RegExp(`^[${punctuation}0-9a-z]{0,63}$`).test(value), `labels: invalid value ${value}`);
  }
}

export function checkCluster(cluster: any) {
  const { master, ipAllocationPolicy, releaseChannel } = cluster;
  checkResource(cluster);
  demand(cluster.networkId, 'network_id: is required');
  demand([1, 3].includes(master.etcdClusterSize), 'etcd_cluster_size: must be 1 or 3');
  demand(master.locations.length === master.etcdClusterSize, 'locations: must be as many as etcd_cluster_size');
  demand(
    master.locations.every(({ zoneId }: any) => zoneId),
    'zone_id: is required',
  );
  demand(
    [24, 25, 26, 27, 28].includes(ipAllocationPolicy.nodeIpv4CidrMaskSize),
    'node_ipv4_cidr_mask_size: is invalid',
  );
  demand([1, 2, 3].includes(releaseChannel), 'release_channel: is invalid');
  checkMaintenance(master.maintenancePolicy, releaseChannel);
}

export function checkGroup(group: any, cluster: any) {
  const { nodeTemplate: template, scalePolicy, allocationPolicy, deployPolicy } = group;
  checkResource(group, '-_./\\\\@');
  demand(template.resourcesSpec?.cores > 0 && template.resourcesSpec.memory > 0, 'resources_spec: is required');
  demand(template.resourcesSpec.coreFraction <= 100, 'core_fraction: must be 0-100');
  const { diskTypeId, diskSize } = template.bootDiskSpec;
  demand(/^network-(hdd|ssd|nvme|ssd-nonreplicated|ssd-io-m3)$/.test(diskTypeId), 'disk_type_id: does not match');
  demand(diskSize >= 64 * GB && diskSize <= 4096 * GB, 'disk_size: is out of range');
  demand(
    Object.keys(template.metadata).every((key) => /^[a-z][-_0-9a-z]{0,62}$/.test(key)),
    'metadata: invalid key',
  );
  demand(template.networkSettings.type > 0 && template.containerRuntimeSettings.type > 0, 'type: is required');
  demand(
    group.nodeTaints.every(({ effect }: any) => effect > 0),
    'node_taints: effect is required',
  );

  const zones = allocationPolicy?.locations.length;
  demand(template.networkInterfaceSpecs[0]?.subnetIds.length === zones, 'subnet_ids: one for each location');
  demand(Boolean(scalePolicy?.fixedScale) !== Boolean(scalePolicy?.autoScale), 'scale_policy: exactly one is required');
  if (scalePolicy.autoScale) {
    const { minSize, initialSize, maxSize } = scalePolicy.autoScale;
    demand(zones === 1, 'an autoscaled node group must be in one zone');
    demand(minSize <= initialSize && initialSize <= maxSize, 'initial_size: must be between min_size and max_size');
  }
  demand(deployPolicy.maxExpansion + deployPolicy.maxUnavailable > 0, 'deploy_policy: both values are zero');
  const [own, master] = [group, cluster.master].map(({ versionInfo }) => minorOf(versionInfo.currentVersion));
  demand(own <= master, "the node group's version is newer than the master's");
  checkMaintenance(group.maintenancePolicy, cluster.releaseChannel);
}

function checkMaintenance(policy: any, channel: number) {
  demand(channel !== 1 || policy?.autoUpgrade, 'automatic updates cannot be disabled in the RAPID channel');
  const { dailyMaintenanceWindow: daily, weeklyMaintenanceWindow: weekly } = policy?.maintenanceWindow ?? {};
  for (const { startTime, duration, days = [1] } of daily ? [daily] : (weekly?.daysOfWeek ?? [])) {
    demand(startTime, 'start_time: is required');
    demand(duration?.seconds >= 3600 && duration.seconds <= 86_400, 'duration: must be 1h-24h');
    demand(days.length > 0 && days.every((day: number) => day >= 1 && day <= 7), 'days: is invalid');
  }
}

/** Copies the masked fields of `request` onto `target`. As in the cloud, no mask means every field. */
export function applyMask(target: any, request: any, allowed: string[]) {
  const paths: string[] = request.updateMask?.paths.length ? request.updateMask.paths : allowed;
  for (const path of paths) {
    demand(allowed.includes(path), `update_mask: ${path} cannot be updated`);
    const keys = path.replace(/_(\w)/g, (_, letter) => letter.toUpperCase()).split('.');
    const last = keys.pop()!;
    const [to, from] = [
      keys.reduce((at, key) => (at[key] ??= {}), target),
      keys.reduce((at, key) => at?.[key], request),
    ];
    to[last] = from?.[last];
  }
}
