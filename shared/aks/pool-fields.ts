// Where each input of a pool goes in Azure's agent pool.
import { sameJson } from '../json';
import { normalTaint } from '../kubernetes/syntax';
import { bodyOf, edited, editsOf, entryFields, field, fixedField, loosely, tagFields, type Field } from './fields';
import { CRITICAL_ADDONS_TAINT, isAzures, type Pool } from './pools';
import type { LivePool } from './resources';
import type { AksSpec } from './schema';

/** What Azure reports of a pool, and would not take for a new one. */
const REPORTED = [
  'provisioningState',
  'powerState',
  'status',
  'eTag',
  'currentOrchestratorVersion',
  'nodeImageVersion',
  'creationData',
];

export function initialCount(pool: Pool, count = pool.node_count ?? (pool.mode === 'System' ? 1 : 0)): number {
  return pool.enable_auto_scaling ? Math.min(Math.max(count, pool.min_count ?? 0), pool.max_count ?? count) : count;
}

/** Paths start at the pool's `properties`. Its version is planned apart. */
export function poolFields(pool: Pool, spec: AksSpec, live?: LivePool, formerTags?: string[]): Field[] {
  const { nodeLabels = {}, tags } = live?.properties ?? {};
  const labelsToKeep = Object.keys(nodeLabels).filter((key) => !isAzures(key));
  const labels = Object.entries(pool.node_labels ?? {}).filter(([key]) => !(live && isAzures(key)));
  const defaultSize = pool.os_disk_type === 'Ephemeral' ? 'Standard_D2ds_v5' : 'Standard_D2s_v5';
  return [
    field('mode', 'mode', pool.mode ?? 'User'),
    fixedField('agent_type', 'type', pool.isDefault ? spec.agent_type : undefined, {
      initial: 'VirtualMachineScaleSets',
    }),
    fixedField('os_type', 'osType', pool.os_type, { initial: 'Linux' }),
    fixedField('vm_size', 'vmSize', pool.vm_size, { initial: defaultSize }),
    fixedField('availability_zones', 'availabilityZones', pool.availability_zones),
    fixedField('enable_host_encryption', 'enableEncryptionAtHost', pool.enable_host_encryption),
    fixedField('enable_node_public_ip', 'enableNodePublicIP', pool.enable_node_public_ip),
    fixedField('max_pods', 'maxPods', pool.max_pods),
    fixedField('os_disk_size_gb', 'osDiskSizeGB', pool.os_disk_size_gb || undefined),
    fixedField('os_disk_type', 'osDiskType', pool.os_disk_type, { initial: 'Managed' }),
    fixedField('vnet_subnet_id', 'vnetSubnetID', spec.vnet_subnet_id),
    ...priorityFields(pool),
    ...scaleFields(pool, live),
    ...entryFields('node_labels', 'nodeLabels', Object.fromEntries(labels), labelsToKeep),
    taintField(pool, live),
    ...tagFields([pool.isDefault ? 'agent_tags' : 'tags', 'tags'], pool.tags, { live: tags, former: formerTags }),
  ];
}

function priorityFields({ priority, eviction_policy, spot_max_price, max_surge }: Pool): Field[] {
  const isSpot = priority === 'Spot';
  return [
    fixedField('priority', 'scaleSetPriority', priority, { matches: (live) => (live ?? 'Regular') === priority }),
    ...(isSpot
      ? [
          fixedField('eviction_policy', 'scaleSetEvictionPolicy', eviction_policy, { initial: 'Delete' }),
          fixedField('spot_max_price', 'spotMaxPrice', spot_max_price, {
            matches: (live) => (live ?? -1) === spot_max_price,
          }),
        ]
      : [field('max_surge', 'upgradeSettings.maxSurge', max_surge)]),
  ];
}

function scaleFields(pool: Pool, live?: LivePool): Field[] {
  const { enable_auto_scaling: scales = false } = pool;
  const { count, enableAutoScaling: scaled, powerState } = live?.properties ?? {};
  // The autoscaler owns the count, once it has been handed one within its bounds. A stopped pool reports none.
  const handedOver = live && !scaled ? initialCount(pool, count) : undefined;
  const wanted = powerState?.code === 'Stopped' ? undefined : scales ? handedOver : pool.node_count;
  return [
    field('enable_auto_scaling', 'enableAutoScaling', scales),
    field('min_count', 'minCount', scales ? pool.min_count : null),
    field('max_count', 'maxCount', scales ? pool.max_count : null),
    field('node_count', 'count', wanted, { initial: initialCount(pool) }),
  ];
}

function taintField({ isDefault, node_taints: declared = [] }: Pool, live?: LivePool): Field {
  // The default pool has an input for one taint only.
  const isForeign = (taint: string): boolean => isAzures(taint) || (isDefault && taint !== CRITICAL_ADDONS_TAINT);
  const present = live?.properties.nodeTaints ?? [];
  const wanted = [...new Set([...declared, ...present.filter(isForeign)])];
  const ours = (taints: string[]): unknown => loosely(taints.filter((taint) => !isForeign(taint)).map(normalTaint));
  const input = isDefault ? 'only_critical_addons_enabled' : 'node_taints';
  return field(input, 'nodeTaints', live || wanted.length > 0 ? wanted : undefined, {
    matches: () => sameJson(ours(present), ours(declared)),
  });
}

export function newPool(pool: Pool, spec: AksSpec, version?: string): object {
  return bodyOf([...poolFields(pool, spec), field('orchestrator_version', 'orchestratorVersion', version)]);
}

/** A pool in the place of `former`. It keeps its size, and every setting on which the document is silent. */
export function successorOf(former: LivePool, pool: Pool, spec: AksSpec, version?: string): object {
  const { nodeLabels = {}, nodeTaints = [], scaleSetPriority = 'Regular', count } = former.properties;
  const reprioritised = (pool.priority ?? scaleSetPriority) !== scaleSetPriority;
  const gone = [...REPORTED, ...(reprioritised ? ['scaleSetEvictionPolicy', 'spotMaxPrice', 'upgradeSettings'] : [])];
  const kept = edited(former.properties, [
    ...gone.map((key) => ({ path: [key], value: null })),
    ...Object.keys(nodeLabels)
      .filter(isAzures)
      .map((key) => ({ path: ['nodeLabels', key], value: null })),
    { path: ['nodeTaints'], value: nodeTaints.filter((taint) => !isAzures(taint)) },
    { path: ['count'], value: initialCount(pool, count) },
    { path: ['orchestratorVersion'], value: version ?? null },
  ]);
  return edited(kept, editsOf(poolFields(pool, spec, { ...former, properties: kept })));
}
