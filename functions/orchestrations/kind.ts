import type { Action, Change, ClusterStatus } from '../../shared/api';
import type { StoredDocument } from '../../shared/cluster-record';
import type { Failure } from '../../shared/errors';
import type { ClusterAccess } from '../../shared/kubernetes/access';
import type { OperationOptions } from '../../shared/operation';
import type { Flow, Run } from './run';
import type { Workflow } from './workflow';

export interface Task<Document = StoredDocument, State = unknown> {
  /** The request's document, or else the stored one. */
  document: Document;
  /** Empty until something is recorded. */
  state: Partial<State>;
  /** What `destroy` left behind under this name. */
  remains?: Partial<State>;
  options: OperationOptions;
  planOnly: boolean;
}

/** What a workflow would do, having observed and planned. Until `carryOut`, nothing is changed. */
export interface Proposal {
  changes: Change[];
  notes: string[];
  /** What the observation says of the cluster's status. A drift check stores it. */
  status?: Partial<ClusterStatus>;
  /** The way to a cluster that is being adopted, whose workloads can be planned though nothing is on record. */
  access?: ClusterAccess;
  carryOut(): Flow<Achievement | void>;
}

export interface Achievement {
  /** Shown as the operation's result. */
  result?: unknown;
  /** What had to be left out. The operation does all the rest, and then fails with it. */
  leftOver?: Failure;
  /** From `destroy`: what must outlive the cluster. */
  remains?: unknown;
}

export type Propose<Document, State> = (run: Run, task: Task<Document, State>) => Flow<Proposal>;

export interface KindWorkflows<Document = never, State = never> {
  /** `forget` here is that of one node. */
  actions: Record<'apply' | 'destroy', Propose<Document, State>> & Partial<Record<Action, Propose<Document, State>>>;
  /** The way to its Kubernetes API, once it has one. */
  access(document: Document, state: Partial<State>): ClusterAccess | undefined;
  /** `destroy` leaves the cluster, and so its apps, running. */
  borrowed?: boolean;
  /** It acts on `options.replace`. Any other kind refuses that. */
  replacesNodes?: boolean;
  children: Workflow[];
}
