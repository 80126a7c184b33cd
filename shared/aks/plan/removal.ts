// Deleting what is on record, and nothing else.
import { someOf } from '../../lists';
import { isWithin, nameOf, typeOf, type LiveCluster, type ResourceType } from '../resources';
import type { Draft } from './draft';

/** Each goes before what it refers to. */
const ORDER: ResourceType[] = [
  'pool',
  'role assignment',
  'rule association',
  'cluster',
  'collection rule',
  'workspace',
];

const EFFECTS: Partial<Record<ResourceType, string[]>> = {
  pool: ['its nodes are drained, and deleted with what is on their own disks'],
  'role assignment': ['the nodes can no longer pull from its registry'],
  workspace: ['its logs go; Azure can recover them for 14 days'],
};

export function planRemovals(draft: Draft, ids: string[]): void {
  draft.handle(...ids);
  for (const id of ORDER.flatMap((type) => ids.filter((it) => typeOf(it) === type))) {
    const live = draft.find(id);
    if (!live || !draft.owns(live)) {
      if (live)
        draft.notes.push(
          `${typeOf(id)} ${nameOf(id)} is not Garboard's, or is another record's now, and is left alone`,
        );
      draft.forgotten.push(id);
    } else if (typeOf(id) === 'cluster') {
      draft.show('delete', id, { effects: lossesOf(live) });
      draft.write({ action: 'delete', id });
    } else {
      draft.show('delete', id, { effects: EFFECTS[typeOf(id)] });
      if (typeOf(id) === 'pool') draft.steps.push({ step: 'retire pool', id });
      else draft.write({ action: 'delete', id });
    }
  }
}

/** Takes the pools of a cluster that goes, or is gone, out of the plan. */
export function passOverPools(draft: Draft, cluster: string): void {
  const pools = draft.recorded.filter((id) => typeOf(id) === 'pool' && isWithin(cluster, id));
  draft.handle(...pools);
  if (!draft.find(cluster)) draft.forgotten.push(...pools);
}

/** An adoption moves the cluster's claim, and with it that on the resources which cannot carry a mark. */
export function disownLostClusters(draft: Draft): void {
  const clusters = draft.recorded.filter((id) => typeOf(id) === 'cluster').flatMap((id) => draft.find(id) ?? []);
  if (clusters.every((cluster) => draft.owns(cluster))) return;
  const unmarked = draft.recorded.filter((id) => ['pool', 'role assignment', 'rule association'].includes(typeOf(id)));
  draft.handle(...unmarked);
  draft.forgotten.push(...unmarked);
}

export function lossesOf({ properties }: LiveCluster): string[] {
  const pools = (properties.agentPoolProfiles ?? []).map(({ name }) => name).sort();
  return [
    `all its pools go${pools.length > 0 ? ` (${someOf(pools, 20)})` : ''}, and all that runs on them`,
    `Azure deletes the resource group ${properties.nodeResourceGroup}, with the volumes, snapshots and public addresses in it`,
  ];
}
