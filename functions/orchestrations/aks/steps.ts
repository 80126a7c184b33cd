// Carries out a plan, one write at a time: AKS lets a later operation cancel an earlier one.
import { assignmentOf, type Grant } from '../../../shared/aks/companions';
import type { Step } from '../../../shared/aks/plan/draft';
import { nodeSelectorOf } from '../../../shared/aks/pools';
import { isWithin, nameOf, sameId, typeOf, type LiveCluster } from '../../../shared/aks/resources';
import { accessOf, identityOf, outputsOf, statusOf, type AksState } from '../../../shared/aks/state';
import type { Write } from '../../../shared/aks/writes';
import { GarboardError } from '../../../shared/errors';
import type { RecordUpdate } from '../../entities/cluster';
import { drainPool, reopenPool, replacePool, type PoolNodes } from '../cloud/pools';
import type { Flow, Run } from '../run';
import { azureOperation, observe } from './azure';

const HOUR_MS = 60 * 60_000;

export interface Site {
  run: Run;
  /** The cluster as it was last seen. Unset after a write to it. */
  live?: LiveCluster;
  /** The service cannot reach the cluster's API, so Azure has to evict the pods itself. */
  outOfReach: boolean;
}

export function* carryOut(site: Site, steps: Step[]): Flow {
  for (const step of steps) {
    if (step.step === 'write') yield* perform(site, step.write, step.alongside);
    else if (step.step === 'settle') yield* settle(site, step.id);
    else if (step.step === 'grant') yield* grant(site, step.grant);
    else if (step.step === 'retire pool') yield* retire(site, step.id);
    else if (step.step === 'reopen pool') yield* reopen(site, step.id);
    else {
      yield* replacePool(step.found, {
        ensure: (slot) => perform(site, step.writes[slot]),
        retire: (slot) => retire(site, step.writes[slot].id),
      });
    }
  }
}

export function onRecord(ids: string[], present = true): RecordUpdate<AksState>['entries'] {
  return { resources: Object.fromEntries(ids.map((id) => [id.toLowerCase(), present ? id : null])) };
}

function* perform(site: Site, write: Write, alongside: string[] = []): Flow {
  const { run } = site;
  const { id, action } = write;
  const type = typeOf(id);
  const state = yield* run.load<AksState>();
  const owner = { mark: run.identity.clusterId, uid: state.cluster?.uid };
  // Each node of a pool may take its time to drain.
  const timeoutMs = type === 'pool' && action !== 'create' ? 24 * HOUR_MS : type === 'cluster' ? 3 * HOUR_MS : HOUR_MS;
  const terms = { subject: nameOf(id), step: `${action} the ${type}`, timeoutMs, intent: intentOf(write, alongside) };
  yield* azureOperation(run, { write, owner }, terms);

  if (type === 'cluster') site.live = undefined;
  if (action !== 'delete') return;
  const gone = Object.values(state.resources ?? {}).filter((other) => sameId(other, id) || isWithin(id, other));
  const cleared = sameId(state.cluster?.id, id) ? { state: { cluster: null }, outputs: {} } : {};
  yield* run.save<AksState>({ entries: onRecord(gone, false), ...cleared });
}

function intentOf(write: Write, alongside: string[]): RecordUpdate<AksState> | undefined {
  const isCluster = typeOf(write.id) === 'cluster';
  if (write.action === 'upgrade' && isCluster) return { state: { upgradedTo: write.version } };
  if (write.action !== 'create') return undefined;
  return {
    entries: onRecord([write.id, ...alongside]),
    ...(isCluster && { state: { cluster: null, upgradedTo: null } }),
  };
}

function* settle(site: Site, id: string): Flow {
  const live = (site.live ??= (yield* observe(site.run, { cluster: id })).cluster);
  if (!live)
    throw new GarboardError({ code: 'not-found', subject: nameOf(id), cause: 'the cluster was deleted meanwhile' });
  yield* site.run.save<AksState>({
    state: { cluster: identityOf(live) },
    status: statusOf(live),
    outputs: outputsOf(live),
  });
}

function* grant(site: Site, wanted: Grant): Flow {
  const principal = site.live?.properties.identityProfile?.kubeletidentity?.objectId;
  if (!principal) {
    const cause = 'its nodes have no managed identity to grant the registry to';
    throw new GarboardError({ code: 'unsupported', subject: site.run.identity.cluster, cause, remedy: 'Apply again.' });
  }
  yield* perform(site, { action: 'create', ...assignmentOf(wanted, principal) });
}

function* retire(site: Site, id: string): Flow {
  const nodes = site.outOfReach ? undefined : yield* nodesOf(site, id);
  if (nodes) yield* site.run.call(drainPool(nodes));
  yield* perform(site, { action: 'delete', id });
}

function* reopen(site: Site, id: string): Flow {
  const nodes = yield* nodesOf(site, id);
  if (nodes) yield* reopenPool(site.run, nodes);
}

function* nodesOf({ run }: Site, id: string): Flow<PoolNodes | undefined> {
  const access = accessOf(yield* run.load<AksState>());
  return access && { access, pool: nameOf(id), selector: nodeSelectorOf(nameOf(id)) };
}
