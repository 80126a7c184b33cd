import { createHash } from 'node:crypto';
import type { HostKeys, SshEndpoint, SshTarget } from './target';

/** As `ssh-keygen -l` prints it. */
export function fingerprintOf(publicKey: Buffer): string {
  return `SHA256:${createHash('sha256').update(publicKey).digest('base64').replace(/=+$/, '')}`;
}

/** Tells hosts apart. Private addresses repeat behind different bastions, so the bastion is part of it. */
export function addressOf({ host, port, bastion }: SshEndpoint & Pick<SshTarget, 'bastion'>): string {
  return `${bastion ? `${addressOf(bastion)}>` : ''}${host}:${port}`;
}

/** A key that the document gives wins over one that was seen. */
export function withKeys(target: SshTarget, { hostKey, bastionHostKey }: Partial<HostKeys>): SshTarget {
  const bastion = target.bastion && { ...target.bastion, hostKey: target.bastion.hostKey ?? bastionHostKey };
  return { ...target, hostKey: target.hostKey ?? hostKey, bastion };
}

/** Gives a target the keys that `known` has pinned for its address and for its bastion's. */
export function pinner(known: SshTarget[]): (target: SshTarget) => SshTarget {
  // A host's own pin comes last and wins: it is the one that a replacement renews.
  const endpoints = [...known.flatMap(({ bastion }) => bastion ?? []), ...known];
  const pins = new Map(endpoints.filter((it) => it.hostKey).map((it) => [addressOf(it), it.hostKey]));
  return (target) =>
    withKeys(target, {
      hostKey: pins.get(addressOf(target)),
      bastionHostKey: target.bastion && pins.get(addressOf(target.bastion)),
    });
}
