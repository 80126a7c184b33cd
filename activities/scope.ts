import type { ClusterSecrets } from './secrets/cluster-secrets';

/** What an activity is given besides its input. It reaches one cluster's secrets and no other's. */
export interface Scope {
  cluster: string;
  secrets: ClusterSecrets;
}
