// Taking a managed pool out of service, for good or to replace it.
import { replacementSteps, type PoolCondition, type Slot } from '../../../shared/cloud/replacement';
import type { ClusterAccess } from '../../../shared/kubernetes/access';
import { whileCordoned } from '../k3s/remove';
import { drained } from '../k3s/waits';
import type { Flow, Run } from '../run';
import { workflow } from '../workflow';

const DRAIN_TIMEOUT_MS = 30 * 60_000;
const FIRST_DRAIN_LOOK_MS = 2000;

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

/** Empties the nodes that match a label `selector`, one at a time. If that fails, they take pods again. */
export const drainPool = workflow(
  'drainPool',
  function* (run, { access, pool, selector }: { access: ClusterAccess; pool: string; selector: string }): Flow {
    const nodes = yield* run.activity.findNodes({ access, selector });
    const names = nodes.map(({ name }) => name);
    if (names.length > 0)
      yield* run.step(pool, 'drain', whileCordoned(run, access, names, drainEach(run, access, nodes)));
  },
);

/** Register them with the kind's other workflows. */
export const poolWorkflows = [drainPool, drained.workflow];

function* drainEach(run: Run, access: ClusterAccess, nodes: { name: string; dead: boolean }[]): Flow {
  const remedy = 'Give the pod somewhere else to run, or loosen its disruption budget, and apply again.';
  const terms = { step: 'drain', timeoutMs: DRAIN_TIMEOUT_MS, remedy, firstLookMs: FIRST_DRAIN_LOOK_MS };
  for (const { name: node, dead } of nodes) {
    yield* run.stopIfCancelled();
    yield* run.step(node, 'drain', drained(run, { access, node, dead }, terms));
  }
}
