// What becomes of the workspace, its collection rule and the grant on the registry.
import type { Change } from '../../api';
import { invalidAt } from '../../document/findings';
import { agentOf } from '../cluster-fields';
import * as companions from '../companions';
import { bodyOf, differencesOf, type Field } from '../fields';
import {
  groupOf,
  isWithin,
  MARK,
  markOf,
  nameOf,
  sameId,
  typeOf,
  type LiveCluster,
  type Resource,
  type ResourceType,
} from '../resources';
import type { AksSpec } from '../schema';
import { CLUSTER_TAGS } from '../state';
import type { Draft } from './draft';

export interface Site {
  spec: AksSpec;
  cluster: string;
  location: string;
  /** The cluster that is there, even if it is about to be replaced. */
  live?: LiveCluster;
  /** The plan keeps `live`. */
  stays: boolean;
  adopting: boolean;
}

export interface Monitoring {
  workspace?: string;
  /** To be associated with the cluster, once that exists. */
  rule?: string;
}

/** A workspace outlives the replacement of its cluster. One that other clusters may share is used, and never changed. */
export function planMonitoring(draft: Draft, site: Site): Monitoring {
  const { spec, cluster, stays } = site;
  if (!spec.enable_log_analytics_workspace) return {};
  const agent = agentOf(site.live);
  const { mark } = draft.owner;

  const own = ownedOfType(draft, 'workspace') ?? adoptable(draft, site, draft.find(agent?.workspace));
  const isShared = !own && agent && !isLostWorkspace(draft, agent.workspace);
  const workspace = isShared ? agent.workspace : (own?.id ?? companions.workspaceIdOf(cluster, spec, mark));
  if (isShared)
    draft.notes.push(
      `logs go to the workspace ${nameOf(workspace)}, which Garboard did not make, and neither changes nor deletes`,
    );
  else converge(draft, workspace, site.location, (tagging) => companions.workspaceFields(spec, tagging));

  if (stays && agent?.usesKey) {
    draft.notes.push(
      "the monitoring agent signs in with the workspace's key, which Azure has deprecated. It is left so; `az aks enable-addons` moves it to a managed identity",
    );
    return { workspace };
  }
  const association = draft.find(companions.associationIdOf(cluster));
  const ownRule =
    ownedOfType(draft, 'collection rule') ??
    adoptable(draft, site, draft.find(association?.properties.dataCollectionRuleId));
  if (stays && association && !ownRule && !draft.isRecorded(association.id)) return { workspace };
  const rule = ownRule?.id ?? companions.ruleIdOf(cluster, spec, mark);
  const location = draft.find(workspace)?.location ?? site.location;
  converge(draft, rule, location, (tagging) => companions.ruleFields(spec, tagging, workspace));
  return { workspace, rule };
}

/** Without it, no log arrives. */
export function planAssociation(draft: Draft, { cluster, stays }: Site, rule: string): void {
  const id = companions.associationIdOf(cluster);
  const live = stays ? draft.find(id) : undefined;
  draft.handle(id);
  if (live && !draft.isRecorded(id)) draft.adopt(id);
  if (live) return draft.update(id, differencesOf(companions.associationFields(rule), live));
  draft.show('create', id);
  draft.write({ action: 'create', id, body: bodyOf(companions.associationFields(rule)) });
}

export function planGrant(draft: Draft, { spec, live, stays, adopting }: Site): void {
  const { enable_attach_acr: attaches, acr_id: registry } = spec;
  if (!attaches || !registry) return;
  if (!draft.seen.registry) {
    draft.refusals.push(invalidAt(['spec', 'acr_id'], `there is no registry ${nameOf(registry)} with this id`));
    return;
  }
  const { role, assignment } = draft.seen.registry;
  if (stays && assignment) {
    draft.handle(assignment);
    if (adopting && live && hasOwnKubeletIdentity(live) && !draft.isRecorded(assignment)) draft.adopt(assignment);
    return;
  }
  const kubelet = stays ? live?.properties.identityProfile?.kubeletidentity : undefined;
  if (kubelet) draft.handle(companions.assignmentOf({ registry, role }, kubelet.objectId).id);
  const effects = ['the nodes may pull from this registry'];
  draft.changes.push({ action: 'create', resource: 'role assignment', name: `on ${nameOf(registry)}`, effects });
  draft.steps.push({ step: 'grant', grant: { registry, role } });
}

/** An identity from outside the nodes' group may serve other clusters too, and so may its grants. */
function hasOwnKubeletIdentity({ properties: { identityProfile, nodeResourceGroup } }: LiveCluster): boolean {
  return sameId(nameOf(groupOf(identityProfile?.kubeletidentity?.resourceId ?? '')), nodeResourceGroup);
}

function ownedOfType(draft: Draft, type: ResourceType): Resource | undefined {
  return draft.seen.others.find((resource) => typeOf(resource.id) === type && draft.owns(resource));
}

function isLostWorkspace(draft: Draft, id: string): boolean {
  return draft.isRecorded(id) && !draft.find(id);
}

/** Takes over what the module, or an earlier record, made for this very cluster. */
function adoptable(draft: Draft, { adopting, live }: Site, resource?: Resource): Resource | undefined {
  if (!adopting || !live || !resource || !isWithin(groupOf(live.id), resource.id)) return undefined;
  const isModules = sameId(nameOf(resource.id).replace(/[a-z\d]{8}$/, ''), `${live.properties.dnsPrefix}-workspace-`);
  if (markOf(resource) ? markOf(resource) !== markOf(live) : !isModules) return undefined;
  draft.adopt(resource.id, [`it gets the tag ${MARK}`]);
  return resource;
}

function converge(
  draft: Draft,
  id: string,
  location: string,
  fieldsOf: (tagging: companions.Tagging) => Field[],
): void {
  const live = draft.find(id);
  const fields = fieldsOf({ mark: draft.owner.mark, live, formerTags: draft.formerTags(CLUSTER_TAGS) });
  draft.handle(id);
  if (!live) {
    // The suffix is drawn only when the cluster is first applied.
    draft.show('create', id, { name: nameOf(id).replace(/\w{8}$/, '*') });
    return draft.write({ action: 'create', id, body: bodyOf(fields, { location }) });
  }
  const differences = differencesOf(fields, live);
  const shortens = differences.some(
    (it) => it.input === 'log_retention_in_days' && Number(it.wanted) < Number(it.live),
  );
  const loss: Partial<Change> = { needsApproval: true, effects: ['older logs go'] };
  draft.update(id, differences, shortens ? loss : {});
}
