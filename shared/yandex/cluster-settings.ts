// A cluster's settings: from a document, from the cloud, and into requests.
import { definedOnly } from '../json';
import { sortedSet } from '../lists';
import { parseCidr } from '../network';
import type { Location } from './inputs';
import { toMaintenanceWindow, windowsOf, type Window } from './maintenance';
import { marked } from './mark';
import type { Cluster, CreateCluster, Labels, Write } from './messages';
import { CLUSTER_DEFAULTS, type YandexDocument } from './schema';
import { NEW, specified, type UpdatePaths } from './settings';
import { versionToRun } from './version';

export interface AccountIds {
  service_account_id: string;
  node_service_account_id: string;
}

export interface ClusterSettings extends AccountIds {
  name: string;
  description: string;
  labels: Labels;
  folder_id: string;
  network_id: string;
  cluster_ipv4_range?: string;
  cluster_ipv6_range?: string;
  service_ipv4_range?: string;
  node_ipv4_cidr_mask_size?: number;
  release_channel?: string;
  network_policy_provider?: string;
  kms_provider_key_id?: string;
  master_locations: Location[];
  'master_locations (count)': number;
  master_public_ip?: boolean;
  master_version?: string;
  master_security_group_ids: string[];
  master_auto_upgrade: boolean;
  master_maintenance_windows: Window[];
}

export const CLUSTER_PATHS: UpdatePaths<ClusterSettings> = {
  name: 'name',
  description: 'description',
  labels: 'labels',
  folder_id: NEW,
  network_id: NEW,
  cluster_ipv4_range: NEW,
  cluster_ipv6_range: NEW,
  service_ipv4_range: NEW,
  node_ipv4_cidr_mask_size: NEW,
  service_account_id: 'service_account_id',
  node_service_account_id: 'node_service_account_id',
  release_channel: NEW,
  network_policy_provider: NEW,
  kms_provider_key_id: NEW,
  master_locations: 'master_spec.locations',
  // An update can move the masters, but has no field for the size of etcd.
  'master_locations (count)': NEW,
  master_public_ip: NEW,
  master_version: 'master_spec.version.version',
  master_security_group_ids: 'master_spec.security_group_ids',
  master_auto_upgrade: 'master_spec.maintenance_policy',
  master_maintenance_windows: 'master_spec.maintenance_policy',
};

export function clusterName({ name, spec }: YandexDocument): string {
  return spec.name ?? name;
}

/** An omitted input that cannot change in place keeps its `live` value. */
export function wantedCluster(
  document: YandexDocument,
  accounts: AccountIds,
  mark: string,
  live?: ClusterSettings,
): ClusterSettings {
  const { spec } = document;
  const fixed = definedOnly({
    cluster_ipv4_range: spec.cluster_ipv4_range,
    cluster_ipv6_range: spec.cluster_ipv6_range,
    service_ipv4_range: spec.service_ipv4_range,
    node_ipv4_cidr_mask_size: spec.node_ipv4_cidr_mask_size || undefined,
    release_channel: spec.release_channel,
    network_policy_provider: spec.network_policy_provider,
    kms_provider_key_id: spec.kms_provider_key_id,
    master_public_ip: spec.master_public_ip,
  });
  return {
    ...(live ?? { ...CLUSTER_DEFAULTS, cluster_ipv6_range: '', network_policy_provider: '', kms_provider_key_id: '' }),
    ...fixed,
    ...accounts,
    name: clusterName(document),
    description: spec.description ?? '',
    labels: marked(spec.labels ?? {}, mark),
    folder_id: spec.folder_id,
    network_id: spec.network_id,
    ...located(spec.master_locations),
    master_version: versionToRun(spec.master_version, live?.master_version),
    master_security_group_ids: sortedSet(spec.master_security_group_ids),
    master_auto_upgrade: spec.master_auto_upgrade ?? true,
    master_maintenance_windows: spec.master_maintenance_windows ?? [],
  };
}

