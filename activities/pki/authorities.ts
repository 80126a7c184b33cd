import { sign } from 'node:crypto';
import pLimit from 'p-limit';
import { BACKDATE_MS, generateKeys, serialNumber } from './issuing';
import { AUTHORITIES, readAuthority, readKey, SERVICE_KEY, type TlsFiles } from './tls-files';

const LIFETIME_MS = 3650 * 24 * 60 * 60 * 1000;

/** Node has four worker threads, which also serve files and name lookups. */
const inTurn = pLimit(3);

/** Checks the given files and generates the others that a first server needs. */
export async function completeCertificateAuthorities(given: TlsFiles): Promise<TlsFiles> {
  const missing = AUTHORITIES.filter((name) => !given[`${name}.crt`] && !given[`${name}.key`]);
  for (const name of AUTHORITIES) if (!missing.includes(name)) readAuthority(given, name);
  if (given[SERVICE_KEY]) readKey(SERVICE_KEY, given[SERVICE_KEY]);

  const [authorities, serviceKey] = await Promise.all([
    Promise.all(missing.map(generateAuthority)),
    given[SERVICE_KEY] || generateRsaKey(),
  ]);
  return Object.assign({ ...given, [SERVICE_KEY]: serviceKey }, ...authorities) as TlsFiles;
}

async function generateRsaKey(): Promise<string> {
  const { privateKey } = await inTurn(() => generateKeys('rsa', { modulusLength: 2048 }));
  return privateKey.export({ type: 'pkcs1', format: 'pem' }).toString();
}

async function generateAuthority(name: string): Promise<TlsFiles> {
  const [keyPem, { default: forge }] = await Promise.all([generateRsaKey(), import('node-forge')]);
  const key = forge.pki.privateKeyFromPem(keyPem);
  const now = Date.now();
  // k3s puts `@` before the time, but forge writes a PrintableString, in which Kubernetes refuses that character.
  const subject = [{ name: 'commonName', value: `k3s-${name.replace('/', '-')}-${Math.floor(now / 1000)}` }];

  const certificate = forge.pki.createCertificate();
  certificate.publicKey = forge.pki.setRsaPublicKey(key.n, key.e);
  certificate.serialNumber = serialNumber();
  certificate.validity = { notBefore: new Date(now - BACKDATE_MS), notAfter: new Date(now + LIFETIME_MS) };
  certificate.setSubject(subject);
  certificate.setIssuer(subject);
  certificate.setExtensions([
    { name: 'basicConstraints', critical: true, cA: true },
    { name: 'keyUsage', critical: true, digitalSignature: true, keyEncipherment: true, keyCertSign: true },
    { name: 'subjectKeyIdentifier' },
    { name: 'authorityKeyIdentifier', keyIdentifier: true },
  ]);
  // forge's own RSA is plain JavaScript, and would hold up every other activity.
  key.sign = () => {
    const signed = Buffer.from(forge.asn1.toDer(certificate.tbsCertificate).getBytes(), 'binary');
    return sign('sha256', signed, keyPem).toString('binary');
  };
  certificate.sign(key, forge.md.sha256.create());
  // forge ends lines with CRLF, which an editor or a tool could change, and the token's hash with it.
  const certificatePem = forge.pki.certificateToPem(certificate).replaceAll('\r', '');
  return { [`${name}.crt`]: certificatePem, [`${name}.key`]: keyPem };
}
