// Takes a k3s cluster away, from its record alone.
import type { Change } from '../../../shared/api';
import { failuresOf, GarboardError, refuseAll, type Failure, type Outcome } from '../../../shared/errors';
import type { K3sCluster } from '../../../shared/k3s/cluster';
import { dataEffects } from '../../../shared/k3s/plan/describe';
import { everyRecord, withCurrentLogins, type Sighting } from '../../../shared/k3s/plan/situation';
import { remainsOf } from '../../../shared/k3s/snapshots';
import { accessThrough, type K3sState, type NamedRecord } from '../../../shared/k3s/state';
import { someOf } from '../../../shared/lists';
import { addressOf, withKeys } from '../../../shared/ssh/pins';
import { fanOut } from '../fan-out';
import type { Achievement, Proposal } from '../kind';
import type { Flow, Run } from '../run';
import { workflow } from '../workflow';
import { inspectionOf, inspectNode } from './observe';
import { hostOf } from './site';
import { podsEnded } from './waits';

interface Teardown {
  /** Its nodes bring the current credentials, and nothing else. */
  cluster: K3sCluster;
  state: Partial<K3sState>;
  remains?: Partial<K3sState>;
}

interface Doomed {
  record: NamedRecord;
  sighting: Sighting;
}

const POD_DEADLINE_MS = { usual: 60_000, longest: 300_000 };
const POD_GRACE_SECONDS = 30;

export function* proposeDestroy(run: Run, { cluster, state, remains }: Teardown): Flow<Proposal> {
  const { cluster: name } = run.identity;
  const records = withCurrentLogins(everyRecord(state), cluster.nodes);
  const sightings = yield* fanOut(
    run,
    records.map((record) => inspectNode(inspectionOf(record, true))),
  );
  const hosts = records.map((record, index) => ({ record, sighting: sightings[index] as Sighting }));
  return {
    changes: [...hosts.map((host) => changeOf(run, host)), clusterRemoval(run, state)],
    notes: [],
    *carryOut(): Flow<Achievement> {
      yield* endPods(run, cluster, state, hosts);
      const failures = [...(yield* clean(run, state, hosts, 'agent')), ...(yield* clean(run, state, hosts, 'server'))];
      refuseAll(failures, {
        code: 'nodes-unreachable',
        subject: name,
        cause: `k3s may still be on ${someOf(failures.map(({ subject }) => subject))}`,
        remedy: `They stay on record. Destroy again once they answer, or drop the record with \`garboard forget ${name}\`.`,
      });
      return { remains: remainsOf(state, remains, run.time) };
    },
  };
}

export function clusterRemoval(run: Run, { offHostSnapshots }: Partial<K3sState>): Change {
  const effects = offHostSnapshots ? ['its token is kept, as its snapshots in S3 need it; `forget` drops it'] : [];
  return { action: 'delete', resource: 'cluster', name: run.identity.cluster, effects, needsApproval: true };
}

function isOurs(run: Run, { sighting }: Doomed): boolean {
  return sighting.ok && sighting.value.facts.claim?.clusterId === run.identity.clusterId;
}

function changeOf(run: Run, host: Doomed): Change {
  const { record, sighting } = host;
  const effects = !sighting.ok
    ? ['its host cannot be reached, so it stays on record']
    : isOurs(run, host)
      ? ['k3s is uninstalled', ...dataEffects(sighting.value.facts.data, { keepVolumes: false })]
      : ["its host has nothing of this cluster's, and is left alone"];
  return { action: 'delete', resource: record.role, name: record.name, effects, needsApproval: true };
}

/** Pods get their chance to end well, but nothing holds a destroy up past the deadline. */
export function* endPods(run: Run, { drainTimeoutMs }: K3sCluster, state: Partial<K3sState>, hosts: Doomed[]): Flow {
  const { cluster: name } = run.identity;
  const serving = hosts.filter(
    (host) =>
      host.record.role === 'server' &&
      isOurs(run, host) &&
      host.sighting.ok &&
      host.sighting.value.facts.k3s?.service === 'active',
  );
  if (!state.founded || !state.credentials || serving.length === 0) return;
  const access = accessThrough(
    serving.map(({ record }) => record),
    state.credentials,
  );
  const timeoutMs = Math.min(drainTimeoutMs || POD_DEADLINE_MS.usual, POD_DEADLINE_MS.longest);
  const graceSeconds = Math.min(POD_GRACE_SECONDS, Math.ceil(timeoutMs / 1000));
  const step = 'end the pods';
  run.report({ subject: name, step, state: 'started' });
  const ended = yield* run.attempt(podsEnded(run, { access, graceSeconds }, { step, timeoutMs, firstLookMs: 5000 }));
  if (!ended.ok && ended.failure.code === 'cancelled') throw new GarboardError(ended.failure);
  if (!ended.ok) run.report({ subject: name, step, state: 'warning', message: `${ended.failure.cause}; going on` });
  run.report({ subject: name, step, state: 'done' });
}

export const uninstallK3s = workflow('uninstallK3s', (run, { name, ssh }: Pick<NamedRecord, 'name' | 'ssh'>) =>
  run.step(name, 'uninstall', run.activity.uninstallNode({ ...hostOf(run, name, ssh), keepVolumes: false })),
);

/** Returns the failures. Every other host of this role is clean, and off the record. */
function* clean(run: Run, state: Partial<K3sState>, all: Doomed[], role: string): Flow<Failure[]> {
  const hosts = all.filter(({ record }) => record.role === role);
  if (hosts.length === 0) return [];
  yield* run.stopIfCancelled();
  const ours = hosts.filter((host) => isOurs(run, host));
  const uninstalls = ours.map(({ record: { name, ssh }, sighting }) =>
    uninstallK3s({ name, ssh: sighting.ok ? withKeys(ssh, sighting.value.facts) : ssh }),
  );
  const uninstalled = yield* fanOut(run, uninstalls);
  const outcomeOf = new Map<Doomed, Outcome<unknown> | undefined>(
    ours.map((host, index) => [host, uninstalled[index]]),
  );
  const outcomes = hosts.map((host) => outcomeOf.get(host) ?? host.sighting);
  const cleaned = hosts.filter((_host, index) => outcomes[index]?.ok).map(({ record }) => record);
  yield* dropRecords(run, state, cleaned);
  return hosts.flatMap(({ record }, index) =>
    failuresOf(outcomes.slice(index, index + 1)).map((it) => ({ ...it, subject: record.name })),
  );
}

export function* dropRecords(run: Run, { abandoned = {} }: Partial<K3sState>, records: NamedRecord[]): Flow {
  const isAbandoned = ({ ssh }: NamedRecord): boolean => addressOf(ssh) in abandoned;
  yield* run.save<K3sState>({
    entries: {
      nodes: Object.fromEntries(records.filter((it) => !isAbandoned(it)).map(({ name }) => [name, null])),
      abandoned: Object.fromEntries(records.filter(isAbandoned).map(({ ssh }) => [addressOf(ssh), null])),
    },
  });
}

/** A host that a node left behind comes before the node that now has its name. */
export function proposeForgetting(run: Run, state: Partial<K3sState>, node: string): Proposal {
  const record = everyRecord(state).find(({ name }) => name === node);
  if (!record)
    throw new GarboardError({ code: 'not-found', subject: node, cause: 'no node of that name is on record' });
  const effects = [`its host ${addressOf(record.ssh)} and its Node are not touched`];
  return {
    changes: [{ action: 'delete', resource: 'record of', name: node, effects }],
    notes: [],
    carryOut: () => dropRecords(run, state, [record]),
  };
}