export function liveCluster({ master, ipAllocationPolicy: ranges, ...cluster }: Cluster): ClusterSettings {
  return {
    name: cluster.name,
    description: cluster.description,
    labels: cluster.labels,
    folder_id: cluster.folderId,
    network_id: cluster.networkId,
    cluster_ipv4_range: parseCidr(ranges?.clusterIpv4CidrBlock ?? ''),
    cluster_ipv6_range: parseCidr(ranges?.clusterIpv6CidrBlock ?? '') ?? '',
    service_ipv4_range: parseCidr(ranges?.serviceIpv4CidrBlock ?? ''),
    node_ipv4_cidr_mask_size: ranges?.nodeIpv4CidrMaskSize || 24,
    service_account_id: cluster.serviceAccountId,
    node_service_account_id: cluster.nodeServiceAccountId,
    release_channel: cluster.releaseChannel,
    network_policy_provider: specified(cluster.networkPolicy?.provider),
    kms_provider_key_id: cluster.kmsProvider?.keyId ?? '',
    ...located((master?.locations ?? []).map(({ zoneId, subnetId }) => ({ zone: zoneId, subnet_id: subnetId }))),
    // Only its address tells, and a master that is being made, or is stopped, may have none.
    master_public_ip: master?.endpoints?.internalV4Endpoint ? master.endpoints.externalV4Endpoint !== '' : undefined,
    master_version: master?.versionInfo?.currentVersion || undefined,
    master_security_group_ids: sortedSet(master?.securityGroupIds),
    master_auto_upgrade: master?.maintenancePolicy?.autoUpgrade ?? false,
    master_maintenance_windows: windowsOf(master?.maintenancePolicy?.maintenanceWindow),
  };
}

export function createCluster(settings: ClusterSettings): Write & { body: CreateCluster } {
  const { network_policy_provider: provider, kms_provider_key_id: keyId } = settings;
  const body: CreateCluster = {
    folderId: settings.folder_id,
    name: settings.name,
    description: settings.description,
    labels: settings.labels,
    networkId: settings.network_id,
    masterSpec: {
      locations: settings.master_locations.map(({ zone, subnet_id }) => ({ zoneId: zone, subnetId: subnet_id })),
      etcdClusterSize: settings.master_locations.length,
      ...(settings.master_public_ip !== false && { externalV4AddressSpec: {} }),
      version: settings.master_version,
      securityGroupIds: settings.master_security_group_ids,
      maintenancePolicy: {
        autoUpgrade: settings.master_auto_upgrade,
        maintenanceWindow: toMaintenanceWindow(settings.master_maintenance_windows),
      },
    },
    ipAllocationPolicy: {
      clusterIpv4CidrBlock: settings.cluster_ipv4_range,
      clusterIpv6CidrBlock: settings.cluster_ipv6_range || undefined,
      serviceIpv4CidrBlock: settings.service_ipv4_range,
      nodeIpv4CidrMaskSize: settings.node_ipv4_cidr_mask_size,
    },
    serviceAccountId: settings.service_account_id,
    nodeServiceAccountId: settings.node_service_account_id,
    releaseChannel: settings.release_channel ?? CLUSTER_DEFAULTS.release_channel,
    ...(provider && { networkPolicy: { provider } }),
    ...(keyId && { kmsProvider: { keyId } }),
  };
  return { service: 'cluster', method: 'create', body };
}

export function updateCluster(clusterId: string, settings: ClusterSettings, paths: string[]): Write {
  const { name, description, labels, serviceAccountId, nodeServiceAccountId, masterSpec } =
    createCluster(settings).body;
  const { locations, securityGroupIds, maintenancePolicy, version } = masterSpec;
  const body = {
    ...{ clusterId, updateMask: { paths }, name, description, labels, serviceAccountId, nodeServiceAccountId },
    masterSpec: { locations, securityGroupIds, maintenancePolicy, version: { version } },
  };
  return { service: 'cluster', method: 'update', body };
}

function located(locations: Location[]): Pick<ClusterSettings, 'master_locations' | 'master_locations (count)'> {
  const key = ({ zone, subnet_id }: Location): string => `${zone} ${subnet_id}`;
  const master_locations = locations.toSorted((a, b) => (key(a) < key(b) ? -1 : 1));
  return { master_locations, 'master_locations (count)': locations.length };
}
