import { Draft } from '../../../shared/aks/plan/draft';
import { planApply, planDestroy } from '../../../shared/aks/plan/plan';
import { poolsOf } from '../../../shared/aks/pools';
import { clusterIdOf, isInProgress, typeOf, type LiveCluster } from '../../../shared/aks/resources';
import type { AksDocument, AksSpec } from '../../../shared/aks/schema';
import {
  accessOf,
  CLUSTER_TAGS,
  identityOf,
  statusOf,
  type AksState,
  type Observation,
} from '../../../shared/aks/state';
import { poolWorkflows } from '../cloud/pools';
import type { KindWorkflows, Proposal, Task } from '../kind';
import type { Flow, Run } from '../run';
import { azureWorkflows, observe } from './azure';
import { carryOut, onRecord } from './steps';

type AksTask = Task<AksDocument, AksState>;

export const aks: KindWorkflows<AksDocument, AksState> = {
  actions: { apply: proposeApply, destroy: proposeDestroy },
  access: (_document, state) => accessOf(state),
  children: [...azureWorkflows, ...poolWorkflows],
};

function* proposeApply(run: Run, { document, state }: AksTask): Flow<Proposal> {
  const { spec, provider } = document;
  const cluster = clusterIdOf(provider?.subscription_id ?? '', spec);
  const wants = {
    monitoring: spec.enable_log_analytics_workspace,
    registry: spec.enable_attach_acr ? spec.acr_id : undefined,
    versions: Boolean(spec.kubernetes_version) || poolsOf(spec).some((pool) => pool.orchestrator_version),
  };
  const seen = yield* observe(run, { cluster, recorded: Object.values(state.resources ?? {}), wants });
  const draft = draftOf(run, state, seen);
  planApply(draft, document, cluster);
  const adoption = seen.cluster && draft.adopted.includes(cluster) ? { cluster: identityOf(seen.cluster) } : {};
  const reach = yield* checkReach(run, spec, seen.cluster);

  return {
    changes: draft.changes,
    notes: [...draft.notes, ...reach.notes],
    status: statusOf(seen.cluster),
    access: accessOf(adoption),
    *carryOut() {
      const tags = tagNamesOf(spec);
      const resources = { ...onRecord(draft.forgotten, false)?.resources, ...onRecord(draft.adopted)?.resources };
      yield* run.save<AksState>({ state: { ...adoption, tags: together(state.tags, tags) }, entries: { resources } });
      yield* carryOut({ run, live: seen.cluster, outOfReach: reach.blocked }, draft.steps);
      yield* run.save<AksState>({ state: { tags, cordoned: null } });
    },
  };
}

function* proposeDestroy(run: Run, { document, state }: AksTask): Flow<Proposal> {
  const recorded = Object.values(state.resources ?? {});
  const cluster =
    recorded.find((id) => typeOf(id) === 'cluster') ??
    clusterIdOf(document.provider?.subscription_id ?? '', document.spec);
  const draft = draftOf(
    run,
    state,
    recorded.length > 0 ? yield* observe(run, { cluster, recorded }) : { pools: [], others: [] },
  );
  planDestroy(draft);
  return {
    changes: draft.changes,
    notes: draft.notes,
    carryOut: () => carryOut({ run, outOfReach: true }, draft.steps),
  };
}

function draftOf(run: Run, state: Partial<AksState>, seen: Observation): Draft {
  return new Draft(state, seen, { mark: run.identity.clusterId, uid: state.cluster?.uid });
}

/** Only an API that is closed on purpose may be passed over. For any other, a drain that cannot reach it fails. */
function* checkReach(run: Run, spec: AksSpec, live?: LiveCluster): Flow<{ blocked: boolean; notes: string[] }> {
  const without = "Garboard cannot deploy apps there, and leaves it to Azure to evict a pool's pods";
  const { enablePrivateCluster, authorizedIPRanges = [] } = live?.properties.apiServerAccessProfile ?? {};
  if (live && !isInProgress(live) && (enablePrivateCluster || authorizedIPRanges?.length)) {
    const { obstacle } = yield* run.activity.probeApi({ access: { via: 'aks', ...identityOf(live) } });
    const api = enablePrivateCluster ? "the private cluster's API" : 'the API, which admits only some addresses,';
    return { blocked: Boolean(obstacle), notes: obstacle ? [`${api} is out of reach (${obstacle}). ${without}.`] : [] };
  }
  if (!spec.private_cluster_enabled) return { blocked: false, notes: [] };
  return {
    blocked: false,
    notes: [`a private cluster's API is out of reach from outside its virtual network. From there, ${without}.`],
  };
}

function tagNamesOf(spec: AksSpec): AksState['tags'] {
  const tagged = [{ name: CLUSTER_TAGS, tags: spec.tags }, ...poolsOf(spec)];
  return Object.fromEntries(tagged.map(({ name, tags = {} }) => [name, Object.keys(tags)]));
}

/** Until an apply has ended, both the former tags and the new ones may be out there. */
function together(former: AksState['tags'] = {}, next: AksState['tags']): AksState['tags'] {
  const before = new Map(Object.entries(former));
  const both = Object.entries(next).map(([name, keys]) => [name, [...new Set([...(before.get(name) ?? []), ...keys])]]);
  return { ...former, ...Object.fromEntries(both) };
}
