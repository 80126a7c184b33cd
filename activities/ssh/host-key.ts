import type { ServerHostKeyAlgorithm } from 'ssh2';
import { fingerprintOf } from '../../shared/ssh/pins';
import type { HostKeyPin } from '../../shared/ssh/target';

const ALGORITHMS: ServerHostKeyAlgorithm[] = [
  'ssh-ed25519',
  'ecdsa-sha2-nistp256',
  'ecdsa-sha2-nistp384',
  'ecdsa-sha2-nistp521',
  'rsa-sha2-512',
  'rsa-sha2-256',
];

export function pinOf(publicKey: Buffer): HostKeyPin {
  const type = publicKey.subarray(4, 4 + publicKey.readUInt32BE(0)).toString();
  return `${type} ${fingerprintOf(publicKey)}`;
}

export function fingerprintIn(pin: HostKeyPin): string {
  return pin.slice(pin.indexOf(' ') + 1);
}

/**
 * The algorithms to offer, but for those of the `seen` keys. The pinned key's type comes first.
 * The others stay, so that a host which lost that key shows what it has now.
 */
export function algorithmsFor(pin: HostKeyPin | undefined, seen: HostKeyPin[]): ServerHostKeyAlgorithm[] {
  const fits = (name: string, key = ''): boolean => key.startsWith(`${name.startsWith('rsa-') ? 'ssh-rsa' : name} `);
  const left = ALGORITHMS.filter((name) => !seen.some((key) => fits(name, key)));
  return [...new Set([...left.filter((name) => fits(name, pin)), ...left])];
}
