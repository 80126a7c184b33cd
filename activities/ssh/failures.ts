import { GarboardError } from '../../shared/errors';
import type { HostKeyPin, SshEndpoint } from '../../shared/ssh/target';

/** An endpoint, and its part in the way to a host. */
export interface Hop extends SshEndpoint {
  role: 'host' | 'bastion';
}

export function subjectOf({ role, user, host, port }: Hop): string {
  return `${role === 'bastion' ? 'bastion ' : ''}${user}@${host}${port === 22 ? '' : ` port ${port}`}`;
}

/** The peer hung up before anything was asked of it, as a busy sshd or a stale connection does. */
export class Dropped extends GarboardError {
  constructor(hop: Hop, cause: string) {
    super({ ...unreachable(hop, cause).failure, transient: true });
  }
}

export function unreachable(hop: Hop, cause: string): GarboardError {
  const remedy = 'Check that the machine is up, and that its SSH port can be reached';
  return new GarboardError({ code: 'ssh-unreachable', subject: subjectOf(hop), cause, remedy, transient: true });
}

export function refused(hop: Hop, cause: string, remedy: string, log?: string[]): GarboardError {
  return new GarboardError({ code: 'ssh-refused', subject: subjectOf(hop), cause, remedy, log });
}

/** What was given cannot be used, whatever the host would say. */
export function badCredential(hop: Hop, cause: string, remedy: string): GarboardError {
  return new GarboardError({ code: 'ssh-credential', subject: subjectOf(hop), cause, remedy });
}

export function hostKeyChanged(hop: Hop, expected: HostKeyPin, presented: HostKeyPin): GarboardError {
  return new GarboardError({
    code: 'host-key-changed',
    subject: subjectOf(hop),
    cause: `its host key has changed: expected ${expected}, but it presented ${presented}, so it was sent no credential`,
    remedy: `If the machine was rebuilt, check the new key on its console and give it as ${hop.role === 'bastion' ? 'bastion_host_key' : 'host_key'}`,
    facts: { presented, hop: hop.role },
  });
}

export function forwardingProhibited(hop: Hop, to: { host: string; port: number }): GarboardError {
  return new GarboardError({
    code: 'ssh-forwarding',
    subject: subjectOf(hop),
    cause: `it does not allow forwarding to ${to.host} port ${to.port}`,
    remedy: 'Allow it with AllowTcpForwarding and PermitOpen in its sshd_config',
  });
}
