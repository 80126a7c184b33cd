// What becomes of each node group.
import { REOPENS } from '../../cloud/cordons';
import { replacementSteps, slotsInService, type PoolCondition, type Slot } from '../../cloud/replacement';
import { digestOf } from '../../json';
import { byName } from '../../lists';
import { GROUP_PATHS, liveGroup, wantedGroup, type GroupSettings } from '../group-settings';
import { markOf } from '../mark';
import type { NodeGroup } from '../messages';
import { compare, type Difference } from '../settings';
import { isNewer } from '../version';
import { checkNotLowered, type ClusterPlan } from './cluster';
import { ADOPT, type Report, type Situation } from './situation';

/** A declared group, and what is found under its name and under that of its substitute. */
export interface GroupPlan {
  wanted: GroupSettings;
  names: Record<Slot, string>;
  found: Partial<Record<Slot, NodeGroup>>;
  conditions: Record<Slot, PoolCondition>;
}

export interface GroupsPlan {
  reopen: NodeGroup[];
  create: GroupSettings[];
  change: GroupPlan[];
  remove: NodeGroup[];
  /** Those of `remove`, and those that a replacement drains and deletes. */
  retired: NodeGroup[];
}

const REMAKES_NODES = /^(node_template|version|allocation_policy)/;
const REMADE = 'Yandex restarts or replaces its nodes, within max_expansion and max_unavailable';
const RETIRED = 'its nodes are drained and deleted, with whatever is on their own disks';

export function planGroups(situation: Situation, cluster: ClusterPlan, report: Report): GroupsPlan {
  const { document, state, observed, mark } = situation;
  const live = cluster.kept ? observed.groups : [];
  const plans = Object.keys(document.spec.node_groups ?? {}).map((name) => assess(situation, cluster, live, name));
  const reopen = plans
    .flatMap(({ found, conditions }) => slotsInService(conditions).flatMap((slot) => found[slot] ?? []))
    .filter((group) => state.cordoned?.[nodeSelectorOf(group)]);
  for (const { name } of reopen)
    report.changes.push({ action: 'update', resource: 'node group', name, effects: [REOPENS] });
  const changing = plans.filter((plan) => describe(situation, cluster, plan, report));

  const undeclared = live.filter((group) => !plans.some(({ found }) => Object.values(found).includes(group)));
  const remove = undeclared.filter((group) => markOf(group) === mark);
  for (const group of undeclared) {
    if (remove.includes(group)) reportRemoval(group, report);
    else report.notes.push(`node group ${group.name} is not in the document and not Garboard's, so it is left alone`);
  }
  const isNew = ({ found }: GroupPlan): boolean => !found.declared && !found.substitute;
  return {
    reopen,
    create: changing.filter(isNew).map(({ wanted }) => wanted),
    change: changing.filter((plan) => !isNew(plan)),
    remove,
    retired: [...remove, ...plans.flatMap(retiredBy)],
  };
}

/** Names are unique in a folder, so it holds a part that is the cluster's own. */
export function substituteName(clusterId: string | undefined, name: string): string {
  return `${name.slice(0, 54)}-${digestOf([clusterId, name]).slice(0, 8)}`;
}

export function nodeSelectorOf({ id }: NodeGroup): string {
  return `yandex.cloud/node-group-id=${id}`;
}

export function differenceOf(group: NodeGroup, wanted: GroupSettings): Difference {
  return compare(liveGroup(group), wanted, GROUP_PATHS);
}

function assess(
  { document: { spec }, mark }: Situation,
  cluster: ClusterPlan,
  live: NodeGroup[],
  name: string,
): GroupPlan {
  const names = { declared: name, substitute: substituteName(cluster.kept?.id, name) };
  const found = { declared: byName(live).get(name), substitute: byName(live).get(names.substitute) };
  const model = found.declared ?? found.substitute;
  // A new group follows the master, which Yandex may have raised.
  const master_version = model ? spec.master_version : cluster.wanted.master_version;
  const wanted = wantedGroup({ ...spec, master_version }, name, mark, model && liveGroup(model));
  const conditions = {
    declared: conditionOf(found.declared, wanted),
    substitute: conditionOf(found.substitute, wanted),
  };
  return { wanted, names, found, conditions };
}

