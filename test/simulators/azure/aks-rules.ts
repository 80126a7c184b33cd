// What AKS refuses beyond its schema, after its documentation. Its errors are flat, with no `error` around them.
import type { Reply } from './server';

export const VERSIONS: Record<string, string[]> = {
  '1.34': ['1.34.1', '1.34.3'],
  '1.35': ['1.35.0', '1.35.2', '1.35.6'],
  '1.36': ['1.36.1'],
};
export const DEFAULT_VERSION = '1.35';

const FIXED_IN_POOL =
  'vmSize availabilityZones enableEncryptionAtHost enableNodePublicIP maxPods osDiskSizeGB osDiskType vnetSubnetID osType type scaleSetPriority scaleSetEvictionPolicy spotMaxPrice'.split(
    ' ',
  );
const FIXED_IN_CLUSTER =
  'dnsPrefix nodeResourceGroup diskEncryptionSetID enableRBAC linuxProfile apiServerAccessProfile.enablePrivateCluster apiServerAccessProfile.privateDNSZone networkProfile.networkPlugin networkProfile.podCidr networkProfile.serviceCidr networkProfile.dnsServiceIP networkProfile.loadBalancerSku'.split(
    ' ',
  );

export function refusal(code: string, message: string, status = 400): Reply {
  return { status, body: { code, message, details: null, subcode: '' } };
}

function forbid(broken: unknown, code: string, message: string): void {
  if (broken) throw refusal(code, message);
}

const order = (a: string, b: string): number => a.localeCompare(b, 'en', { numeric: true });
const minorOf = (version: string): number => Number(version.split('.')[1]);

/** A minor stands for its newest patch, or for the one that already runs. */
export function resolveVersion(version: string, running?: string): string {
  if (running && `${running}.`.startsWith(`${version}.`)) return running;
  const patch =
    VERSIONS[version]?.at(-1) ??
    Object.values(VERSIONS)
      .flat()
      .find((it) => it === version);
  forbid(!patch, 'K8sVersionNotSupported', `Version ${version} is not supported in this region.`);
  return patch!;
}

function forbidChanges(paths: string[], before: any, after: any): void {
  for (const path of paths) {
    const [was, is] = [before, after].map((root) =>
      JSON.stringify(path.split('.').reduce((node, key) => node?.[key], root) || null),
    );
    forbid(
      was.toLowerCase() !== is.toLowerCase(),
      'PropertyChangeNotAllowed',
      `Changing property '${path}' is not allowed.`,
    );
  }
}

export function checkPool(name: string, pool: any, controlPlane: string, before?: any): void {
  const { mode, count, enableAutoScaling: scales, minCount, maxCount, currentOrchestratorVersion: version } = pool;
  const isSpot = pool.scaleSetPriority === 'Spot';
  forbid(!/^[a-z][a-z0-9]{0,11}$/.test(name), 'InvalidParameter', `The agent pool name ${name} is invalid.`);
  forbid(!pool.vmSize || !mode, 'InvalidParameter', 'An agent pool needs a vmSize and a mode.');
  forbid(pool.type === 'AvailabilitySet', 'InvalidParameter', 'Availability sets are no longer supported.');
  forbid(
    mode === 'System' && (isSpot || count < 1 || pool.maxPods < 30),
    'InvalidParameter',
    'A system pool needs a regular node and 30 pods a node.',
  );
  forbid(isSpot && pool.upgradeSettings?.maxSurge, 'InvalidParameter', "Spot pools can't set max surge.");
  forbid(
    !isSpot && (pool.spotMaxPrice || pool.scaleSetEvictionPolicy),
    'InvalidParameter',
    'Only a spot pool has a price or an eviction policy.',
  );
  forbid(
    !scales && (minCount ?? maxCount) !== undefined,
    'InvalidParameter',
    'minCount and maxCount need enableAutoScaling.',
  );
  forbid(scales && !(minCount <= maxCount), 'InvalidParameter', 'Autoscaling needs minCount and maxCount.');
  forbid(
    scales && !before?.enableAutoScaling && (count < minCount || count > maxCount),
    'InvalidParameter',
    'count must lie between minCount and maxCount.',
  );
  forbid(
    order(version, controlPlane) > 0,
    'NodePoolMcVersionIncompatible',
    `Node pool version ${version} and control plane version ${controlPlane} are incompatible.`,
  );
  const reserved = [...Object.keys(pool.nodeLabels ?? {}), ...(pool.nodeTaints ?? [])].filter((it) =>
    it.startsWith('kubernetes.azure.com/'),
  );
  forbid(
    reserved.some((it) => !isSpot || !it.includes('/scalesetpriority')),
    'InvalidParameter',
    'The prefix kubernetes.azure.com is reserved.',
  );
  if (!before) return;
  forbidChanges(FIXED_IN_POOL, before, pool);
  forbid(
    order(version, before.currentOrchestratorVersion) < 0,
    'OperationNotAllowed',
    'An agent pool cannot be downgraded.',
  );
  forbid(
    version !== before.currentOrchestratorVersion && count !== before.count,
    'OperationNotAllowed',
    'A pool cannot be scaled and upgraded at once.',
  );
}

