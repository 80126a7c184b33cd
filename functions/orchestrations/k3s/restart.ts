// Restarts nodes with new files or a new binary, and puts back one that does not come up.
import { GarboardError, type Failure } from '../../../shared/errors';
import type { HostSetup } from '../../../shared/k3s/cluster';
import { isReady } from '../../../shared/k3s/plan/quorum';
import type { Revision } from '../../../shared/k3s/plan/revision';
import type { ClusterAccess } from '../../../shared/kubernetes/access';
import { inGroups } from '../../../shared/lists';
import { allOrFail, GROUP_SIZE } from '../fan-out';
import type { Flow, Run } from '../run';
import { workflow } from '../workflow';
import type { Host, Site } from './site';
import { nodesUp, serviceActive } from './waits';

export interface Restart {
  host: Host;
  setup: HostSetup;
  /** Of the staged binary to switch to. */
  tag?: string;
  /** Restart even if nothing changes. Once for each distinct value. */
  force?: string;
  renewCertificates?: boolean;
  /** What the API must then say of it. Unset where the API may be down until others are up too. */
  expect?: { access: ClusterAccess; voter: boolean; ready: boolean };
  timeoutMs: number;
}

export function restartOf(site: Site, { node, upgrade, force }: Revision): Restart {
  // A node that was not Ready is not held to it: it may have no network plugin yet.
  const ready = isReady(site.plan.live.get(node.name));
  return {
    host: site.host(node.name),
    setup: site.setupForStart(node),
    tag: upgrade ? site.release.tag : undefined,
    force: force ? site.run.identity.operation : undefined,
    expect: { access: site.access(), voter: site.mustVote(node), ready },
    timeoutMs: site.cluster.startTimeoutMs,
  };
}

/** The first failure stops the roll. */
export function* roll(run: Run, restarts: Restart[], atOnce: number): Flow {
  for (const batch of inGroups(restarts, Math.min(atOnce, GROUP_SIZE))) {
    yield* run.stopIfCancelled();
    yield* allOrFail(run, batch.map(restartNode));
  }
}

/** One at a time. The anchor comes first, and names another server again before the next one stops. */
export function* rollServers(site: Site, restarts: Restart[]): Flow {
  for (const restart of restarts) {
    yield* roll(site.run, [restart], 1);
    if (restart.host.claim.node === site.plan.anchor.name) yield* site.handOver();
  }
}

export const restartNode = workflow('restartNode', function* (run, restart: Restart): Flow {
  const { node } = restart.host.claim;
  const step = restart.tag ? `upgrade to ${restart.tag}` : restart.renewCertificates ? 'renew certificates' : 'restart';
  const outcome = yield* run.attempt(run.step(node, step, changeAndAwait(run, restart, step)));
  if (outcome.ok) return yield* run.activity.confirmChange(restart.host);
  // A cancelled change stays pending on its host, and the next apply finishes it.
  if (outcome.failure.code === 'cancelled' || restart.renewCertificates) throw new GarboardError(outcome.failure);
  throw new GarboardError(yield* putBack(run, restart, outcome.failure));
});

function* changeAndAwait(run: Run, restart: Restart, step: string): Flow {
  const { host, setup, tag, force, expect, timeoutMs } = restart;
  const service = { name: host.claim.node, role: setup.role, ssh: host.ssh };
  const heartbeatAfter = expect?.ready ? yield* lastHeartbeat(run, expect.access, service.name) : undefined;
  if (restart.renewCertificates) yield* run.activity.rotateCertificates({ ...host, role: setup.role });
  else yield* run.activity.changeNode({ ...host, setup, tag, forceRestart: force });
  yield* serviceActive(run, service, { step, timeoutMs });
  if (!expect) return;
  const { access, ...conditions } = expect;
  yield* nodesUp(run, { access, nodes: [{ ...service, ...conditions, heartbeatAfter }] }, { step, timeoutMs });
}

/** A restarted node's old Ready says nothing, so it must report once more after this. */
function* lastHeartbeat(run: Run, access: ClusterAccess, name: string): Flow<string | undefined> {
  return (yield* run.activity.readNodes({ access, names: [name] }))[0]?.heartbeat;
}

function* putBack(run: Run, { host, setup: { role }, timeoutMs }: Restart, failure: Failure): Flow<Failure> {
  const service = { name: host.claim.node, role, ssh: host.ssh };
  const state = failure.log
    ? undefined
    : yield* run.attempt(
        run.activity.serviceState({ node: service.name, ssh: host.ssh, role, waitMs: 0 }, { attempts: 1 }),
      );
  const log = state?.ok ? state.value.log : failure.log;
  function* rollBack(): Flow {
    yield* run.activity.rollBackChange({ ...host, role });
    yield* serviceActive(run, service, { step: 'roll back', timeoutMs });
  }
  const back = yield* run.attempt(run.step(service.name, 'roll back', rollBack()));
  const fate = back.ok
    ? 'It runs with its old files again'
    : `Putting its old files back failed too (${back.failure.cause})`;
  return { ...failure, log, cause: `${failure.cause}. ${fate}, and the roll stopped here` };
}
