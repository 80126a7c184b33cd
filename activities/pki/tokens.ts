import { randomBytes } from 'node:crypto';
import { sha256 } from '../../shared/json';
import { readChain } from './tls-files';

/** The hash in a secure token: of the file's exact bytes for one certificate, of the root's DER for a chain. */
export function caHash(serverCaPem: string): string {
  const chain = readChain('server-ca.crt', serverCaPem);
  if (chain.length === 1) return sha256(serverCaPem);
  const issuerOf = (child: (typeof chain)[0]): (typeof chain)[0] | undefined =>
    chain.find((parent) => parent !== child && child.checkIssued(parent));
  let [root] = chain;
  for (let step = 1; step < chain.length; step++) root = issuerOf(root) ?? root;
  return sha256(root.raw);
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
