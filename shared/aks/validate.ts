// What Azure is known to refuse, across several inputs.
import { invalidAt, startsWith } from '../document/findings';
import type { Failure, Path } from '../errors';
import { cidrContains, cidrsOverlap, prefixLength } from '../network';
import { isAzures, poolsOf, SPOT_LABEL, substituteName, type Pool } from './pools';
import type { AksSpec } from './schema';
import { compareVersions, MAX_POOL_LAG, minorsBetween } from './versions';

const MAX_POOLS = 100;
const MAX_RANGES = 200;
const RESERVED_RANGES = ['169.254.0.0/16', '172.30.0.0/16', '172.31.0.0/16', '192.0.2.0/24'];
const RESERVED_LABEL =
  /^(agentpool|storageprofile|storagetier|accelerator|(beta\.)?kubernetes\.io\/(arch|os|hostname|role|instance-type)|(topology|failure-domain\.beta)\.kubernetes\.io\/(region|zone)|node\.kubernetes\.io\/instance-type)$/;

/** `needs` names another input that the rule reads: if that one was refused, the rule keeps quiet. */
type Rule = [broken: unknown, input: string | Path, cause: string, remedy?: string, needs?: string];

export function checkSpec(spec: AksSpec, dropped: Path[]): Failure[] {
  const failures = (base: Path, rules: Rule[]): Failure[] =>
    rules
      .filter(([broken, , , , needs = '']) => broken && !dropped.some((path) => startsWith(path, [...base, needs])))
      .map(([, input, cause, remedy]) => invalidAt([...base, input].flat(), cause, remedy));
  const pools = poolsOf(spec);
  return [
    ...failures(['spec'], [...clusterRules(spec), ...networkRules(spec), ...addonRules(spec)]),
    ...pools.flatMap((pool) =>
      failures(pool.path, [...nameRules(pool, pools), ...sizeRules(pool), ...nodeRules(pool, spec)]),
    ),
  ];
}

function clusterRules(spec: AksSpec): Rule[] {
  const { node_pools: pools = [], node_resource_group: nodeGroup } = spec;
  const derived = `MC_${spec.resource_group_name}_${spec.name}_`;
  return [
    [pools.length >= MAX_POOLS, 'node_pools', `AKS allows ${MAX_POOLS} pools, the default pool included`],
    [
      nodeGroup?.toLowerCase() === spec.resource_group_name.toLowerCase(),
      'node_resource_group',
      "is the cluster's own group",
      'Name one that does not exist yet',
    ],
    [
      (nodeGroup ?? derived).length > 80,
      'node_resource_group',
      `${nodeGroup ?? `${derived}LOCATION`} is longer than the 80 characters that AKS allows`,
      'Give a shorter name',
    ],
    [spec.enable_attach_acr && !spec.acr_id, 'acr_id', 'is required with enable_attach_acr', undefined, 'acr_id'],
    ...pools.map(({ spot_max_price: price, spto_max_price: twin }, index): Rule => [
      price !== undefined && twin !== undefined && price !== twin,
      ['node_pools', index, 'spto_max_price'],
      'differs from spot_max_price, which is the same input',
      'Keep one',
    ]),
  ];
}

function networkRules(spec: AksSpec): Rule[] {
  const { network_plugin: plugin, network_policy: policy, outbound_type: outbound, vnet_subnet_id: subnet } = spec;
  const {
    pod_cidr: pods,
    service_cidr: services,
    dns_service_ip: dns,
    api_server_authorized_ip_ranges: ranges = [],
  } = spec;
  const needsSubnet = outbound === 'userDefinedRouting' || outbound === 'userAssignedNATGateway';
  const reserved = (input: string, range?: string): Rule => {
    const clash = range && RESERVED_RANGES.find((other) => cidrsOverlap(range, other));
    return [clash, input, `overlaps ${clash}, which AKS keeps for itself`, 'Choose another range'];
  };
  return [
    [
      ranges.length > 0 && spec.private_cluster_enabled,
      'api_server_authorized_ip_ranges',
      'does not apply to a private cluster',
      'Remove one of the two',
    ],
    [
      ranges.length > MAX_RANGES,
      'api_server_authorized_ip_ranges',
      `has more than the ${MAX_RANGES} ranges that AKS allows`,
    ],
    [
      spec.private_dns_zone_id?.startsWith('/') && spec.private_cluster_enabled && !spec.user_assigned_identity_id,
      'private_dns_zone_id',
      'a zone of your own needs user_assigned_identity_id',
      'Give an identity that is Private DNS Zone Contributor on it',
      'user_assigned_identity_id',
    ],
    [
      plugin === 'kubenet' && policy && policy !== 'calico',
      'network_policy',
      `${policy} does not work with kubenet`,
      'Use calico, or leave network_plugin out',
    ],
    [
      plugin === 'azure' && pods,
      'pod_cidr',
      'does not apply to network_plugin azure, whose pods live in the subnet',
      'Remove it, or leave network_plugin out for an overlay',
    ],
    [services && !dns, 'dns_service_ip', 'is required with service_cidr', undefined, 'dns_service_ip'],
    [dns && !services, 'service_cidr', 'is required with dns_service_ip', undefined, 'service_cidr'],
    [services && dns && !cidrContains(services, dns), 'dns_service_ip', `lies outside service_cidr ${services}`],
    [
      services &&
        dns &&
        [0, 1].some((step) => dns === services.replace(/(\d+)\/.*/, (_all, last) => String(Number(last) + step))),
      'dns_service_ip',
      "is the range's own address or that of the kubernetes Service",
      'Take a later one, such as the tenth',
    ],
    [services && prefixLength(services) <= 12, 'service_cidr', 'must be smaller than a /12'],
    [services && pods && cidrsOverlap(services, pods), 'pod_cidr', 'overlaps service_cidr'],
    reserved('service_cidr', services),
    reserved('pod_cidr', pods),
    [needsSubnet && !subnet, 'outbound_type', `${outbound} needs vnet_subnet_id`, undefined, 'vnet_subnet_id'],
    [
      outbound === 'managedNATGateway' && subnet,
      'outbound_type',
      'managedNATGateway does not work in a subnet of your own',
      'Use userAssignedNATGateway',
    ],
  ];
}

