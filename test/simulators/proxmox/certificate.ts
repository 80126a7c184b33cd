// As on a Proxmox host: a certificate signed by the cluster's own CA.
import { generateKeyPairSync, X509Certificate } from 'node:crypto';
import forge from 'node-forge';

export function issueCertificate() {
  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  const key = privateKey.export({ type: 'pkcs1', format: 'pem' }).toString();
  const signer = forge.pki.privateKeyFromPem(key);
  const issuer = [{ name: 'commonName', value: 'Proxmox Virtual Environment' }];

  function sign(subject: typeof issuer, serialNumber: string, extension: object): string {
    const certificate = forge.pki.createCertificate();
    const validity = { notBefore: new Date(Date.now() - 3_600_000), notAfter: new Date(Date.now() + 86_400_000) };
    Object.assign(certificate, { publicKey: forge.pki.setRsaPublicKey(signer.n, signer.e), serialNumber, validity });
    certificate.setSubject(subject);
    certificate.setIssuer(issuer);
    certificate.setExtensions([extension]);
    certificate.sign(signer, forge.md.sha256.create());
    return forge.pki.certificateToPem(certificate);
  }

  const ca = sign(issuer, '01', { name: 'basicConstraints', cA: true });
  const names = { name: 'subjectAltName', altNames: [{ type: 7, ip: '127.0.0.1' }] };
  const cert = sign([{ name: 'commonName', value: 'pve1' }], '02', names);
  return { ca, cert, key, fingerprint: new X509Certificate(cert).fingerprint256 };
}
