// From the document, the record and what Azure has: the changes, and the steps that make them.
import { invalidAt } from '../../document/findings';
import { refuseAll } from '../../errors';
import { someOf } from '../../lists';
import { clusterFields, newCluster } from '../cluster-fields';
import { describeDifferences, differencesOf, type Difference } from '../fields';
import { poolFields } from '../pool-fields';
import { poolsOf, substituteName } from '../pools';
import {
  hasFailed,
  isGoing,
  isWithin,
  MARK,
  markOf,
  nameOf,
  poolIdOf,
  sameId,
  typeOf,
  type LiveCluster,
} from '../resources';
import type { AksDocument, AksSpec } from '../schema';
import { CLUSTER_TAGS } from '../state';
import { planAssociation, planGrant, planMonitoring, type Site } from './companions';
import type { Draft } from './draft';
import { planPool, planRepair } from './pools';
import { disownLostClusters, lossesOf, passOverPools, planRemovals } from './removal';
import { versionsAtCreation, versionsOf, type Versions } from './upgrades';

export function planApply(draft: Draft, document: AksDocument, cluster: string): void {
  const { spec, adopt = false } = document;
  const found = draft.seen.cluster;
  const live = found && !isGoing(found) ? found : undefined;
  const adopting = live !== undefined && !draft.owns(live);
  refuseObstacles(draft, document, live);

  const causes = live ? causesOfReplacement(draft, spec, live) : [];
  const stays = live !== undefined && causes.length === 0;
  const site: Site = { spec, cluster, location: draft.seen.location ?? '', live, stays, adopting };
  if (adopting) adoptCluster(draft, cluster, live, causes);
  draft.handle(cluster);

  const { workspace, rule } = planMonitoring(draft, site);
  const versions = stays ? planUpdate(draft, site, live, workspace) : planCreation(draft, site, causes, workspace);
  draft.steps.push({ step: 'settle', id: cluster });
  if (rule) planAssociation(draft, site, rule);
  planGrant(draft, site);

  const context = { spec, cluster, live: stays ? draft.seen.pools : [], versions, mayAdopt: adopt };
  for (const pool of poolsOf(spec).slice(stays ? 0 : 1)) planPool(draft, pool, context);
  planRemovals(draft, draft.unhandled);
  if (stays) noteForeignPools(draft, spec);
  // Last, as the cause of a failure often lies in a pool.
  if (stays && hasFailed(live) && draft.state.cluster) planRepair(draft, live);
  throwRefusals(draft, document.name);
}

export function planDestroy(draft: Draft): void {
  disownLostClusters(draft);
  for (const id of draft.recorded.filter((it) => typeOf(it) === 'cluster')) passOverPools(draft, id);
  planRemovals(draft, draft.unhandled);
}

function refuseObstacles(draft: Draft, { name, spec, adopt }: AksDocument, live?: LiveCluster): void {
  const refuse = (input: string, cause: string, remedy: string, code?: string): void =>
    void draft.refusals.push(invalidAt(['spec', input], cause, remedy, code));
  if (!draft.seen.location) {
    refuse(
      'resource_group_name',
      `the subscription has no resource group ${spec.resource_group_name}`,
      'Create it first',
    );
  }
  if (live && !draft.owns(live) && !adopt) {
    const whose = markOf(live) ? 'belongs to another Garboard record' : 'was not made by Garboard';
    refuse(
      'name',
      `the cluster ${spec.name} exists, and ${whose}`,
      'Choose another name, or take it over with `adopt: true`',
      'not-ours',
    );
  }
  if (live?.properties.powerState?.code === 'Stopped') {
    refuse('name', `the cluster ${spec.name} is stopped`, 'Start it with `az aks start`', 'not-ready');
  }
  throwRefusals(draft, name);
}

function throwRefusals({ refusals }: Draft, subject: string): void {
  refuseAll(refusals, {
    code: 'plan-refused',
    subject,
    cause: 'the document cannot be applied, and nothing was changed',
  });
}

function causesOfReplacement(draft: Draft, spec: AksSpec, live: LiveCluster): Difference[] {
  const [pool] = poolsOf(spec);
  const { pools } = draft.seen;
  const fixed = differencesOf(clusterFields(spec, { mark: draft.owner.mark, live }), live).filter((it) => it.fixed);
  const first = pools.find(({ id }) => nameOf(id) === pool.name) ?? pools[0];
  const ofPool = first ? differencesOf(poolFields(pool, spec, first), first.properties) : [];
  // A cluster that never came up may owe that to its pool, which Azure will not change on a failed cluster.
  if (hasFailed(live) && draft.owns(live) && !draft.state.cluster) return [...fixed, ...ofPool];
  const network = (subnet: unknown): string =>
    String(subnet)
      .toLowerCase()
      .replace(/\/subnets\/.*/, '');
  return [...fixed, ...ofPool.filter((it) => it.input === 'vnet_subnet_id' && network(it.live) !== network(it.wanted))];
}

/** An adoption never ends in a new cluster: its approval would hide a loss behind a takeover. */
function adoptCluster(draft: Draft, cluster: string, live: LiveCluster, causes: Difference[]): void {
  for (const { input, live: found } of causes) {
    const cause = `the cluster to adopt has ${JSON.stringify(found ?? null)}, which cannot change in place`;
    draft.refusals.push(invalidAt(['spec', input], cause, 'Give that value, or leave the input out'));
  }
  const former = draft.recorded.filter((id) => typeOf(id) === 'cluster' && !sameId(id, cluster));
  for (const id of former) passOverPools(draft, id);
  draft.adopt(cluster, [
    markOf(live) ? `its tag ${MARK} moves here from another Garboard record` : `it gets the tag ${MARK}`,
  ]);
}