export function checkCluster({ sku, identity, location, properties: cluster }: any, before?: any): void {
  const {
    networkProfile: network,
    apiServerAccessProfile: api,
    aadProfile,
    addonProfiles,
    currentKubernetesVersion: version,
  } = cluster;
  forbid(
    !location || !identity || !cluster.dnsPrefix,
    'InvalidParameter',
    'A cluster needs a location, an identity and a dnsPrefix.',
  );
  forbid(!['Free', 'Standard', 'Premium'].includes(sku.tier), 'InvalidParameter', `The tier ${sku.tier} is not valid.`);
  forbid(
    (sku.tier === 'Premium') !== (cluster.supportPlan === 'AKSLongTermSupport'),
    'InvalidParameter',
    'The Premium tier and long-term support need each other.',
  );
  forbid(network.loadBalancerSku !== 'standard', 'InvalidParameter', 'The Basic load balancer is retired.');
  forbid(
    network.networkPlugin === 'kubenet' && ['azure', 'cilium'].includes(network.networkPolicy),
    'InvalidParameter',
    'This network policy needs the azure plugin.',
  );
  forbid(
    network.networkPolicy === 'cilium' && network.networkDataplane !== 'cilium',
    'InvalidParameter',
    'The cilium policy needs the cilium dataplane.',
  );
  forbid(
    network.podCidr && network.networkPlugin === 'azure' && !network.networkPluginMode,
    'InvalidParameter',
    'podCidr needs kubenet or an overlay.',
  );
  forbid(
    aadProfile && (!aadProfile.managed || !cluster.enableRBAC),
    'InvalidParameter',
    'Only the managed Entra ID integration, with RBAC, is supported.',
  );
  forbid(
    api?.enablePrivateCluster && api.authorizedIPRanges?.length,
    'InvalidParameter',
    'A private cluster cannot have authorized IP ranges.',
  );
  forbid(
    api?.privateDNSZone?.startsWith('/') && identity.type !== 'UserAssigned',
    'InvalidParameter',
    'A custom private DNS zone needs a user-assigned identity.',
  );
  forbid(
    addonProfiles?.httpApplicationRouting?.enabled || addonProfiles?.kubeDashboard?.enabled,
    'AddonInvalid',
    'This add-on is retired.',
  );
  if (!before) return;
  const running = before.properties.currentKubernetesVersion;
  forbidChanges(FIXED_IN_CLUSTER, before.properties, cluster);
  forbid(before.properties.aadProfile && !aadProfile, 'OperationNotAllowed', 'Entra ID cannot be turned off.');
  forbid(
    order(version, running) < 0 || minorOf(version) > minorOf(running) + 1,
    'OperationNotAllowed',
    `Upgrading from ${running} to ${version} is not allowed.`,
  );
}
