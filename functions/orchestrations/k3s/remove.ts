// Takes nodes out of a cluster that lives on: cordon, drain, etcd member, uninstall, Node.
import { unwrap } from '../../../shared/errors';
import type { Departure } from '../../../shared/k3s/plan/assess';
import { ETCD_ROLE, isDead } from '../../../shared/k3s/plan/quorum';
import type { K3sState } from '../../../shared/k3s/state';
import type { ClusterAccess } from '../../../shared/kubernetes/access';
import { inGroups } from '../../../shared/lists';
import { addressOf } from '../../../shared/ssh/pins';
import { allOrFail, GROUP_SIZE } from '../fan-out';
import type { Call, Flow, Run } from '../run';
import { workflow } from '../workflow';
import { hostOf, type Site } from './site';
import { drained, outOfEtcd } from './waits';

interface Removal extends Omit<Departure, 'data'> {
  /** Unset if the cluster was never founded. */
  access?: ClusterAccess;
  inEtcd: boolean;
  dispose?: Call;
  drainTimeoutMs: number;
  timeoutMs: number;
}

const FIRST_DRAIN_LOOK_MS = 2000;

/** All are cordoned first, so that no pod moves to a node that is about to go. */
export function* remove(site: Site, departures: Departure[], atOnce: number): Flow {
  if (departures.length === 0) return;
  const { run, plan, cluster } = site;
  const names = departures.map(({ name }) => name);
  const access = plan.founding ? undefined : site.access(...names);
  const removals = departures.map(({ data, ...departure }) => ({
    ...departure,
    alive: departure.alive && !isDead(departure, plan.live),
    access,
    inEtcd: ETCD_ROLE in (plan.live.get(departure.name)?.labels ?? {}),
    dispose: site.machines.dispose.get(departure.name),
    drainTimeoutMs: cluster.drainTimeoutMs,
    timeoutMs: cluster.startTimeoutMs,
  }));
  function* inBatches(): Flow {
    for (const batch of inGroups(removals, Math.min(atOnce, GROUP_SIZE))) {
      yield* run.stopIfCancelled();
      yield* allOrFail(run, batch.map(removeNode));
      site.note(Object.fromEntries(batch.map(({ name }) => [name, null])));
    }
  }
  yield* access ? whileCordoned(run, access, names, inBatches()) : inBatches();
}

/** If `flow` fails or is cancelled, the nodes take pods again, unless someone else had cordoned them. */
export function* whileCordoned(run: Run, access: ClusterAccess, names: string[], flow: Flow): Flow {
  yield* run.activity.cordonNodes({ access, names });
  const outcome = yield* run.attempt(flow);
  if (!outcome.ok) yield* run.attempt(run.activity.uncordonNodes({ access, names }));
  unwrap(outcome);
}

export function* drain(run: Run, access: ClusterAccess, node: string, how: { dead: boolean; timeoutMs: number }): Flow {
  const remedy = 'Give the pod somewhere else to run, or loosen its disruption budget. `drain_timeout` sets the wait.';
  const terms = { step: 'drain', timeoutMs: how.timeoutMs, remedy, firstLookMs: FIRST_DRAIN_LOOK_MS };
  yield* run.step(node, 'drain', drained(run, { access, node, dead: how.dead }, terms));
}

export const removeNode = workflow('removeNode', function* (run, removal: Removal): Flow {
  const { name, record, access, host, timeoutMs } = removal;
  if (access) yield* drain(run, access, name, { dead: !removal.alive, timeoutMs: removal.drainTimeoutMs });
  if (record) {
    const { name: _name, ...rest } = record;
    yield* run.save<K3sState>({ entries: { nodes: { [name]: { ...rest, phase: 'leaving' } } } });
  }
  if (access && removal.inEtcd) {
    // A removed member joins again when it restarts, so nothing may come between this and the uninstall.
    const terms = { step: 'leave etcd', timeoutMs, uninterruptible: true };
    yield* run.step(name, 'leave etcd', outOfEtcd(run, { access, node: name }, terms));
  }
  if (record && host === 'ours') {
    const uninstall = run.activity.uninstallNode({ ...hostOf(run, name, record.ssh), keepVolumes: true });
    yield* run.step(name, 'uninstall', uninstall);
  }
  if (removal.dispose) yield* run.call(removal.dispose);
  if (access) yield* run.step(name, 'delete the Node', run.activity.deleteNode({ access, name }));
  const abandoned = record && host === 'unreachable' ? { [addressOf(record.ssh)]: record } : {};
  yield* run.save<K3sState>({ entries: { nodes: { [name]: null }, abandoned } });
});

/** Hosts that left while they were out of reach, and answer again. Their name may be another node's by now. */
export function* cleanReturned({ run, plan }: Site): Flow {
  for (const { name, record, host } of plan.returned) {
    if (!record) continue;
    if (host === 'ours') {
      const uninstall = run.activity.uninstallNode({ ...hostOf(run, name, record.ssh), keepVolumes: true });
      yield* run.step(name, 'uninstall from its former host', uninstall);
    }
    yield* run.save<K3sState>({ entries: { abandoned: { [addressOf(record.ssh)]: null } } });
  }
}