function planUpdate(draft: Draft, { spec, cluster: id }: Site, live: LiveCluster, workspace?: string): Versions {
  const context = { mark: draft.owner.mark, live, workspace, formerTags: draft.formerTags(CLUSTER_TAGS) };
  const differences = differencesOf(clusterFields(spec, context), live);
  const changes = (input: string): boolean => differences.some((it) => it.input === input);
  if (changes('network_policy') && live.properties.networkProfile?.networkPlugin === 'kubenet') {
    draft.refusals.push(
      invalidAt(['spec', 'network_policy'], 'cilium does not work with kubenet, which the cluster has', 'Use calico'),
    );
  }
  const opens = changes('api_server_authorized_ip_ranges') && !spec.api_server_authorized_ip_ranges?.length;
  const effects = [
    opens && 'the API opens to every address',
    changes('network_policy') && 'Azure reimages the nodes of all pools at once',
    changes('outbound_type') && "the cluster's outbound address changes, and open connections break",
  ].filter((effect) => effect !== false);
  draft.update(id, differences, effects.length > 0 ? { effects } : {});
  if (differences.length === 0 && !(hasFailed(live) && draft.state.cluster)) planRepair(draft, live);

  const versions = versionsOf(draft, spec, live);
  if (versions.upgradeTo) {
    const fields = [
      { path: 'kubernetes_version', from: live.properties.currentKubernetesVersion, to: versions.upgradeTo },
    ];
    draft.show('update', id, { fields, effects: ['the control plane is upgraded before any pool'] });
    draft.write({ action: 'upgrade', id, version: versions.upgradeTo });
  }
  return versions;
}

/** A cluster that the new one replaces goes first: the two would share a name, or a group for their nodes. */
function planCreation(
  draft: Draft,
  { spec, cluster: id, location, live }: Site,
  causes: Difference[],
  workspace?: string,
): Versions {
  const [former = id] = draft.recorded.filter((it) => typeOf(it) === 'cluster');
  const moved = sameId(former, id) ? undefined : draft.find(former);
  const old = moved && draft.owns(moved) ? moved : live;
  const fields = moved ? movesOf(former, id) : describeDifferences(causes);
  disownLostClusters(draft);
  passOverPools(draft, former);
  if (old) {
    const effects = [
      `${fields.map(({ path }) => path).join(', ')} cannot change in place`,
      'the old cluster is deleted first',
    ];
    draft.show('replace', id, { fields, effects: [...effects, ...settingsLost(spec, old), ...lossesOf(old)] });
    draft.handle(former, ...draft.recorded.filter((it) => isWithin(former, it)));
    for (const it of draft.recorded.filter((other) => typeOf(other) === 'rule association'))
      draft.write({ action: 'delete', id: it });
    draft.write({ action: 'delete', id: old.id });
  } else {
    if (draft.state.cluster && !moved)
      draft.notes.push(`the cluster ${nameOf(former)} is no longer in Azure, and is made anew`);
    draft.show('create', id, { effects: [`in ${location}, with the pool ${spec.default_pool_name}`] });
  }
  const body = newCluster(spec, { mark: draft.owner.mark, workspace }, location);
  draft.write({ action: 'create', id, body }, [poolIdOf(id, spec.default_pool_name)]);
  return versionsAtCreation(draft, spec);
}

/** Left out, these keep their live value, but only as long as the cluster stays. */
function settingsLost(spec: AksSpec, { properties }: LiveCluster): string[] {
  const { networkPolicy = 'none' } = properties.networkProfile ?? {};
  const present: Partial<Record<keyof AksSpec, unknown>> = {
    private_cluster_enabled: properties.apiServerAccessProfile?.enablePrivateCluster,
    enable_azure_active_directory: properties.aadProfile,
    disk_encryption_set_id: properties.diskEncryptionSetID,
    network_policy: networkPolicy !== 'none',
    vnet_subnet_id: properties.agentPoolProfiles?.some((pool) => pool.vnetSubnetID),
  };
  const lost = Object.entries(present).flatMap(([input, has]) =>
    has && spec[input as keyof AksSpec] === undefined ? input : [],
  );
  return lost.length > 0
    ? [`the new cluster lacks what the old one has and the document leaves out: ${lost.join(', ')}`]
    : [];
}

function movesOf(from: string, to: string): { path: string; from?: string; to?: string }[] {
  const segments = { 'provider.subscription_id': 2, resource_group_name: 4, name: 8 };
  return Object.entries(segments)
    .map(([path, index]) => ({ path, from: from.split('/')[index], to: to.split('/')[index] }))
    .filter((move) => !sameId(move.from, move.to));
}

function noteForeignPools(draft: Draft, spec: AksSpec): void {
  const declared = poolsOf(spec).flatMap(({ name }) => [name, substituteName(name)]);
  const foreign = draft.seen.pools.filter(({ id }) => !draft.isRecorded(id) && !declared.includes(nameOf(id)));
  if (foreign.length === 0) return;
  draft.notes.push(
    `pools that are not in the document, and that Garboard did not make, are left alone: ${someOf(foreign.map(({ id }) => nameOf(id)))}`,
  );
}
