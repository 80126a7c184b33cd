// A certificate for a simulator, which its clients are told to trust.
import 'reflect-metadata';
import { KeyObject, webcrypto } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import * as x509 from '@peculiar/x509';

export interface ServerCertificate {
  /** PEM. It is self-signed, so it is its own CA. */
  cert: string;
  key: string;
  /** Holds `cert`, for a setting or for NODE_EXTRA_CA_CERTS. */
  file: string;
  dispose(): void;
}

export async function serverCertificate(address = '127.0.0.1'): Promise<ServerCertificate> {
  const algorithm = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
  const keys = await webcrypto.subtle.generateKey(algorithm, true, ['sign', 'verify']);
  const names = new x509.SubjectAlternativeNameExtension([
    { type: 'ip', value: address },
    { type: 'dns', value: 'localhost' },
    { type: 'dns', value: '*.vault.test' },
  ]);
  const certificate = await x509.X509CertificateGenerator.createSelfSigned(
    {
      name: `CN=simulator-${webcrypto.randomUUID()}`,
      notBefore: new Date(Date.now() - 3_600_000),
      keys,
      signingAlgorithm: algorithm,
      extensions: [new x509.BasicConstraintsExtension(true), names],
    },
    webcrypto as any,
  );
  const folder = mkdtempSync(join(tmpdir(), 'garboard-simulator-'));
  const [cert, file] = [certificate.toString('pem'), join(folder, 'ca.pem')];
  writeFileSync(file, cert);
  const key = KeyObject.from(keys.privateKey).export({ type: 'pkcs8', format: 'pem' }) as string;
  return { cert, key, file, dispose: () => rmSync(folder, { recursive: true, force: true }) };
}
