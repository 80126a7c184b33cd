// Taking a managed pool out of service, for good or to replace it.
import type { FoundNode } from '../../../activities/kubernetes/pools';
import type { Cordons } from '../../../shared/cloud/cordons';
import { replacementSteps, type PoolCondition, type Slot } from '../../../shared/cloud/replacement';
import { GarboardError } from '../../../shared/errors';
import type { ClusterAccess } from '../../../shared/kubernetes/access';
import { whileCordoned } from '../k3s/remove';
import { drained } from '../k3s/waits';
import type { Flow, Run } from '../run';
import { workflow } from '../workflow';

const DRAIN_TIMEOUT_MS = 30 * 60_000;
const FIRST_DRAIN_LOOK_MS = 2000;
const MAX_DRAIN_ROUNDS = 5;

export interface PoolNodes {
  access: ClusterAccess;
  pool: string;
  /** By label. */
  selector: string;
}

export interface PoolMoves {
  /** Creates the pool as the document has it, unless it is there, and waits until it works. */
  ensure(slot: Slot): Flow;
  /** Drains the pool with `drainPool`, and deletes it. */
  retire(slot: Slot): Flow;
  /** Gives the substitute the declared name. Where the cloud cannot, the pods move a second time. */
  rename?(): Flow;
}

export function* replacePool(found: Record<Slot, PoolCondition>, moves: PoolMoves): Flow {
  for (const { action, slot } of replacementSteps(found, { canRename: moves.rename !== undefined })) {
    yield* action === 'rename' ? (moves.rename?.() ?? []) : moves[action](slot);
  }
}

/** Empties the nodes one at a time. If that fails, they take pods again. */
export const drainPool = workflow('drainPool', function* (run, target: PoolNodes): Flow {
  const { access, pool, selector } = target;
  const nodes = yield* run.activity.findNodes({ access, selector });
  if (nodes.length === 0) return;
  yield* run.save<Cordons>({ entries: { cordoned: { [selector]: true } } });
  yield* run.step(pool, 'drain', drainRound(run, target, nodes, []));
});

/** An API that is out of reach must not block every later apply. */
export function* reopenPool(run: Run, { access, pool, selector }: PoolNodes): Flow {
  const step = 'uncordon';
  const { obstacle } = yield* run.activity.probeApi({ access });
  if (obstacle) {
    const message = `the API is out of reach (${obstacle}). Run: kubectl uncordon -l ${selector}`;
    return run.report({ subject: pool, step, state: 'warning', message });
  }
  const names = (yield* run.activity.findNodes({ access, selector })).map(({ name }) => name);
  if (names.length > 0) yield* run.step(pool, step, run.activity.uncordonNodes({ access, names }));
}

/** Register them with the kind's other workflows. */
export const poolWorkflows = [drainPool, drained.workflow];

/** An autoscaler may answer the evictions with new nodes in this very pool. Those are the next round. */
function drainRound(run: Run, target: PoolNodes, nodes: FoundNode[], earlier: string[][]): Flow {
  const names = nodes.map(({ name }) => name);
  const { access, pool, selector } = target;
  const rounds = [...earlier, names];
  function* drainAll(): Flow {
    yield* drainEach(run, access, nodes);
    const seen = new Set(rounds.flat());
    const added = (yield* run.activity.findNodes({ access, selector })).filter(({ name }) => !seen.has(name));
    if (added.length === 0) return;
    if (rounds.length < MAX_DRAIN_ROUNDS) return yield* drainRound(run, target, added, rounds);
    throw new GarboardError({
      code: 'drain-blocked',
      subject: pool,
      cause: 'it keeps gaining nodes while it is drained',
      remedy: 'Give its pods another pool to run in, and apply again.',
    });
  }
  return whileCordoned(run, access, names, drainAll());
}

function* drainEach(run: Run, access: ClusterAccess, nodes: FoundNode[]): Flow {
  const remedy = 'Give the pod somewhere else to run, or loosen its disruption budget, and apply again.';
  const terms = { step: 'drain', timeoutMs: DRAIN_TIMEOUT_MS, remedy, firstLookMs: FIRST_DRAIN_LOOK_MS };
  for (const { name: node, dead } of nodes) {
    yield* run.stopIfCancelled();
    yield* run.step(node, 'drain', drained(run, { access, node, dead }, terms));
  }
}
