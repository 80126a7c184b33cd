import type { ClusterStatus } from './api';
import { digestOf } from './json';

export const RECORD_FORMAT = 1;

/** What every cluster's document has, whatever its kind. */
export interface StoredDocument {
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
  status: ClusterStatus;
  /** The outputs that are not secret. */
  outputs: Record<string, unknown>;
}

export function etagOf({ document }: { document: unknown }): string {
  return digestOf(document);
}
