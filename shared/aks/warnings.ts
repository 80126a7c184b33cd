// Inputs that are taken, but do nothing, or something other than their author may think.
import { warningAt } from '../document/findings';
import type { Path } from '../errors';
import { initialCount } from './pool-fields';
import { poolsOf, type Pool } from './pools';
import type { AksSpec } from './schema';

type Doubt = [applies: unknown, input: string, message: string];

export function specWarnings(spec: AksSpec): string[] {
  const warnings = (base: Path, doubts: Doubt[]): string[] =>
    doubts.filter(([applies]) => applies).map(([, input, message]) => warningAt([...base, input], message));
  return [
    ...warnings(['spec'], [...retirements(spec), ...idleInputs(spec)]),
    ...poolsOf(spec).flatMap((pool) => warnings(pool.path, poolDoubts(pool))),
  ];
}

function retirements(spec: AksSpec): Doubt[] {
  return [
    [spec.docker_bridge_cidr, 'docker_bridge_cidr', 'Azure has removed this setting, so it is ignored. Remove it.'],
    [spec.sku_tier === 'Paid', 'sku_tier', 'Paid is now called Standard, and is sent as that.'],
    [
      spec.network_plugin === 'kubenet',
      'network_plugin',
      'Azure ends kubenet on 31 March 2028. Left out, a new cluster gets Azure CNI Overlay.',
    ],
    [
      spec.network_policy === 'azure',
      'network_policy',
      'Azure ends this engine on 30 September 2028. Its successor is cilium.',
    ],
    [
      spec.enable_azure_active_directory && spec.rbac_aad_managed === false,
      'rbac_aad_managed',
      'Azure offers only the managed integration, so true is sent.',
    ],
    [
      spec.vnet_subnet_id && !spec.user_assigned_identity_id,
      'vnet_subnet_id',
      "the cluster's identity needs Network Contributor on this subnet, which Garboard does not grant. Give user_assigned_identity_id, or grant it to the `identity` output.",
    ],
  ];
}

function idleInputs(spec: AksSpec): Doubt[] {
  const without = (needed: keyof AksSpec, ...inputs: (keyof AksSpec)[]): Doubt[] =>
    inputs.map((input) => [spec[input] && !spec[needed], input, `does nothing without ${needed}.`]);
  return [
    [
      spec.enable_azure_active_directory && spec.enable_role_based_access_control === false,
      'enable_azure_active_directory',
      'does nothing while enable_role_based_access_control is false.',
    ],
    ...without('enable_azure_active_directory', 'rbac_aad_managed', 'rbac_aad_admin_group_object_ids'),
    ...without('public_ssh_key', 'admin_username'),
    ...without('enable_attach_acr', 'acr_id'),
    ...without('private_cluster_enabled', 'private_dns_zone_id'),
    ...without('enable_aci_connector_linux', 'aci_connector_linux_subnet_name'),
    ...without('enable_log_analytics_workspace', 'log_analytics_workspace_sku', 'log_retention_in_days'),
  ];
}

function poolDoubts(pool: Pool): Doubt[] {
  const { enable_auto_scaling: scales, node_count: count } = pool;
  const idle = (applies: boolean, needed: string, ...inputs: (keyof Pool)[]): Doubt[] =>
    inputs.map((input) => [applies && pool[input] !== undefined, input, `does nothing without ${needed}.`]);
  return [
    ...idle(!scales, 'enable_auto_scaling', 'min_count', 'max_count'),
    ...idle(pool.priority !== 'Spot', 'priority Spot', 'eviction_policy', 'spot_max_price'),
    [
      scales && count !== undefined && count !== initialCount(pool),
      'node_count',
      `lies outside min_count and max_count, so a new pool starts with ${initialCount(pool)}.`,
    ],
    [
      pool.isDefault && !scales && initialCount(pool) === 1,
      'node_count',
      'Azure advises at least 2 nodes in the system pool of a production cluster.',
    ],
    [
      !scales && count === undefined && initialCount(pool) === 0,
      'node_count',
      'is not given, so a new pool starts with no nodes.',
    ],
  ];
}
