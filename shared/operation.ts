import type { Action, Operation, Plan } from './api';
import type { StoredDocument } from './cluster-record';
import type { Failure } from './errors';
import { digestOf } from './json';

/** What an operation is, known from its start. */
export type OperationHeader = Pick<Operation, 'id' | 'cluster' | 'app' | 'action' | 'planOnly' | 'key' | 'startedAt'>;

export interface OperationOptions {
  /** `apply`: nodes to rebuild. */
  replace?: string[];
  /** `forget`: one node, in place of the whole cluster. */
  node?: string;
  /** `snapshot`: the name to give it. `restore`: the one to restore. */
  snapshot?: string;
  rotate?: 'certificates' | 'token';
}

/** The input of the `operation` orchestration. */
export interface OperationRequest {
  header: OperationHeader;
  /** Sealed. `apply` needs it; `destroy` and `restore` may bring one. */
  document?: StoredDocument;
  warnings?: string[];
  options: OperationOptions;
  /** A plan's digest, or `all`. */
  approve?: string;
  /** An ETag without its quotes, or `*`. */
  ifMatch?: string;
  /** `If-None-Match: *` */
  createOnly?: boolean;
}

/** The cluster entity's answer to a request. `joined`: the same request is already running as `operation`. */
export type Verdict =
  | { verdict: 'admitted' }
  | { verdict: 'joined'; operation: string }
  | { verdict: 'refused'; failure: Failure; operation?: string };

/** The custom status of the `operation` orchestration. It is set once there is a verdict. */
export type OperationStatus = Verdict & { header: OperationHeader };

/** The output of the `operation` orchestration. */
export interface OperationEnd {
  status: Exclude<Operation['status'], 'running'>;
  endedAt: string;
  plan?: Plan;
  result?: unknown;
  failure?: Failure;
}

export function operationId(cluster: string, random: string): string {
  return `${cluster}.${random}`;
}

export function clusterOfOperation(id: string): string {
  return id.split('.')[0] ?? id;
}

export function changesCluster({ action, planOnly }: { action: Action; planOnly: boolean }): boolean {
  return !planOnly && action !== 'list-snapshots';
}

/** The id of an orchestration's `index`th child. Ids are derived, so that a purge can find every child. */
export function childId(operation: string, parent: string, index: number): string {
  return `${operation}.${digestOf([parent, index]).slice(0, 16)}`;
}

/** Stands in an operation's `key` when the timer started it. No API key can have this name. */
export const DRIFT_CHECK_KEY = '(drift check)';
