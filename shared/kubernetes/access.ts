import type { SecretRef } from '../secrets';
import type { SshTarget } from '../ssh/target';

export interface K3sServerAddress {
  host: string;
  port: number;
  /** The way in where `host` cannot be reached. */
  ssh: SshTarget;
}

export interface K3sAccess {
  via: 'k3s';
  /** JSON: the files of the server's tls folder, by path in it. */
  pki: SecretRef;
  servers: K3sServerAddress[];
}

export interface KubeconfigAccess {
  via: 'kubeconfig';
  kubeconfig: SecretRef;
}

/** How to reach a cluster's API. It holds no credential, so it may cross a workflow's history. */
export type ClusterAccess = K3sAccess | KubeconfigAccess;
