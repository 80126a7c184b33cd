import type { K3sCluster, K3sCredentials } from './cluster';
import type { K3sState } from './state';

export function sendsSnapshotsOffHost({ nodes }: K3sCluster): boolean {
  return nodes.some(({ flags }) => flags['etcd-s3'] === true);
}

/** k3s ends a snapshot's name with the Unix time at which it took it. */
export function timeOfSnapshot(name: string): string | undefined {
  const seconds = /-(\d{10})(\.zip)?$/.exec(name)?.[1];
  return seconds && new Date(Number(seconds) * 1000).toISOString();
}

export function credentialsForSnapshot(
  snapshot: string,
  { former = [], credentials }: Partial<K3sState>,
): K3sCredentials | undefined {
  const takenAt = timeOfSnapshot(snapshot);
  return former.find(({ until }) => takenAt && takenAt <= until)?.credentials ?? credentials;
}

/** A cluster's state together with what earlier clusters of its name left behind. */
export function withRemains(state: Partial<K3sState>, remains: Partial<K3sState> = {}): Partial<K3sState> {
  return { ...remains, ...state, former: [...(remains.former ?? []), ...(state.former ?? [])] };
}

/** What a destroyed cluster must leave behind: without its token, its snapshots in S3 could never be opened. */
export function remainsOf(
  state: Partial<K3sState>,
  earlier: Partial<K3sState> | undefined,
  now: string,
): Partial<K3sState> | undefined {
  const { credentials, fixed, tag, offHostSnapshots } = state;
  if (!offHostSnapshots || !credentials) return earlier;
  const all = [...(withRemains(state, earlier).former ?? []), { credentials, until: now }];
  const former = [...new Map(all.map((era) => [era.until, era])).values()];
  return { credentials, fixed, tag, offHostSnapshots, former };
}
