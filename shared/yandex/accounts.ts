// The service accounts that a document asks for, and the roles that they need.
import type { AccountIds } from './cluster-settings';
import { marked } from './mark';
import type { ServiceAccount, Write } from './messages';
import type { YandexSpec } from './schema';
import type { Grant } from './state';

/** To run nodes, to give public addresses to the master, nodes and load balancers, and to make the balancers. */
const CLUSTER_ROLES = ['k8s.clusters.agent', 'vpc.publicAdmin', 'load-balancer.admin'];
const NODE_ROLE = 'container-registry.images.puller';
const KEY_ROLE = 'kms.keys.encrypterDecrypter';

type Account = { id: string; name?: undefined } | { id?: undefined; name: string };

export function accountNames(spec: YandexSpec): string[] {
  return [...new Set(accountsOf(spec).flatMap(({ name }) => name ?? []))];
}

/** An account that is not among `existing` gets a stand-in, for plans and for `render`. */
export function accountIds(spec: YandexSpec, existing: ServiceAccount[]): AccountIds {
  const [cluster, node] = accountsOf(spec);
  return { service_account_id: idOf(cluster, existing), node_service_account_id: idOf(node, existing) };
}

export function neededGrants(spec: YandexSpec, keyId: string | undefined): Grant[] {
  const [{ name: cluster }, { name: node }] = accountsOf(spec);
  const onFolder = (account: string, role: string): Grant => ({
    account,
    role,
    on: 'folder',
    resource: spec.folder_id,
  });
  return [
    ...(cluster ? CLUSTER_ROLES.map((role) => onFolder(cluster, role)) : []),
    ...(node ? [onFolder(node, NODE_ROLE)] : []),
    ...(cluster && keyId ? [{ account: cluster, role: KEY_ROLE, on: 'key', resource: keyId } as const] : []),
  ];
}

export function createAccount(folderId: string, name: string, cluster: string, mark: string): Write {
  const description = `Made by Garboard for the Kubernetes cluster ${cluster}`;
  return {
    service: 'serviceAccount',
    method: 'create',
    body: { folderId, name, description, labels: marked({}, mark) },
  };
}

export function markAccount({ id, name, labels }: ServiceAccount, mark: string): Write {
  const body = { serviceAccountId: id, updateMask: { paths: ['labels'] }, name, labels: marked(labels, mark) };
  return { service: 'serviceAccount', method: 'update', body };
}

/** One write for each resource. Deltas leave everyone else's bindings as they are. */
export function changeGrants(
  action: 'ADD' | 'REMOVE',
  grants: Grant[],
  existing: ServiceAccount[],
): [subject: string, Write][] {
  return resourcesOf(grants).map(({ on, resource }) => {
    const accessBindingDeltas = grants
      .filter((grant) => grant.resource === resource)
      .map(({ account: name, role }) => ({
        action,
        accessBinding: { roleId: role, subject: { id: idOf({ name }, existing), type: 'serviceAccount' } },
      }));
    const body = { resourceId: resource, accessBindingDeltas };
    return [`${on} ${resource}`, { service: on, method: 'updateAccessBindings', body }];
  });
}

export function resourcesOf(grants: Grant[]): Pick<Grant, 'on' | 'resource'>[] {
  return [...new Map(grants.map(({ on, resource }) => [resource, { on, resource }])).values()];
}

/** An id wins over a name, and nodes with no account of their own use the cluster's. */
function accountsOf(spec: YandexSpec): [cluster: Account, node: Account] {
  const { service_account_id: id, service_account_name: name = '' } = spec;
  const { node_service_account_id: nodeId, node_service_account_name: nodeName = name } = spec;
  const cluster = id ? { id } : { name };
  if (nodeId) return [cluster, { id: nodeId }];
  return [cluster, nodeName === name ? cluster : { name: nodeName }];
}

function idOf({ id, name }: Account, existing: ServiceAccount[]): string {
  return id ?? existing.find((account) => account.name === name)?.id ?? `(id of ${name})`;
}
