// The default pool and the extra ones, in one form.
import type { Path } from '../errors';
import { sha256 } from '../json';
import type { AksSpec, PoolInputs } from './schema';

export interface Pool extends Omit<PoolInputs, 'spto_max_price'> {
  isDefault: boolean;
  /** Where its inputs stand in the document. */
  path: Path;
}

export const CRITICAL_ADDONS_TAINT = 'CriticalAddonsOnly=true:NoSchedule';
export const SPOT_LABEL = 'kubernetes.azure.com/scalesetpriority';

/** The default pool comes first. */
export function poolsOf(spec: AksSpec): [Pool, ...Pool[]] {
  const first: Pool = {
    // Its inputs lie among the cluster's, under the names that the other pools use.
    ...spec,
    isDefault: true,
    path: ['spec'],
    name: spec.default_pool_name,
    mode: 'System',
    tags: spec.agent_tags,
    node_taints: spec.only_critical_addons_enabled ? [CRITICAL_ADDONS_TAINT] : [],
  };
  const others = (spec.node_pools ?? []).map(({ spto_max_price, ...pool }, index) => ({
    ...pool,
    spot_max_price: pool.spot_max_price ?? spto_max_price,
    isDefault: false,
    path: ['spec', 'node_pools', index],
  }));
  return [first, ...others];
}

/** Azure cannot rename a pool, so another name carries the pods while it is replaced. */
export function substituteName(pool: string): string {
  return `${pool.slice(0, 7)}t${sha256(pool).slice(0, 4)}`;
}

export function nodeSelectorOf(pool: string): string {
  return `kubernetes.azure.com/agentpool=${pool}`;
}

/** Of a label or a taint that AKS sets itself. */
export function isAzures(keyOrTaint: string): boolean {
  return keyOrTaint.startsWith('kubernetes.azure.com/');
}
