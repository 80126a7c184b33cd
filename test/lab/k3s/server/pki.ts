import { generateKeyPairSync, X509Certificate } from 'node:crypto';
import { existsSync } from 'node:fs';
import { isIP } from 'node:net';
import type { KeyPair } from '../kubeconfig';
import { execute, read, unixTime, write } from '../system';

const authorities = ['server-ca', 'client-ca', 'request-header-ca', 'etcd/server-ca', 'etcd/peer-ca'];

/** The files that every server shares through the datastore. */
export const sharedFiles = [...authorities.flatMap((name) => [`${name}.crt`, `${name}.key`]), 'service.key'];

const renewalMs = 120 * 24 * 3600 * 1000;

async function newCertificate(
  subject: string,
  days: number,
  extensions: string[],
  signer: string[] = [],
): Promise<KeyPair> {
  const pem = await execute('openssl', [
    ...'req -config /dev/null -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout -'.split(' '),
    ...['-subj', subject, '-days', String(days), ...signer],
    ...extensions.flatMap((extension) => ['-addext', extension]),
  ]);
  const start = pem.indexOf('-----BEGIN CERTIFICATE');
  return { key: pem.slice(0, start), cert: pem.slice(start) };
}

/** A server's `tls` folder. */
export class Pki {
  constructor(readonly folder: string) {}

  path(file: string): string {
    return `${this.folder}/${file}`;
  }

  read(file: string): string {
    return read(this.path(file));
  }

  pair(name: string): KeyPair {
    return { cert: this.read(`${name}.crt`), key: this.read(`${name}.key`) };
  }

  /** Keeps the CAs that it was given, and makes the rest. */
  async ensureAuthorities(): Promise<void> {
    const extensions = [
      'basicConstraints=critical,CA:TRUE',
      'keyUsage=critical,digitalSignature,keyEncipherment,keyCertSign',
    ];
    await Promise.all(
      authorities
        .filter((name) => !this.has(name))
        .map(async (name) =>
          this.save(name, await newCertificate(`/CN=k3s-${name.replace('/', '-')}@${unixTime()}`, 3650, extensions)),
        ),
    );
    if (existsSync(this.path('service.key'))) return;
    const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
    write(this.path('service.key'), privateKey.export({ type: 'sec1', format: 'pem' }));
  }

  /** A new certificate: for a server if it has names, otherwise for a client. */
  async issue(authority: string, subject: string, names: string[] = []): Promise<KeyPair> {
    const alternatives = [...new Set(names)].map((name) => `${isIP(name) ? 'IP' : 'DNS'}:${name}`).join();
    const usage = alternatives
      ? ['extendedKeyUsage=serverAuth', `subjectAltName=${alternatives}`]
      : ['extendedKeyUsage=clientAuth'];
    const signer = ['-CA', this.path(`${authority}.crt`), '-CAkey', this.path(`${authority}.key`)];
    const { cert, key } = await newCertificate(subject, 365, ['keyUsage=critical,digitalSignature', ...usage], signer);
    return { cert: `${cert}${this.read(`${authority}.crt`)}`, key };
  }

  /** Issues `name` unless the one on disk is from this CA, has these names and is far from its end. */
  async ensureLeaf(name: string, authority: string, subject: string, names: string[] = []): Promise<void> {
    if (this.has(name)) {
      const leaf = new X509Certificate(this.read(`${name}.crt`));
      const signed = leaf.verify(new X509Certificate(this.read(`${authority}.crt`)).publicKey);
      const named = names.every((name) => (isIP(name) ? leaf.checkIP(name) : leaf.checkHost(name)));
      if (signed && named && Date.parse(leaf.validTo) - Date.now() > renewalMs) return;
    }
    this.save(name, await this.issue(authority, subject, names));
  }

  private has(name: string): boolean {
    return existsSync(this.path(`${name}.crt`)) && existsSync(this.path(`${name}.key`));
  }

  private save(name: string, { cert, key }: KeyPair): void {
    write(this.path(`${name}.key`), key);
    write(this.path(`${name}.crt`), cert, 0o644);
  }
}
