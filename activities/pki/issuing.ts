import { generateKeyPair, randomBytes } from 'node:crypto';
import { promisify } from 'node:util';

/** A certificate starts this long ago, so that a host whose clock is behind accepts it. */
export const BACKDATE_MS = 60 * 60 * 1000;

export const generateKeys = promisify(generateKeyPair);

/** In hex. The first byte keeps it positive and free of leading zeros, as DER requires. */
export function serialNumber(): string {
  return `01${randomBytes(16).toString('hex')}`;
}
