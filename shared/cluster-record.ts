import type { ClusterStatus } from './api';
import { digestOf } from './json';
import type { Inventory } from './workloads/record';
import type { Workloads } from './workloads/schema';

export const RECORD_FORMAT = 1;

/** What every cluster's document has, whatever its kind. */
export interface StoredDocument extends Workloads {
  kind: string;
  name: string;
  adopt?: boolean;
}

/** What is kept of a cluster between operations. Secrets in it are references. */
export interface ClusterRecord<Document extends StoredDocument = StoredDocument, State = unknown> {
  /** Random. Each host, VM and cloud resource is claimed with it. */
  id: string;
  document: Document;
  /** What Garboard made, in the kind's own terms. */
  state: State;
  /** Its secrets, manifests and apps, once it has had any. */
  inventory?: Inventory;
  status: ClusterStatus;
  /** The outputs that are not secret. */
  outputs: Record<string, unknown>;
}

/** The cluster's document, or with `app` that app's own. */
export function storedDocument(record: ClusterRecord | undefined, app?: string): StoredDocument | undefined {
  return app ? record?.inventory?.apps.find(({ name }) => name === app)?.document : record?.document;
}

export function etagOf({ document }: { document: unknown }): string {
  return digestOf(document);
}
