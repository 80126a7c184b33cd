import type { ClusterStatus } from '../../shared/api';
import type { ClusterRecord, StoredDocument } from '../../shared/cluster-record';
import { GarboardError } from '../../shared/errors';
import { type InventoryUpdate, NO_WORKLOADS, type Readiness, updatedInventory } from '../../shared/workloads/record';
import { admit, type ClusterState, type StopReason } from './admission';
import type { Entity } from './entity';
import { importState } from './transfer';

type Entries<State> = { [Key in keyof State]?: Record<string, EntryOf<NonNullable<State[Key]>> | null> };
type EntryOf<Table> = Table extends Record<string, infer Entry> ? Entry : never;

/** A change to a cluster's record. In `state` and `entries`, `null` deletes. */
export interface RecordUpdate<State> {
  /** Replaces these keys of the state. */
  state?: { [Key in keyof State]?: State[Key] | null };
  /** Replaces single entries of the state's tables, so that workflows can write side by side. */
  entries?: Entries<State>;
  status?: Partial<ClusterStatus>;
  outputs?: Record<string, unknown>;
}

interface Held {
  operation: string;
}

interface Check {
  epoch: number;
  status: Partial<ClusterStatus>;
  readiness: [app: string, Readiness | undefined][];
}

export const cluster = {
  name: 'cluster',
  initial: (): ClusterState => ({ epoch: 0, leases: {}, operations: [], expired: [] }),
  operations: {
    admit,
    importState,

    /** Stores the document. From here on the cluster exists. */
    begin(cluster, input: Held & { id: string; document: StoredDocument; phase: ClusterStatus['phase'] }): void {
      requireLease(cluster, input);
      requireUnstopped(cluster, input);
      const { id, document, phase } = input;
      const record = cluster.record ?? { id, document, state: {}, outputs: {}, status: { phase } };
      cluster.record = { ...record, document, status: { ...record.status, phase } };
    },

    update(cluster, input: Held & { update: RecordUpdate<Record<string, Record<string, unknown>>> }): void {
      requireLease(cluster, input);
      if (!cluster.record) throw new Error('the cluster has no record to update');
      applyUpdate(cluster.record, input.update);
    },

    /** Apps and their cluster change side by side, so this is where an object gets its one owner. */
    updateInventory(cluster, input: Held & { update: InventoryUpdate }): void {
      requireLease(cluster, input);
      const { record } = cluster;
      if (!record) throw new Error('the cluster has no record to update');
      record.inventory = updatedInventory(record.inventory ?? NO_WORKLOADS, input.update, record.document.name);
    },

    readState(cluster, _input: null): unknown {
      return cluster.record?.state;
    },

    /** `remains` is what outlives the cluster, such as the token that its off-host snapshots need. */
    drop(cluster, input: Held & { remains?: unknown }): void {
      requireLease(cluster, input);
      delete cluster.record;
      cluster.remains = input.remains;
    },

    release(cluster, { operation, phase }: Held & { phase?: ClusterStatus['phase'] }): void {
      const scope = scopeHeldBy(cluster, operation);
      if (scope === undefined) return;
      delete cluster.leases[scope];
      if (!cluster.record || !phase) return;
      cluster.record.status.phase = phase;
      if (phase === 'ready') delete cluster.record.status.drift;
    },

    /** A check that overlapped a change saw a moving cluster, so it is dropped. */
    noteCheck(cluster, { epoch, status, readiness }: Check): void {
      const quiet = cluster.epoch === epoch && Object.keys(cluster.leases).length === 0;
      if (!cluster.record || !quiet) return;
      applyUpdate(cluster.record, { status });
      const byApp = new Map(readiness);
      for (const app of cluster.record.inventory?.apps ?? []) {
        const seen = byApp.get(app.name);
        if (seen && seen.checkedAt > (app.readiness?.checkedAt ?? '')) app.readiness = seen;
      }
    },

    /** `failed`: one branch of the operation has failed, so the others need not wait for it any longer. */
    stop(cluster, { operation, because }: Held & { because: StopReason }): void {
      const entry = cluster.operations.find(({ id }) => id === operation);
      if (entry) entry.stopped ??= because;
    },

    requireUnstopped,

    purged(cluster, operations: string[]): void {
      cluster.expired = cluster.expired.filter(({ id }) => !operations.includes(id));
    },
  },
} satisfies Entity<ClusterState>;

function scopeHeldBy({ leases }: ClusterState, operation: string): string | undefined {
  return Object.keys(leases).find((scope) => leases[scope]?.operation === operation);
}

function requireUnstopped({ operations }: ClusterState, { operation }: Held): void {
  const { stopped, cluster: subject = operation } = operations.find(({ id }) => id === operation) ?? {};
  if (stopped === 'failed') throw new GarboardError({ code: 'halted', subject, cause: 'another step has failed' });
  if (stopped !== 'cancelled') return;
  const remedy = 'Run the command again to go on from here.';
  throw new GarboardError({ code: 'cancelled', subject, cause: 'the operation was cancelled', remedy });
}

function requireLease(cluster: ClusterState, { operation }: Held): void {
  if (scopeHeldBy(cluster, operation) !== undefined) return;
  throw new GarboardError({ code: 'lease-lost', subject: operation, cause: 'another operation has taken over' });
}

function applyUpdate(record: ClusterRecord, update: RecordUpdate<Record<string, Record<string, unknown>>>): void {
  const state = withChanges(record.state, update.state);
  for (const [table, entries] of Object.entries(update.entries ?? {}))
    state[table] = withChanges(state[table], entries);
  record.state = state;
  record.status = { ...record.status, ...update.status };
  record.outputs = update.outputs ?? record.outputs;
}

function withChanges(table: unknown, changes: Record<string, unknown> = {}): Record<string, unknown> {
  return Object.fromEntries(Object.entries({ ...(table as object), ...changes }).filter(([, value]) => value !== null));
}
