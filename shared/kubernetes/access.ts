import type { SecretRef } from '../secrets';
import type { SshTarget } from '../ssh/target';
import type { YandexProvider } from '../yandex/credentials';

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

export interface AksAccess {
  via: 'aks';
  /** The cluster's resource id. */
  id: string;
  /** Tells it from an earlier cluster of that id. */
  uid: string;
}

export interface YandexAccess {
  via: 'yandex';
  /** Its secrets are references. */
  provider: YandexProvider;
  server: string;
  ca: string;
}

/** A managed cluster: its cloud gives the credentials when they are needed. */
export type CloudAccess = AksAccess | YandexAccess;

/** How to reach a cluster's API. It holds no credential, so it may cross a workflow's history. */
export type ClusterAccess = K3sAccess | KubeconfigAccess | CloudAccess;
