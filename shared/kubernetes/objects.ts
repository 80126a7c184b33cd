import type { V1ObjectMeta } from '@kubernetes/client-node';

/** One of the client library's types as JSON carries it: times are text. */
export type Wire<T> = T extends Date ? string : T extends object ? { [Key in keyof T]: Wire<T[Key]> } : T;

export type StoredMetadata = Wire<V1ObjectMeta> & { name: string; uid: string; resourceVersion: string };

/** An object that was read from the API. */
export type Stored<T = unknown> = Omit<Wire<T>, 'metadata'> & { metadata: StoredMetadata };

export function objectsByName<T extends { metadata: { name: string } }>(objects: T[]): Map<string, T> {
  return new Map(objects.map((object) => [object.metadata.name, object]));
}
