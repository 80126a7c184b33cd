// Kubernetes objects of any kind, and how Garboard names them in its inventory.
export interface Manifest {
  apiVersion: string;
  kind: string;
  metadata: { name: string; namespace?: string; labels?: Record<string, string>; annotations?: Record<string, string> };
  [field: string]: unknown;
}

export interface ObjectRef {
  apiVersion: string;
  kind: string;
  name: string;
  namespace?: string;
}

export const CRD = 'CustomResourceDefinition';

export function refOf({ apiVersion, kind, metadata: { name, namespace } }: Manifest): ObjectRef {
  return { apiVersion, kind, name, namespace };
}

export function groupOf({ apiVersion }: { apiVersion: string }): string {
  return apiVersion.split('/').at(-2) ?? '';
}

/** The same for one object in every version of its API. */
export function keyOf(ref: ObjectRef): string {
  return [groupOf(ref), ref.kind, ref.namespace ?? 'default', ref.name].join('/');
}

export function describeObject({ kind, namespace, name }: ObjectRef): string {
  return `${kind} ${namespace ? `${namespace}/` : ''}${name}`;
}

export function isCore(ref: Pick<ObjectRef, 'apiVersion' | 'kind'>, kind: string): boolean {
  return ref.kind === kind && ref.apiVersion === 'v1';
}

/** Other objects live in it or are of its kind, so it is made first and deleted last. */
export function holdsOthers(ref: Pick<ObjectRef, 'apiVersion' | 'kind'>): boolean {
  return isCore(ref, 'Namespace') || ref.kind === CRD;
}

export function without<T extends ObjectRef>(refs: T[], others: ObjectRef[]): T[] {
  const keys = new Set(others.map(keyOf));
  return refs.filter((ref) => !keys.has(keyOf(ref)));
}

export function listOf(items: Manifest[]): object {
  return { apiVersion: 'v1', kind: 'List', items };
}
