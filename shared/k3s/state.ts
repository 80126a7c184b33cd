// What the entity records of a k3s cluster.
import type { ClusterAccess } from '../kubernetes/access';
import type { FieldKeys } from '../kubernetes/node';
import type { SecretRef } from '../secrets';
import type { SshTarget } from '../ssh/target';
import type { FixedSettings, K3sCredentials, Role } from './cluster';

export interface NodeRecord {
  role: Role;
  ips: string[];
  /** With the pinned host keys. */
  ssh: SshTarget;
  /** Of a server. */
  apiPort?: number;
  machineId?: string;
  keys?: FieldKeys;
  /** A node is recorded before its host is touched, and marked before its removal can no longer be undone. */
  phase: 'joining' | 'member' | 'leaving';
}

export type NamedRecord = NodeRecord & { name: string };

export interface K3sState {
  /** What every node ran when an apply last ended. */
  tag: string;
  fixed: FixedSettings;
  credentials: K3sCredentials;
  /** The tokens and CAs that the document gave at first, to notice an attempt to change them. */
  declared: Record<string, SecretRef>;
  /** Its first server has answered. No server may found it again. */
  founded: boolean;
  /** The URL for kubeconfigs. */
  endpoint: string;
  nodes: Record<string, NodeRecord>;
  /** By address: hosts that left the cluster while out of reach, and so still have k3s on them. */
  abandoned: Record<string, NamedRecord>;
  /** A rotation to this token was begun. `from` is by the servers' clock, which also dates their snapshots. */
  nextToken: { token: SecretRef; from: string };
  /** A snapshot opens only with the token that was current when it was taken. Oldest first. */
  former: { credentials: K3sCredentials; until: string }[];
  /** The servers were given a setting that agents learn as they start, and not every agent has restarted since. */
  agentsAreStale: boolean;
  /** Snapshots have been sent to S3. */
  offHostSnapshots: boolean;
  /** Add-ons that it had when it was adopted. */
  inherited: string[];
}

export function recordedNodes({ nodes = {} }: Partial<K3sState>): NamedRecord[] {
  return Object.entries(nodes).map(([name, record]) => ({ name, ...record }));
}

/** The way to the Kubernetes API, through these nodes' servers in this order. */
export function accessThrough(nodes: Pick<NodeRecord, 'ssh' | 'apiPort'>[], { pki }: K3sCredentials): ClusterAccess {
  const servers = nodes.flatMap(({ ssh, apiPort }) => (apiPort ? [{ host: ssh.host, port: apiPort, ssh }] : []));
  return { via: 'k3s', pki, servers };
}

/** Through the servers that are members, or else those that may be one. Unset until the cluster is founded. */
export function recordedAccess(state: Partial<K3sState>, nodes = recordedNodes(state)): ClusterAccess | undefined {
  if (!state.founded || !state.credentials) return undefined;
  const order = ['member', 'joining', 'leaving'];
  const membersFirst = nodes.toSorted((a, b) => order.indexOf(a.phase) - order.indexOf(b.phase));
  return accessThrough(membersFirst, state.credentials);
}
