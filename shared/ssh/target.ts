import type { SecretRef } from '../secrets';

/** A host key's type and fingerprint, such as `ssh-ed25519 SHA256:uNiV…`. */
export type HostKeyPin = string;

export interface SshEndpoint {
  host: string;
  port: number;
  user: string;
  password?: SecretRef;
  privateKey?: SecretRef;
  passphrase?: SecretRef;
  /** Unset: use the agent if there is one. */
  agent?: boolean;
  agentIdentity?: string;
  /** Unset at first contact only. A host with another key gets no credential. */
  hostKey?: HostKeyPin;
}

export interface SshTarget extends SshEndpoint {
  /** Unset: `password`, if sudo asks for one. */
  sudoPassword?: SecretRef;
  /** How long to keep trying to connect. */
  timeoutMs?: number;
  bastion?: SshEndpoint;
}

/** The keys that a host and its bastion presented. */
export interface HostKeys {
  hostKey: HostKeyPin;
  bastionHostKey?: HostKeyPin;
}
