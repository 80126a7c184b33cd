// What is known of a host, and what is said to one.
import type { HostKeys } from '../ssh/target';
import type { HostSetup } from './cluster';

export type Architecture = 'amd64' | 'arm64' | 'arm';

/** Keys of `config.yaml` that matter only while a node joins. A change of them alone calls for no restart. */
export const JOIN_SETTINGS = ['server', 'cluster-init', 'token', 'agent-token', 'node-taint'];

/** Written on each host that Garboard changes. A host refuses a script from another cluster or an older epoch. */
export interface Claim {
  clusterId: string;
  clusterName: string;
  node: string;
  epoch: number;
}

export interface Release {
  tag: string;
  assets: string;
  /** The binary's SHA-256, for each architecture in the cluster. */
  checksums: Partial<Record<Architecture, string>>;
}

/** The k3s found on a host, whoever installed it. Secrets in it are references. */
export interface Installation extends Omit<HostSetup, 'manifests'> {
  /** The installed binary's tag. */
  version?: string;
  /** Unit and files are as Garboard writes them. If not, `config` merges flags, environment and drop-ins. */
  standard: boolean;
  service: 'active' | 'starting' | 'stopped';
  enabled: boolean;
  /** The binary or a file changed since the service last started, in more than the `JOIN_SETTINGS`. */
  restartPending: boolean;
  /** A change was begun and neither confirmed nor rolled back. */
  rollbackPending: boolean;
  /** The SHA-256 of each file that Garboard put in the manifests folder, with its secrets as references. */
  manifests: Record<string, string>;
  /** Unset until a server has started. */
  datastore?: 'etcd' | 'sqlite' | 'external';
  /** Of the server CA that this node trusts, as in a secure token. Unset until it has one. */
  caHash?: string;
  /** The earliest expiry among its leaf certificates. */
  certificatesExpireAt?: string;
}

/** What an uninstall would take with it. */
export interface HostData {
  volumes: string[];
  snapshots: string[];
}

export interface HostFacts extends HostKeys {
  /** Tells machines apart, clones of one image included, and changes when one is reinstalled. */
  machineId: string;
  /** Unset where k3s has no build for it. */
  architecture?: Architecture;
  claim?: Claim;
  k3s?: Installation;
  data: HostData;
}

export interface ServiceState {
  state: 'active' | 'starting' | 'failed';
  /** The log's last lines, unless it is active. */
  log: string[];
}

export interface Snapshot {
  name: string;
  /** A `file://` or `s3://` URL. */
  location: string;
  /** In bytes. */
  size: number;
  createdAt: string;
}
