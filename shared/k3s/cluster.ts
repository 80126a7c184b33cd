// The cluster that the k3s workflow is asked for. Both `k3s` and `proxmox` documents resolve to it.
import type { NodeFields, Taint } from '../kubernetes/node';
import type { SecretRef } from '../secrets';
import type { SshTarget } from '../ssh/target';

export type Role = 'server' | 'agent';

/** The content of `config.yaml`. A repeatable flag is always a list, a switch a boolean, all else text. */
export type K3sConfig = Record<string, string | boolean | string[]>;

/** What k3s cannot change once a cluster is founded. */
export interface FixedSettings {
  domain: string;
  podCidrs: string[];
  serviceCidrs: string[];
}

export interface K3sNode {
  name: string;
  role: Role;
  /** One for each address family. The first is the one that other nodes join. */
  ips: string[];
  ssh: SshTarget;
  /** The user's global and own flags, less those that this role does not take. */
  flags: K3sConfig;
  /** Only the kinds in `managed_fields`. */
  fields: NodeFields;
  /** Given at registration, managed or not, so that no pod slips in before them. */
  initialTaints: Taint[];
  /** The interface on which kube-vip is told to hold the API's address. */
  vipInterface?: string;
}

export interface ReleaseSource {
  /** A tag, or the name of a channel. */
  version: string;
  /** Assets are at `<assets>/<tag>/<name>`. May hold a secret reference. */
  assets: string;
  /** A channel is at `<channels>/<name>`. */
  channels: string;
  /** `auto`: the host downloads the binary, and the service uploads it if the host has no way out. */
  delivery: 'auto' | 'download' | 'upload';
}

export interface K3sCluster {
  release: ReleaseSource;
  /** Only what the document states. The rest is the live value, or the default at creation. */
  fixed: Partial<FixedSettings>;
  /** Servers, then agents, each ordered by key. */
  nodes: K3sNode[];
  /** The service's environment: proxy, `K3S_*` and `CONTAINERD_*`. */
  env: Record<string, string>;
  /** The content of `registries.yaml`. */
  registries?: Record<string, unknown>;
  /** Files for each server's manifests folder, by base name. */
  manifests: Record<string, string>;
  /** Add-ons that are asked for and left out of `manifests`, as the cluster had them before it was adopted. */
  inherited?: string[];
  /** Files for the first server's tls folder, by path in it. */
  tlsFiles: Record<string, SecretRef>;
  /** Generate the CAs that `tlsFiles` lacks, rather than leave them to k3s. */
  generateCa: boolean;
  /** The user's own, from flags or the environment. They are in neither `flags` nor `env`. */
  token?: SecretRef;
  agentToken?: SecretRef;
  /** The address for kubeconfigs, where it is not the first server's. */
  apiHost?: string;
  /** 0 waits for ever. */
  drainTimeoutMs: number;
  /** How long a node may take to come up. */
  startTimeoutMs: number;
  /** How many agents may restart at once. */
  maxUnavailable: number;
  /** One of `manifests` installs a network plugin, so nodes turn Ready without flannel. */
  providesNetwork?: boolean;
  /** Go on though SELinux is enforcing and the k3s policy is missing. */
  selinuxWarn: boolean;
}

/** A cluster's own secrets. */
export interface K3sCredentials {
  /** JSON: the files of the server's tls folder, by path in it. */
  pki: SecretRef;
  /** In the secure form, with the CA's hash, once the server CA is known. */
  token: SecretRef;
  agentToken: SecretRef;
  /** The hash in the secure tokens. Unset until the server CA exists. */
  caHash?: string;
}

/** How a node finds its cluster. With no `server`, it founds it. */
export interface Membership extends Pick<K3sCredentials, 'token' | 'agentToken'> {
  server?: string;
}

/** Everything that Garboard writes on a host for k3s, but the binary and the CAs. */
export interface HostSetup {
  role: Role;
  config: K3sConfig;
  env: Record<string, string>;
  registries?: Record<string, unknown>;
  manifests: Record<string, string>;
}
