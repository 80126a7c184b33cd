// What moves with a cluster from one service to another.
import type { ClusterState } from './admission';

/** All but what concerns this service's own operations. */
export type PortableState = Omit<ClusterState, 'leases' | 'operations' | 'expired'>;

type Receiving = ClusterState & {
  /** Tells an importer that its own import is the one that counted. */
  importId?: string;
};

export function portablePart({ leases, operations, expired, importId, ...portable }: Receiving): PortableState {
  return portable;
}

export function hasState({ record, remains }: PortableState): boolean {
  return record !== undefined || remains !== undefined;
}

export function importIdOf({ importId }: Receiving): string | undefined {
  return importId;
}

/** `ended`: lease holders that are known to have ended. It changes nothing where the name is in use. */
export function importState(
  cluster: Receiving,
  { importId, state, ended }: { importId: string; state: PortableState; ended: string[] },
): void {
  // A signal may arrive again, even after the cluster was forgotten.
  if (cluster.importId === importId) return;
  if (hasState(cluster) || Object.values(cluster.leases).some(({ operation }) => !ended.includes(operation))) return;
  Object.assign(cluster, state, { importId, leases: {}, epoch: Math.max(cluster.epoch, state.epoch) });
}
