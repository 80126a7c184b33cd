import { type KeyObject, webcrypto } from 'node:crypto';
import { BACKDATE_MS, generateKeys, serialNumber } from './issuing';
import { endOf, readAuthority, type TlsFiles } from './tls-files';

/** A client certificate in `system:masters`, followed by its CA's chain, and its key. Both are PEM. */
export async function issueAdmin(
  files: TlsFiles,
  { ttlMs }: { ttlMs: number },
): Promise<{ certificate: string; key: string }> {
  const { chain, key } = readAuthority(files, 'client-ca');
  // node-forge cannot read ECDSA, which k3s's own CAs use. This library needs the polyfill loaded first.
  await import('reflect-metadata');
  const x509 = await import('@peculiar/x509');
  const issuer = new x509.X509Certificate(chain[0].raw);
  const issuerKeyId = issuer.getExtension(x509.SubjectKeyIdentifierExtension)?.keyId;
  const { publicKey, privateKey } = await generateKeys('ec', { namedCurve: 'P-256' });

  const certificate = await x509.X509CertificateGenerator.create({
    serialNumber: serialNumber(),
    subject: 'O=system:masters, CN=garboard:admin',
    issuer: issuer.subjectName,
    notBefore: new Date(Date.now() - BACKDATE_MS),
    notAfter: new Date(Math.min(Date.now() + ttlMs, endOf(chain))),
    publicKey: publicKey.export({ type: 'spki', format: 'der' }),
    signingKey: await signingKey(key),
    signingAlgorithm: { hash: 'SHA-256' },
    extensions: [
      new x509.BasicConstraintsExtension(false, undefined, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
      new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.clientAuth]),
      ...(issuerKeyId ? [new x509.AuthorityKeyIdentifierExtension(issuerKeyId)] : []),
    ],
  });
  return {
    certificate: `${certificate.toString('pem')}\n${chain.join('')}`,
    key: privateKey.export({ type: 'sec1', format: 'pem' }).toString(),
  };
}

function signingKey(key: KeyObject): Promise<webcrypto.CryptoKey> {
  const jwk = key.export({ format: 'jwk' });
  const algorithm = jwk.crv ? { name: 'ECDSA', namedCurve: jwk.crv } : { name: 'RSASSA-PKCS1-v1_5', hash: 'SHA-256' };
  return webcrypto.subtle.importKey('jwk', jwk, algorithm, false, ['sign']);
}