function conditionOf(group: NodeGroup | undefined, wanted: GroupSettings): PoolCondition {
  if (!group) return 'absent';
  if (differenceOf(group, wanted).fixed.length === 0) return 'fit';
  return group.scalePolicy?.fixedScale?.size === 0 ? 'spent' : 'stale';
}

/** Reports the group's changes, and says whether it has any. */
function describe(situation: Situation, cluster: ClusterPlan, plan: GroupPlan, report: Report): boolean {
  const { wanted, names, found, conditions } = plan;
  const about = { resource: 'node group', name: wanted.name };
  const before = report.changes.length;
  check(situation, cluster, plan, report);

  const group = found.declared ?? (conditions.substitute === 'fit' ? found.substitute : undefined);
  if (!group) {
    report.changes.push({ action: 'create', ...about });
  } else {
    const { fields, fixed, paths } = differenceOf(group, wanted);
    const adopted = markOf(group) !== situation.mark;
    if (fixed.length > 0) {
      const why = `only a new group can have another ${fixed.map(({ path }) => path).join(', ')}`;
      const how = replacementSteps(conditions, { canRename: true }).some(({ action }) => action === 'rename')
        ? `${names.substitute} is made first, and takes the name at the end`
        : `${names.substitute} keeps the pods until the new group is up`;
      report.changes.push({ action: 'replace', ...about, fields, effects: [why, how, RETIRED], needsApproval: true });
    } else if (fields.length > 0) {
      const lost = (liveGroup(group)['fixed_scale.size'] ?? 0) - (wanted['fixed_scale.size'] ?? 0);
      const effects = [
        ...(paths.some((path) => REMAKES_NODES.test(path)) ? [REMADE] : []),
        ...(lost > 0 ? [`Yandex drains and deletes ${lost} of its nodes`] : []),
      ];
      const action = adopted ? 'adopt' : 'update';
      report.changes.push({ action, ...about, fields, effects, ...((adopted || lost > 0) && { needsApproval: true }) });
    }
  }
  if (found.substitute && retiredBy(plan).includes(found.substitute)) reportRemoval(found.substitute, report);
  return report.changes.length > before;
}

function check(
  { document, observed, mark }: Situation,
  cluster: ClusterPlan,
  { wanted, found }: GroupPlan,
  report: Report,
): void {
  const subject = `node group ${wanted.name}`;
  const asked = document.spec.node_groups?.[wanted.name]?.version;
  const master = cluster.wanted.master_version;
  if (isNewer(asked, master)) {
    const cause = `its version, ${asked}, is newer than the master's, ${master}`;
    report.refusals.push({ code: 'version-skew', subject, cause, remedy: 'Raise master_version too.' });
  }
  if (!found.declared) {
    const holder = observed.neighbours.find(
      ({ folder, groups }) => folder === document.spec.folder_id && groups.includes(wanted.name),
    );
    if (holder) report.notes.push(`${subject}: cluster ${holder.name} has one of that name, so Yandex may refuse it`);
    return;
  }
  const { version: running, auto_upgrade: autoUpgrade } = liveGroup(found.declared);
  checkNotLowered(subject, { asked, running, autoUpgrade }, report);
  const clusterIsOurs = cluster.kept && markOf(cluster.kept) === mark;
  if (clusterIsOurs && markOf(found.declared) !== mark && !document.adopt) {
    report.refusals.push({
      code: 'not-ours',
      subject,
      cause: 'it exists, and Garboard did not make it',
      remedy: ADOPT,
    });
  }
}

function retiredBy({ found, conditions }: GroupPlan): NodeGroup[] {
  const steps = replacementSteps(conditions, { canRename: true });
  return steps.flatMap(({ action, slot }) => (action === 'retire' && found[slot]) || []);
}

function reportRemoval({ name }: NodeGroup, report: Report): void {
  report.changes.push({ action: 'delete', resource: 'node group', name, effects: [RETIRED], needsApproval: true });
}