function addonRules(spec: AksSpec): Rule[] {
  const { enable_aci_connector_linux: virtualNodes, log_retention_in_days: days } = spec;
  const forVirtualNodes = (input: keyof AksSpec): Rule => [
    virtualNodes && !spec[input],
    input,
    'is required with enable_aci_connector_linux',
    undefined,
    input,
  ];
  return [
    [
      spec.enable_http_application_routing,
      'enable_http_application_routing',
      'Azure has retired this add-on',
      "Remove it, and use AKS's Gateway API support or an ingress controller of your own",
    ],
    [
      spec.enabled_kube_dashboard,
      'enabled_kube_dashboard',
      'Azure has retired this add-on',
      "Remove it, and use the Azure portal's view of Kubernetes resources",
    ],
    [
      virtualNodes && spec.network_plugin !== 'azure',
      'network_plugin',
      'must be azure for virtual nodes',
      undefined,
      'network_plugin',
    ],
    forVirtualNodes('aci_connector_linux_subnet_name'),
    forVirtualNodes('vnet_subnet_id'),
    [
      days && days < 30 && spec.log_analytics_workspace_sku !== 'Free',
      'log_retention_in_days',
      'must be from 30 to 730',
      undefined,
      'log_analytics_workspace_sku',
    ],
  ];
}

function nameRules(pool: Pool, pools: Pool[]): Rule[] {
  const input = pool.isDefault ? 'default_pool_name' : 'name';
  const standsIn = pools.find(({ name }) => substituteName(name) === pool.name);
  return [
    [pools.find(({ name }) => name === pool.name) !== pool, input, `another pool is named ${pool.name} too`],
    [standsIn, input, `is kept for the substitute of pool ${standsIn?.name}`, 'Choose another name'],
  ];
}

function sizeRules({
  enable_auto_scaling: scales,
  min_count: min,
  max_count: max,
  node_count: count,
  mode,
}: Pool): Rule[] {
  const bounded = scales && min !== undefined && max !== undefined;
  const empty = 'must be at least 1 in a system pool';
  return [
    [scales && min === undefined, 'min_count', 'is required with enable_auto_scaling', undefined, 'min_count'],
    [scales && max === undefined, 'max_count', 'is required with enable_auto_scaling', undefined, 'max_count'],
    [bounded && min > max, 'min_count', `is above max_count ${max}`],
    [mode === 'System' && scales && min === 0, 'min_count', empty],
    [mode === 'System' && !scales && count === 0, 'node_count', empty],
  ];
}

function nodeRules(pool: Pool, { kubernetes_version: controlPlane }: AksSpec): Rule[] {
  const { orchestrator_version: version, max_pods: maxPods, os_disk_size_gb: disk } = pool;
  const [isSystem, isSpot] = [pool.mode === 'System', pool.priority === 'Spot'];
  const isSpotMark = (text: string): boolean =>
    isSpot && [`${SPOT_LABEL}=spot`, `${SPOT_LABEL}=spot:NoSchedule`].includes(text);
  const reserved = (path: Path, broken: boolean): Rule => [
    broken,
    path,
    'is set by AKS alone',
    'Remove it',
    'priority',
  ];
  return [
    [isSpot && isSystem, 'mode', 'a spot pool cannot be a system pool'],
    [isSpot && pool.max_surge, 'max_surge', 'does not apply to a spot pool', 'Remove it'],
    [isSystem && maxPods && maxPods < 30, 'max_pods', 'must be at least 30 in a system pool'],
    [isSystem && /^standard_b/i.test(pool.vm_size ?? ''), 'vm_size', 'a system pool cannot run on B-series VMs'],
    [disk && disk < 30, 'os_disk_size_gb', 'must be at least 30, or 0 for the default'],
    [
      version && controlPlane && compareVersions(version, controlPlane) > 0,
      'orchestrator_version',
      `is newer than the control plane's ${controlPlane}`,
      'Raise kubernetes_version too',
    ],
    [
      version && controlPlane && minorsBetween(version, controlPlane) > MAX_POOL_LAG,
      'orchestrator_version',
      `is more than ${MAX_POOL_LAG} minor versions behind the control plane's ${controlPlane}`,
    ],
    ...Object.entries(pool.node_labels ?? {}).map(([key, value]) =>
      reserved(['node_labels', key], RESERVED_LABEL.test(key) || (isAzures(key) && !isSpotMark(`${key}=${value}`))),
    ),
    ...(pool.node_taints ?? []).map((taint, index) =>
      reserved(['node_taints', index], isAzures(taint) && !isSpotMark(taint)),
    ),
  ];
}
