import { randomBytes, type X509Certificate } from 'node:crypto';
import { sha256 } from '../../shared/json';
import { readChain } from './tls-files';

/** The DER of the authority key identifier's OID. */
const AUTHORITY_KEY_ID = Buffer.from('0603551d23', 'hex');

/** The hash in a secure token: of the root's DER if the file is a chain that leads to one, else of its exact bytes. */
export function caHash(serverCaPem: string): string {
  const [own, ...others] = readChain('server-ca.crt', serverCaPem);
  return sha256(rootAbove(own, others)?.raw ?? serverCaPem);
}

function rootAbove(child: X509Certificate, candidates: X509Certificate[]): X509Certificate | undefined {
  const parent = candidates.find((candidate) => child.checkIssued(candidate) && child.verify(candidate.publicKey));
  // k3s also takes a certificate that does not identify its issuer's key for a root.
  if (!parent || parent.checkIssued(parent) || !parent.raw.includes(AUTHORITY_KEY_ID)) return parent;
  return rootAbove(parent, candidates.toSpliced(candidates.indexOf(parent), 1));
}

/** Hex, which k3s takes neither for a secure token nor for a bootstrap token. */
export function generatePassword(): string {
  return randomBytes(32).toString('hex');
}

export function secureToken(hash: string, user: string, password: string): string {
  return `K10${hash}::${user}:${password}`;
}

/** A token in the short form is its own password. */
export function passwordOf(token: string): string {
  return token.replace(/^K10[0-9a-f]*::[^:]*:/, '');
}
