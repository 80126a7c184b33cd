// What is recorded of a Yandex cluster, and what is seen of it.
import type { Cordons } from '../cloud/cordons';
import { definedOnly } from '../json';
import type { YandexAccess } from '../kubernetes/access';
import type { YandexProvider } from './credentials';
import { liveGroup } from './group-settings';
import { markOf } from './mark';
import type { Cluster, NodeGroup, ServiceAccount } from './messages';

/** A role on a folder or a KMS key, for an account that Garboard made. */
export interface Grant {
  /** Its name, which is known before its id. */
  account: string;
  role: string;
  on: 'folder' | 'key';
  resource: string;
}

/** Resources are found by their mark, so the record says only where to look, and holds what can carry no mark. */
export interface YandexState extends Cordons {
  folders: string[];
  grants: Grant[];
  /** Ids of the accounts that came with an adopted cluster. They are used, and never changed. */
  borrowed: string[];
  cluster: { id: string; server: string; ca: string };
}

export interface Observed {
  /** Garboard's own, or else the one that has the wanted name. */
  cluster?: Cluster;
  groups: NodeGroup[];
  /** Those that are marked, or have a name that the document gives. */
  accounts: ServiceAccount[];
  /** The roles that marked accounts hold. */
  grants: Grant[];
  neighbours: { name: string; folder: string; accounts: string[]; groups: string[] }[];
  /** By release channel. Asked for only where the document names a version. */
  versions?: Record<string, string[]>;
}

/** A cluster whose labels were wiped is still known by its id. */
export function isOwnCluster(cluster: Cluster, mark: string, recordedId?: string): boolean {
  return (markOf(cluster) ?? (cluster.id === recordedId && mark)) === mark;
}

export function recordOf({ id, master }: Cluster): YandexState['cluster'] {
  const server = master?.endpoints?.externalV4Endpoint || master?.endpoints?.internalV4Endpoint || '';
  return { id, server, ca: master?.masterAuth?.clusterCaCertificate ?? '' };
}

export function accessOf(provider?: YandexProvider, cluster?: YandexState['cluster']): YandexAccess | undefined {
  return provider && cluster?.server ? { via: 'yandex', provider, server: cluster.server, ca: cluster.ca } : undefined;
}

export function outputsOf(cluster: Cluster, groups: NodeGroup[]): Record<string, unknown> {
  return {
    cluster_id: cluster.id,
    cluster_ca_certificate: recordOf(cluster).ca,
    external_v4_endpoint: cluster.master?.endpoints?.externalV4Endpoint ?? '',
    internal_v4_endpoint: cluster.master?.endpoints?.internalV4Endpoint ?? '',
    service_account_id: cluster.serviceAccountId,
    node_service_account_id: cluster.nodeServiceAccountId,
    node_groups: Object.fromEntries(groups.map((group) => [group.name, attributesOf(group)])),
  };
}

/** Metadata is left out: any key can read these outputs, and others may have put anything there. */
function attributesOf(group: NodeGroup): Record<string, unknown> {
  const { metadata, scale, 'fixed_scale.size': size, ...rest } = liveGroup(group);
  const { 'auto_scale.min': min, 'auto_scale.max': max, 'auto_scale.initial': initial, ...settings } = rest;
  const { id, clusterId, instanceGroupId, createdAt, status } = group;
  const made = { cluster_id: clusterId, instance_group_id: instanceGroupId, created_at: createdAt };
  return { id, ...made, status: status.toLowerCase(), ...settings, [scale]: definedOnly({ size, min, max, initial }) };
}
