import type { Snapshot } from '../../../shared/api';
import { failuresOf, GarboardError, notRunning, refuseAll, type Failure } from '../../../shared/errors';
import { recordedNodes, type K3sState, type NamedRecord } from '../../../shared/k3s/state';
import { fanOut } from '../fan-out';
import type { Proposal } from '../kind';
import { done, type Flow, type Run } from '../run';
import { activityCall } from '../workflow';
import { BRIEFLY } from './observe';
import { hostOf, type Host, type Site } from './site';

/** k3s never prunes snapshots that were asked for. */
const BEFORE_CHANGE = { prefix: 'before-change', keep: 5 };

/** Returns its name. */
export function* snapshotBeforeChange({ run, anchor }: Site): Flow<string> {
  const taking = run.activity.takeSnapshot({
    ...anchor,
    name: uniqueName(run, BEFORE_CHANGE.prefix),
    prune: BEFORE_CHANGE,
  });
  return (yield* run.step(anchor.claim.node, 'take a snapshot', taking)).name;
}

export function* takeSnapshot(run: Run, host: Host, prefix: string): Flow<{ name: string }> {
  const taking = run.activity.takeSnapshot({ ...host, name: uniqueName(run, prefix) }, BRIEFLY);
  return yield* run.step(host.claim.node, 'take a snapshot', taking);
}

/** A repeated activity finds its snapshot by name, so the name must be this operation's alone. */
function uniqueName(run: Run, prefix: string): string {
  return `${prefix}-${run.identity.operation.slice(-6)}`;
}

export function proposeSnapshot(run: Run, state: Partial<K3sState>, prefix = 'on-demand'): Proposal {
  return {
    changes: [{ action: 'create', resource: 'snapshot', name: prefix }],
    notes: [],
    *carryOut() {
      const failures: Failure[] = [];
      for (const { name: node, ssh } of serversOf(run, state)) {
        const taken = yield* run.attempt(takeSnapshot(run, hostOf(run, node, ssh), prefix));
        if (taken.ok) return { result: { ...taken.value, node } };
        failures.push(taken.failure);
      }
      return refuseAll(failures, {
        code: 'snapshot',
        subject: run.identity.cluster,
        cause: 'no server could take one',
      });
    },
  };
}

/** Asks the hosts, not the API, as a list is most needed when the API is down. */
export function* proposeListing(run: Run, state: Partial<K3sState>): Flow<Proposal> {
  const servers = serversOf(run, state);
  const outcomes = yield* fanOut(
    run,
    servers.map(({ name, ssh }) => activityCall('listSnapshots', { node: name, ssh }, BRIEFLY)),
  );
  const failures = failuresOf(outcomes);
  if (failures.length === servers.length) {
    refuseAll(failures, {
      code: 'snapshot',
      subject: run.identity.cluster,
      cause: 'no server could list its snapshots',
    });
  }
  const found = servers.flatMap(({ name: node }, index): Snapshot[] => {
    const outcome = outcomes[index];
    return outcome?.ok ? outcome.value.map((it) => ({ ...it, node: it.location.startsWith('s3:') ? 's3' : node })) : [];
  });
  const snapshots = [...new Map(found.map((it) => [`${it.node} ${it.location}`, it])).values()];
  const result = { snapshots: snapshots.sort((a, b) => a.createdAt.localeCompare(b.createdAt)) };
  const notes = failures.map(({ subject, cause }) => `The snapshots of ${subject} are missing: ${cause}.`);
  return { changes: [], notes, carryOut: () => done({ result }) };
}

function serversOf(run: Run, state: Partial<K3sState>): NamedRecord[] {
  const servers = recordedNodes(state).filter(({ role, phase }) => role === 'server' && phase !== 'leaving');
  if (state.founded && servers.length > 0) return servers;
  throw new GarboardError(notRunning(run.identity.cluster));
}
