// Changes to Node objects. Each looks first, and writes only what differs.
import pLimit from 'p-limit';
import { GarboardError } from '../../shared/errors';
import { fieldsPatch } from '../../shared/kubernetes/fields';
import { CORDON_MARK, fieldsOf, hasCordonMark, type NodeObject } from '../../shared/kubernetes/live-node';
import type { FieldKeys, NodeFields } from '../../shared/kubernetes/node';
import { objectsByName } from '../../shared/kubernetes/objects';
import { apiPath, type Collection, type KubernetesClient } from './client';
import { hasStatus } from './errors';

export const NODES = '/api/v1/nodes';
export const LEASES = '/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases';

const WRITES_AT_ONCE = 16;
const CONFLICT_ATTEMPTS = 20;

export interface WantedFields {
  name: string;
  fields: NodeFields;
  owned: FieldKeys;
}

interface NodePatch {
  metadata: { annotations?: object; labels?: object; resourceVersion?: string };
  spec?: object;
}

/** The merge patch for a node as it now is. Unset: leave it. */
type Edit = (node: NodeObject) => NodePatch | undefined;

/** The API selects one name or all, so the result may hold other nodes too. */
export function covering(path: string, names?: string[]): Collection {
  return names?.length === 1 ? { path, fieldSelector: `metadata.name=${names[0]}` } : { path };
}

/** Lets every write end before it throws the first error, so that none is still under way when a caller retries. */
export async function writeEach<T>(items: T[], write: (item: T) => Promise<unknown>): Promise<void> {
  const limit = pLimit(WRITES_AT_ONCE);
  const errors: unknown[] = [];
  await limit.map(items, async (item) => {
    if (errors.length === 0) await write(item).catch((error: unknown) => errors.push(error));
  });
  if (errors.length > 0) throw errors[0];
}

/** Returns the names that have no Node. */
export async function editNodes(client: KubernetesClient, names: string[], edit: Edit): Promise<string[]> {
  if (names.length === 0) return [];
  const nodes = objectsByName((await client.list<NodeObject>(covering(NODES, names))).items);
  await writeEach(names, (name) => editNode(client, nodes.get(name), edit));
  return names.filter((name) => !nodes.has(name));
}

export async function editNode(client: KubernetesClient, seen: NodeObject | undefined, edit: Edit): Promise<void> {
  for (let node = seen, attempt = 1; node; attempt++) {
    const patch = edit(node);
    if (!patch) return;
    const { name } = node.metadata;
    const path = apiPath`/api/v1/nodes/${name}`;
    try {
      await client.patch(path, patch);
      return;
    } catch (error) {
      if (!hasStatus(error, 404, 409)) throw error;
      if (attempt === CONFLICT_ATTEMPTS) throw new GarboardError({ ...error.failure, subject: name, transient: true });
      node = await client.get<NodeObject>(path);
    }
  }
}

export function setFields(node: NodeObject, { fields, owned }: WantedFields): NodePatch | undefined {
  const patch = fieldsPatch(fieldsOf(node), fields, owned);
  if (!patch) return undefined;
  const { taints, ...metadata } = patch;
  if (!taints) return { metadata };
  // A patch replaces the whole list of taints, so it must not land on top of someone else's.
  return { metadata: { ...metadata, resourceVersion: node.metadata.resourceVersion }, spec: { taints } };
}

export const cordon: Edit = (node) => (node.spec?.unschedulable ? undefined : cordonPatch(node, true));

export const uncordon: Edit = (node) => (hasCordonMark(node) ? cordonPatch(node, false) : undefined);

function cordonPatch({ metadata: { resourceVersion } }: NodeObject, cordoned: boolean): NodePatch {
  return {
    metadata: { resourceVersion, annotations: { [CORDON_MARK]: cordoned ? 'true' : null } },
    spec: { unschedulable: cordoned || null },
  };
}
