// Azure's resources as they cross the wire, their ids, and Garboard's mark on them.

export interface Resource<Properties = object> {
  id: string;
  location?: string;
  tags?: Record<string, string>;
  eTag?: string;
  properties: Properties & { provisioningState?: string };
}

interface Identity {
  type: string;
  principalId?: string;
  tenantId?: string;
  userAssignedIdentities?: Record<string, object>;
}

export interface LiveCluster extends Resource<ClusterProperties> {
  identity?: Identity;
  sku?: { tier?: string };
}

interface ClusterProperties {
  resourceUID?: string;
  currentKubernetesVersion?: string;
  supportPlan?: string;
  powerState?: { code?: string };
  dnsPrefix?: string;
  fqdn?: string;
  privateFQDN?: string;
  nodeResourceGroup?: string;
  linuxProfile?: { ssh?: { publicKeys?: { keyData: string }[] } };
  aadProfile?: object;
  diskEncryptionSetID?: string;
  networkProfile?: { networkPlugin?: string; networkPolicy?: string };
  agentPoolProfiles?: { name: string; vnetSubnetID?: string }[];
  autoUpgradeProfile?: { upgradeChannel?: string };
  apiServerAccessProfile?: { enablePrivateCluster?: boolean; authorizedIPRanges?: string[] };
  addonProfiles?: Record<string, { enabled?: boolean; config?: Record<string, string> | null }>;
  identityProfile?: { kubeletidentity?: { resourceId: string; clientId: string; objectId: string } };
}

export type LivePool = Resource<{
  count?: number;
  enableAutoScaling?: boolean;
  currentOrchestratorVersion?: string;
  powerState?: { code?: string };
  scaleSetPriority?: string;
  nodeLabels?: Record<string, string>;
  nodeTaints?: string[];
  tags?: Record<string, string>;
}>;

const TYPES = {
  pool: { segment: 'agentPools', apiVersion: '2026-05-01' },
  cluster: { segment: 'managedClusters', apiVersion: '2026-05-01' },
  workspace: { segment: 'workspaces', apiVersion: '2025-07-01' },
  'collection rule': { segment: 'dataCollectionRules', apiVersion: '2024-03-11' },
  'rule association': { segment: 'dataCollectionRuleAssociations', apiVersion: '2024-03-11' },
  'role assignment': { segment: 'roleAssignments', apiVersion: '2022-04-01' },
  registry: { segment: 'registries', apiVersion: '2025-11-01' },
  'resource group': { segment: 'resourceGroups', apiVersion: '2025-04-01' },
};

export type ResourceType = keyof typeof TYPES;

/** Its value is the cluster's id in Garboard. */
export const MARK = 'garboard-cluster';

/** Azure ignores case in ids and names, and changes it in what it returns. */
export function sameId(a: string | undefined, b: string | undefined): boolean {
  return a?.toLowerCase() === b?.toLowerCase();
}

/** The key of `table` that Azure takes for `key`. */
export function keyIn(table: object | null | undefined, key: string): string {
  return Object.keys(table ?? {}).find((other) => sameId(other, key)) ?? key;
}

export function typeOf(id: string): ResourceType {
  const types = Object.keys(TYPES) as ResourceType[];
  const type = types.find((name) => sameId(TYPES[name].segment, id.split('/').at(-2)));
  if (!type) throw new RangeError(`${id} is of no known type`);
  return type;
}

export function apiVersionOf(type: ResourceType): string {
  return TYPES[type].apiVersion;
}

export function nameOf(id: string): string {
  return id.slice(id.lastIndexOf('/') + 1);
}

export function groupOf(id: string): string {
  return id.split('/', 5).join('/');
}

export function subscriptionOf(id: string): string {
  return id.split('/')[2] ?? '';
}

export function isWithin(parent: string, id: string): boolean {
  return id.toLowerCase().startsWith(`${parent.toLowerCase()}/`);
}

export function clusterIdOf(subscription: string, spec: { resource_group_name: string; name: string }): string {
  const group = `/subscriptions/${subscription}/resourceGroups/${spec.resource_group_name}`;
  return `${group}/providers/Microsoft.ContainerService/managedClusters/${spec.name}`;
}

export function poolIdOf(cluster: string, name: string): string {
  return `${cluster}/agentPools/${name}`;
}

export function hasFailed({ properties }: Resource): boolean {
  return ['Failed', 'Canceled'].includes(properties.provisioningState ?? '');
}

export function isInProgress(resource: Resource): boolean {
  return !hasFailed(resource) && (resource.properties.provisioningState ?? 'Succeeded') !== 'Succeeded';
}

export function isGoing({ properties }: Resource): boolean {
  return properties.provisioningState === 'Deleting';
}

export interface Owner {
  mark: string;
  /** Of the cluster that it made or adopted. */
  uid?: string;
}

export function markOf({ tags }: Resource): string | undefined {
  return tags?.[keyIn(tags, MARK)];
}

/** For a resource on record. Another tool may have stripped the mark, but a cluster must then be the very same one. */
export function isOwnedBy({ mark, uid }: Owner, resource: Resource<{ resourceUID?: string }>): boolean {
  if (markOf(resource)) return markOf(resource) === mark;
  return typeOf(resource.id) !== 'cluster' || (uid !== undefined && resource.properties.resourceUID === uid);
}
