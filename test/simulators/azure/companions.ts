// Resource groups, registries, workspaces, collection rules and role assignments.
import { randomUUID } from 'node:crypto';
import { nameOf, parentOf, type Arm, type Call } from './arm';
import { azureError, type Reply } from './server';

export function provideCompanions(arm: Arm): void {
  const readOnly = ({ id, method }: Call): Reply =>
    method === 'GET'
      ? { status: 200, body: arm.require(id) }
      : azureError(403, 'AuthorizationFailed', `${method} is not permitted on ${id}.`);

  /** `put` stores the resource, or refuses it. */
  const plain =
    (put: (resource: any, before: any) => Reply, checkDelete = (_id: string) => {}) =>
    ({ method, id, body }: Call): Reply => {
      if (method === 'GET') return { status: 200, body: arm.require(id) };
      if (method === 'PATCH') return { status: 200, body: Object.assign(arm.require(id), { tags: body.tags }) };
      if (method === 'PUT') return put({ ...body, id, name: nameOf(id) }, arm.get(id));
      checkDelete(id);
      const status = arm.get(id) ? 200 : 204;
      arm.remove(id);
      return { status };
    };
  const stored = (resource: any, before: any): Reply => ({ status: before ? 200 : 201, body: arm.set(resource) });

  const workspace = plain((resource, before) => {
    const { properties } = resource;
    if (!/^[a-z\d][a-z\d-]{2,61}[a-z\d]$/i.test(resource.name))
      return azureError(400, 'InvalidParameter', 'The workspace name is not valid.');
    if (properties.sku.name === 'PerGB2018' && properties.retentionInDays < 30)
      return azureError(400, 'InvalidParameter', "'RetentionInDays' does not match the SKU limits.");
    Object.assign(properties, {
      customerId: before?.properties.customerId ?? randomUUID(),
      provisioningState: before ? 'Succeeded' : 'Creating',
    });
    const become = (state: string) => (properties.provisioningState = state);
    // A new workspace names no operation: only its own state tells when it is ready.
    if (!before) arm.begin(resource.id, { finish: () => become('Succeeded'), fail: become });
    return stored(resource, before);
  });

  const rule = plain(
    (resource, before) => {
      const target = arm.get(resource.properties.destinations.logAnalytics[0].workspaceResourceId);
      const isReady = target?.properties.provisioningState === 'Succeeded' && target.location === resource.location;
      return isReady
        ? stored(resource, before)
        : azureError(400, 'InvalidPayload', "The rule's workspace is not ready in its region.");
    },
    (id) => {
      if (
        !arm
          .all('dataCollectionRuleAssociations')
          .some(({ properties }) => arm.get(properties.dataCollectionRuleId) === arm.get(id))
      )
        return;
      throw azureError(
        409,
        'ExistingAssociationsPreventDelete',
        'Existing associations with the rule prevent its deletion.',
      );
    },
  );

  const association = plain((resource, before) => {
    arm.require(parentOf(resource.id, 4));
    return arm.get(resource.properties.dataCollectionRuleId)
      ? stored(resource, before)
      : azureError(400, 'InvalidAssociation', 'The rule does not exist.');
  });

  const assignment = plain((resource, before) => {
    const { id: scope } = arm.require(parentOf(resource.id, 4));
    const isSame = ({ properties }: any) =>
      ['principalId', 'roleDefinitionId'].every((key) => properties[key] === resource.properties[key]);
    if (!/^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/.test(resource.name))
      return azureError(400, 'InvalidRoleAssignmentId', 'The id must be a GUID.');
    if (before && !isSame(before))
      return azureError(400, 'RoleAssignmentUpdateNotPermitted', 'An assignment cannot be updated.');
    if (!before && arm.all('roleAssignments', `${scope}/`).some(isSame))
      return azureError(409, 'RoleAssignmentExists', 'The role assignment already exists.');
    return stored({ ...resource, properties: { ...resource.properties, scope } }, before);
  });

  const assignments = (call: Call): Reply => {
    const principal = /^principalId eq '(.*)'$/.exec(call.query.get('$filter') ?? '')?.[1];
    const all = arm.all('roleAssignments', `${parentOf(call.id, 3)}/`);
    return arm.page(
      call,
      all.filter(({ properties }) => !principal || properties.principalId === principal),
    );
  };

  arm.providers.push(
    { apiVersion: '2025-04-01', path: /\/resourceGroups\/[^/]+$/i, handle: readOnly },
    { apiVersion: '2025-11-01', path: /\/registries\/[^/]+$/i, handle: readOnly },
    { apiVersion: '2025-07-01', path: /\/workspaces\/[^/]+$/i, handle: workspace },
    { apiVersion: '2024-03-11', path: /\/dataCollectionRules\/[^/]+$/i, handle: rule },
    { apiVersion: '2024-03-11', path: /\/dataCollectionRuleAssociations\/[^/]+$/i, handle: association },
    { apiVersion: '2022-04-01', path: /\/roleAssignments\/[^/]+$/i, handle: assignment },
    { apiVersion: '2022-04-01', path: /\/roleAssignments$/i, handle: assignments },
  );
}
