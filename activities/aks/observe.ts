// Reads all that a plan needs.
import type { KubernetesVersionListResult } from '@azure/arm-containerservice';
import { agentOf } from '../../shared/aks/cluster-fields';
import { ACR_PULL, ACR_REPOSITORY_READER, associationIdOf } from '../../shared/aks/companions';
import { apiVersionOf, groupOf, isWithin, nameOf, sameId, subscriptionOf, typeOf } from '../../shared/aks/resources';
import type { LiveCluster, LivePool, Resource } from '../../shared/aks/resources';
import type { Observation } from '../../shared/aks/state';
import type { Arm } from './arm';
import { unlessForbidden } from './errors';

export interface Question {
  cluster: string;
  recorded?: string[];
  /** Also what only an apply needs to know. */
  wants?: { monitoring?: boolean; registry?: string; versions?: boolean };
}

type Other = Observation['others'][number];
type Assignment = Resource<{ scope: string; roleDefinitionId: string }>;

/** These can hold credentials, and no plan reads them. */
const WITHHELD = ['httpProxyConfig', 'windowsProfile', 'servicePrincipalProfile'];

export async function observe(arm: Arm, { cluster: id, recorded = [], wants }: Question): Promise<Observation> {
  const besides = recorded.filter((other) => typeOf(other) !== 'pool' && !sameId(other, id));
  const [cluster, group, ...known] = await Promise.all([
    arm.read<LiveCluster>(id),
    wants && arm.read<Resource>(groupOf(id)),
    ...besides.map((other) => arm.read<Other>(other)),
  ]);
  const location = group?.location;
  const [pools, monitoring, registry, versions] = await Promise.all([
    cluster ? arm.list<LivePool>(id, arm.urlOf(`${id}/agentPools`, { 'api-version': apiVersionOf('pool') })) : [],
    cluster && wants?.monitoring ? readMonitoring(arm, cluster) : [],
    wants?.registry ? readRegistry(arm, wants.registry, cluster) : undefined,
    wants?.versions && location
      ? offeredVersions(arm, id, cluster?.location ?? location).catch(unlessForbidden)
      : undefined,
  ]);
  const others = [...known, ...monitoring].flatMap((resource) => (resource ? [withheld(resource)] : []));
  return { location, cluster: cluster && withheld(cluster), pools, others, registry, versions };
}

function withheld<T extends Resource>(resource: T): T {
  const properties = Object.entries(resource.properties).filter(([key]) => !WITHHELD.includes(key));
  return { ...resource, properties: Object.fromEntries(properties) };
}

async function readMonitoring(arm: Arm, cluster: LiveCluster): Promise<(Other | undefined)[]> {
  const { workspace } = agentOf(cluster) ?? {};
  const association = await arm.read<Other>(associationIdOf(cluster.id));
  const rule = association?.properties.dataCollectionRuleId;
  const readLinked = (id: string): Promise<Other | undefined> =>
    isWithin(groupOf(cluster.id), id) ? arm.read<Other>(id) : arm.read<Other>(id).catch(unlessForbidden);
  return [association, ...(await Promise.all([workspace, rule].flatMap((id) => (id ? readLinked(id) : []))))];
}

async function readRegistry(arm: Arm, id: string, cluster?: LiveCluster): Promise<Observation['registry']> {
  // Whoever may assign roles on a registry may not be allowed to read it.
  const registry = await arm
    .read<Resource<{ roleAssignmentMode?: string }>>(id)
    .catch((error: unknown) => unlessForbidden(error) ?? { properties: { roleAssignmentMode: undefined } });
  if (!registry) return undefined;
  const role =
    registry.properties.roleAssignmentMode === 'AbacRepositoryPermissions' ? ACR_REPOSITORY_READER : ACR_PULL;
  const principal = cluster?.properties.identityProfile?.kubeletidentity?.objectId;
  if (!principal) return { role };

  const query = { 'api-version': apiVersionOf('role assignment'), $filter: `principalId eq '${principal}'` };
  const all = await arm.list<Assignment>(
    id,
    arm.urlOf(`${id}/providers/Microsoft.Authorization/roleAssignments`, query),
  );
  const found = all.find(
    ({ properties }) => sameId(properties.scope, id) && sameId(nameOf(properties.roleDefinitionId), role),
  );
  return { role, assignment: found?.id };
}

async function offeredVersions(arm: Arm, cluster: string, location: string): Promise<string[]> {
  const path = `/subscriptions/${subscriptionOf(cluster)}/providers/Microsoft.ContainerService/locations/${location}/kubernetesVersions`;
  const { body } = await arm.send(cluster, {
    method: 'GET',
    url: arm.urlOf(path, { 'api-version': apiVersionOf('cluster') }),
  });
  const { values = [] } = body as KubernetesVersionListResult;
  return values.flatMap(({ version = '', patchVersions = {} }) => [version, ...Object.keys(patchVersions)]);
}
