// The requests that would create the cluster. What only Azure knows stands in capitals.
import { newCluster } from './cluster-fields';
import * as companions from './companions';
import { bodyOf } from './fields';
import { newPool } from './pool-fields';
import { poolsOf } from './pools';
import { clusterIdOf, poolIdOf } from './resources';
import type { AksDocument } from './schema';

export function renderRequests({ spec, provider }: AksDocument): { requests: { resource: string; body: object }[] } {
  const [mark, location] = ['GARBOARD', 'LOCATION'];
  const cluster = clusterIdOf(provider?.subscription_id ?? 'SUBSCRIPTION', spec);
  const [workspace, rule] = [companions.workspaceIdOf(cluster, spec, mark), companions.ruleIdOf(cluster, spec, mark)];
  const monitored = spec.enable_log_analytics_workspace;
  const registry = spec.enable_attach_acr && spec.acr_id;
  const all = [
    monitored && { id: workspace, body: bodyOf(companions.workspaceFields(spec, { mark }), { location }) },
    monitored && { id: rule, body: bodyOf(companions.ruleFields(spec, { mark }, workspace), { location }) },
    { id: cluster, body: newCluster(spec, { mark, workspace }, location) },
    monitored && { id: companions.associationIdOf(cluster), body: bodyOf(companions.associationFields(rule)) },
    registry && companions.assignmentOf({ registry, role: companions.ACR_PULL }, 'KUBELET_OBJECT_ID'),
    ...poolsOf(spec)
      .slice(1)
      .map((pool) => ({
        id: poolIdOf(cluster, pool.name),
        body: { properties: newPool(pool, spec, pool.orchestrator_version) },
      })),
  ];
  return { requests: all.flatMap((request) => (request ? [{ resource: request.id, body: request.body }] : [])) };
}
