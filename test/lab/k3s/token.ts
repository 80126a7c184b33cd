import { X509Certificate } from 'node:crypto';
import { Client } from './http';
import { log, sha256 } from './system';

export interface Token {
  caHash?: string;
  user?: string;
  password: string;
}

export function parseToken(text: string): Token {
  if (!text.startsWith('K10')) return { password: text };
  const secure = /^K10(?:([0-9a-f]{64})?::)?([^:]*):(.+)$/s.exec(text);
  if (!secure)
    throw new Error('failed to normalize token; must be in format K10<CA-HASH>::<USERNAME>:<PASSWORD> or <PASSWORD>');
  return { caHash: secure[1], user: secure[2], password: secure[3]! };
}

/** Of a single certificate, the hash of the file's bytes. Of a chain, that of the root. */
export function hashOfCa(pem: string): string {
  const chain = pem.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [];
  return sha256(chain.length > 1 ? new X509Certificate(chain.at(-1)!).raw : pem);
}

export function checkCaHash({ caHash }: Token, ca: string): void {
  if (caHash && caHash !== hashOfCa(ca)) {
    throw new Error(`token CA hash does not match the Cluster CA certificate hash: ${caHash} != ${hashOfCa(ca)}`);
  }
}

/** Fetches a server's CA, checks it against the token, and gives a client that trusts it and presents the token. */
export async function connect(url: string, token: Token, user: string): Promise<Client> {
  const ca = await new Client(url, { ca: [], rejectUnauthorized: false, keepAlive: false })
    .get('/cacerts')
    .catch((error) => {
      throw new Error(`failed to get CA certs: ${error.message}`);
    });
  checkCaHash(token, ca);
  if (!token.caHash)
    log(
      'warning',
      'Cluster CA certificate is not trusted by the host CA bundle, but the token does not include a CA hash.',
    );
  return new Client(url, { ca, auth: `${user}:${token.password}`, timeout: 30_000 });
}
