// Making, changing, replacing and removing node groups.
import type { Slot } from '../../../shared/cloud/replacement';
import { failuresOf, GarboardError, notRunning, refuseAll } from '../../../shared/errors';
import { byName } from '../../../shared/lists';
import { createGroup, liveGroup, updateGroup, type GroupSettings } from '../../../shared/yandex/group-settings';
import type { Cluster, NodeGroup } from '../../../shared/yandex/messages';
import { differenceOf, nodeSelectorOf, type GroupPlan, type GroupsPlan } from '../../../shared/yandex/plan/groups';
import { accessOf, recordOf } from '../../../shared/yandex/state';
import { drainPool, reopenPool, replacePool, type PoolNodes } from '../cloud/pools';
import type { Call, Flow } from '../run';
import type { Site } from './site';

/** New groups come first and surplus ones go last, so that pods always have somewhere to move. */
export function* convergeGroups(site: Site, cluster: Cluster, { reopen, create, change, remove }: GroupsPlan): Flow {
  for (const group of reopen) yield* reopenPool(site.run, nodesOf(site, cluster, group));
  yield* together(
    site,
    create.map((wanted) => creation(site, cluster, wanted)),
  );
  for (const plan of change) yield* changeGroup(site, cluster, plan);
  for (const group of remove) yield* retire(site, cluster, group);
}

/** Without a drain, for a cluster that is about to go. */
export function deleteGroups(site: Site, cluster: Cluster, groups: NodeGroup[]): Flow {
  return together(
    site,
    groups.map((group) => deletion(site, cluster, group)),
  );
}

function* changeGroup(site: Site, cluster: Cluster, { wanted, names, found, conditions }: GroupPlan): Flow {
  const fit = (slot: Slot): NodeGroup | undefined => (conditions[slot] === 'fit' ? found[slot] : undefined);
  const ensure = (slot: Slot): Flow => {
    const [group, settings] = [fit(slot), { ...wanted, name: names[slot] }];
    return group ? update(site, cluster, group, settings, 'update') : site.run.call(creation(site, cluster, settings));
  };
  if (conditions.declared === 'fit' && !found.substitute) return yield* ensure('declared');

  yield* replacePool(conditions, {
    ensure,
    retire: (slot) => retire(site, cluster, found[slot] as NodeGroup),
    *rename() {
      const groups = byName((yield* site.observe()).groups);
      // A renaming that an earlier apply began may have ended meanwhile.
      const substitute = groups.get(names.substitute) ?? groups.get(names.declared);
      if (substitute) return yield* update(site, cluster, substitute, wanted, `rename to ${wanted.name}`);
      throw vanished(`node group ${names.substitute}`);
    },
  });
}

function* update(site: Site, cluster: Cluster, group: NodeGroup, wanted: GroupSettings, step: string): Flow {
  const { paths } = differenceOf(group, wanted);
  // An update with no mask would reset every field.
  if (paths.length > 0)
    yield* site.write(`node group ${group.name}`, step, updateGroup(group, wanted, paths), { cluster });
}

function* retire(site: Site, cluster: Cluster, group: NodeGroup): Flow {
  if (group.status !== 'DELETING') yield* drain(site, cluster, group);
  yield* site.run.call(deletion(site, cluster, group));
}

/** Yandex drains the nodes of a group that shrinks, but not of one that is deleted. Only a fixed group can be shrunk. */
function drain(site: Site, cluster: Cluster, group: NodeGroup): Flow {
  if (group.scalePolicy?.fixedScale)
    return update(site, cluster, group, { ...liveGroup(group), 'fixed_scale.size': 0 }, 'drain');
  return site.run.call(drainPool(nodesOf(site, cluster, group)));
}

function nodesOf(site: Site, cluster: Cluster, group: NodeGroup): PoolNodes {
  const access = accessOf(site.provider, recordOf(cluster));
  if (!access) throw new GarboardError(notRunning(cluster.name));
  return { access, pool: `node group ${group.name}`, selector: nodeSelectorOf(group) };
}

function creation(site: Site, cluster: Cluster, wanted: GroupSettings): Call<void> {
  return site.order(`node group ${wanted.name}`, 'create', createGroup(cluster.id, wanted), { cluster });
}

function deletion(site: Site, cluster: Cluster, { id, name }: NodeGroup): Call<void> {
  const body = { nodeGroupId: id };
  return site.order(`node group ${name}`, 'delete', { service: 'nodeGroup', method: 'delete', body }, { cluster });
}

function* together({ run }: Site, writes: Call<void>[]): Flow {
  const failures = failuresOf(yield* run.all(writes));
  const only = failures.find(({ code }) => failures.length === 1 || code === 'cancelled');
  if (only) throw new GarboardError(only);
  refuseAll(failures, {
    code: 'cloud-error',
    subject: run.identity.cluster,
    cause: `${failures.length} node groups failed`,
  });
}

export function vanished(subject: string): GarboardError {
  return new GarboardError({
    code: 'cloud-error',
    subject,
    cause: 'it was made, and is gone again',
    remedy: 'Apply again.',
  });
}
