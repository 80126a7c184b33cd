import type { ClusterStatus } from '../shared/api';
import type { ClusterRecord } from '../shared/cluster-record';
import type { Scope } from './scope';

/** What a kind hands out from a cluster's record. The HTTP layer calls it directly: no credential enters a history. */
export interface KindOutputs<Stored = ClusterRecord> {
  /** Outputs and status that follow from the record, and so are not stored in it. */
  derive?(record: Stored): { outputs: Record<string, unknown>; status: Partial<ClusterStatus> };
  kubeconfig(record: Stored, options: { ttlMs?: number }, scope: Scope): Promise<string>;
  secretOutputs(record: Stored, scope: Scope): Promise<Record<string, unknown>>;
}
