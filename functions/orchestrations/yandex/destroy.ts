import type { Cluster, NodeGroup } from '../../../shared/yandex/messages';
import { planDestroy } from '../../../shared/yandex/plan/plan';
import type { YandexState } from '../../../shared/yandex/state';
import type { Proposal } from '../kind';
import type { Flow, Run } from '../run';
import { cleanUpAccounts } from './accounts';
import { deleteGroups } from './groups';
import { Site, type YandexTask } from './site';

export function* proposeDestroy(run: Run, task: YandexTask): Flow<Proposal> {
  const site = new Site(run, task);
  const observed = yield* site.observe();
  const { changes, notes, cluster, cleanup } = planDestroy(site.situation(observed));
  return {
    changes,
    notes,
    *carryOut() {
      // The cluster needs its account's roles to take itself apart, so they go last.
      if (cluster) yield* deleteCluster(site, cluster, observed.groups);
      yield* cleanUpAccounts(site, cleanup, observed.accounts);
    },
  };
}

export function* deleteCluster(site: Site, cluster: Cluster, groups: NodeGroup[]): Flow {
  const write = { service: 'cluster', method: 'delete', body: { clusterId: cluster.id } } as const;
  // A stopped cluster takes no write to its groups. They go with it.
  if (cluster.status !== 'STOPPED') yield* deleteGroups(site, cluster, groups);
  yield* site.write(`cluster ${cluster.name}`, 'delete', write, { cluster });
  yield* site.run.save<YandexState>({ state: { cluster: null }, outputs: {} });
}
