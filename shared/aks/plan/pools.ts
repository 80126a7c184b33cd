// What becomes of each pool.
import { REOPENS } from '../../cloud/cordons';
import { slotsInService, type PoolCondition, type Slot } from '../../cloud/replacement';
import { invalidAt } from '../../document/findings';
import { describeDifferences, differencesOf, editsOf, type Difference } from '../fields';
import { initialCount, newPool, poolFields, successorOf } from '../pool-fields';
import { nodeSelectorOf, substituteName, type Pool } from '../pools';
import { hasFailed, isGoing, nameOf, poolIdOf, sameId, type LivePool } from '../resources';
import type { AksSpec } from '../schema';
import type { Write } from '../writes';
import type { Draft } from './draft';
import { poolVersionFor, type Versions } from './upgrades';

export interface PoolContext {
  spec: AksSpec;
  cluster: string;
  /** None, if the cluster is new. */
  live: LivePool[];
  versions: Versions;
  mayAdopt: boolean;
}

interface Found {
  id: string;
  live?: LivePool;
  differences: Difference[];
  condition: PoolCondition;
}

export function planPool(draft: Draft, pool: Pool, context: PoolContext): void {
  const declared = look(draft, pool, pool.name, context);
  const substitute = look(draft, pool, substituteName(pool.name), context);
  const model = declared.live ?? substitute.live;
  const version = poolVersionFor(draft, pool, context.versions, model);
  const { id, live } = declared;
  planReopening(draft, { declared, substitute });

  if (!model) {
    draft.show('create', id, { effects: [`it starts with ${countNodes(initialCount(pool))}`] });
    draft.write({ action: 'create', id, body: { properties: newPool(pool, context.spec, version) } });
  } else if (live && declared.condition === 'fit' && !substitute.live) {
    planInPlace(draft, { ...declared, live }, version);
  } else {
    const body = { properties: successorOf(model, pool, context.spec, version ?? versionToKeep(draft, model)) };
    planReplacement(draft, declared, substitute, body);
    if (version && [declared, substitute].some(({ condition }) => condition === 'fit'))
      draft.write({ action: 'upgrade', id, version });
  }
}

function look(draft: Draft, pool: Pool, name: string, { spec, cluster, live: all, mayAdopt }: PoolContext): Found {
  const id = poolIdOf(cluster, name);
  const live = all.find((other) => sameId(other.id, id) && !isGoing(other));
  if (live || name === pool.name) draft.handle(id);
  if (!live) return { id, differences: [], condition: 'absent' };

  if (!draft.isRecorded(id) && mayAdopt) draft.adopt(id);
  else if (!draft.isRecorded(id)) {
    const cause = `the cluster has a pool named ${name} that Garboard did not make`;
    draft.refusals.push(
      invalidAt(pool.path, cause, 'Choose another name, or take it over with `adopt: true`', 'not-ours'),
    );
  }
  const fields = poolFields(pool, spec, live, draft.formerTags(pool.name));
  const differences = differencesOf(fields, live.properties).map((it) => ({ ...it, path: ['properties', ...it.path] }));
  const unfit = hasFailed(live) || live.properties.count === 0 ? 'spent' : 'stale';
  return { id, live, differences, condition: differences.some(({ fixed }) => fixed) ? unfit : 'fit' };
}

function planReopening(draft: Draft, found: Record<Slot, Found>): void {
  for (const slot of slotsInService({ declared: found.declared.condition, substitute: found.substitute.condition })) {
    const { id } = found[slot];
    if (!draft.state.cordoned?.[nodeSelectorOf(nameOf(id))]) continue;
    draft.show('update', id, { effects: [REOPENS] });
    draft.steps.push({ step: 'reopen pool', id });
  }
}

/** Azure takes no scaling and upgrade in one write. Settings go first, so that the upgrade has the new surge. */
function planInPlace(draft: Draft, { id, live, differences }: Found & { live: LivePool }, version?: string): void {
  const count = differences.find(({ input }) => input === 'node_count');
  const leaving = count ? Number(count.live) - Number(count.wanted) : 0;
  const shrinks = { needsApproval: true, effects: [`Azure drains and deletes ${countNodes(leaving)}`] };
  draft.update(id, differences, leaving > 0 ? shrinks : {});
  if (version) {
    const fields = [{ path: 'orchestrator_version', from: live.properties.currentOrchestratorVersion, to: version }];
    draft.show('update', id, { fields, effects: ['Azure drains and replaces its nodes in turn'] });
    draft.write({ action: 'upgrade', id, version });
  } else if (differences.length === 0) planRepair(draft, live);
}

/** For what an earlier apply left failed or unfinished. */
export function planRepair(draft: Draft, live: LivePool): void {
  const { provisioningState: state } = live.properties;
  if (!hasFailed(live) && state !== 'Creating') return;
  const effect = hasFailed(live)
    ? `its last operation ended as ${state}, so Azure is asked to try again`
    : 'Azure is still creating it';
  draft.show('update', live.id, { effects: [effect] });
  draft.write({ action: 'update', id: live.id, edits: [] });
}

function planReplacement(draft: Draft, declared: Found, substitute: Found, body: object): void {
  const causes = declared.differences.filter(({ fixed }) => fixed).map(({ input }) => input);
  const effects =
    causes.length > 0
      ? [
          `${causes.join(', ')} cannot change in place`,
          `its pods move to the substitute ${nameOf(substitute.id)}, and back once the pool is made anew; what is on the nodes' own disks goes`,
        ]
      : [`an earlier replacement is finished: the substitute ${nameOf(substitute.id)} is drained and deleted`];
  draft.show('replace', declared.id, { fields: describeDifferences(declared.differences), effects });

  const writeFor = ({ id, condition, differences }: Found): Write =>
    condition === 'fit' ? { action: 'update', id, edits: editsOf(differences) } : { action: 'create', id, body };
  draft.steps.push({
    step: 'replace pool',
    found: { declared: declared.condition, substitute: substitute.condition },
    writes: { declared: writeFor(declared), substitute: writeFor(substitute) },
  });
}

/** A patch that Azure no longer offers gives way to the newest of its minor. */
function versionToKeep(
  { seen }: Draft,
  { properties: { currentOrchestratorVersion: running } }: LivePool,
): string | undefined {
  const isOffered =
    running === seen.cluster?.properties.currentKubernetesVersion || seen.versions?.includes(running ?? '');
  return isOffered ? running : running?.split('.', 2).join('.');
}

function countNodes(count: number): string {
  return count === 1 ? '1 node' : `${count} nodes`;
}
