import { X509Certificate } from 'node:crypto';
import type * as z from 'zod';
import { object, optional } from '../document/structures';
import { converting, parsed, Refusal, secret, sourced, text } from '../document/values';
import type { SecretRef } from '../secrets';

export interface Provider {
  /** An origin, with no path. */
  url: string;
  token: SecretRef;
  ca?: string;
  /** SHA-256, as the Proxmox interface shows it. */
  fingerprint?: string;
}

function readUrl(written: string): string | Refusal {
  const url = URL.canParse(written) ? new URL(written) : undefined;
  const isPlain =
    url?.protocol === 'https:' && !url.username && !url.password && /^\/(api2\/json\/?)?$/.test(url.pathname);
  return isPlain
    ? url.origin
    : new Refusal('is not the HTTPS address of a Proxmox host', 'Write it as https://pve1:8006');
}

function checkToken(token: string): Refusal | undefined {
  const isWhole = /^[!-~]+@[\w.-]+![\w.-]+=[!-~]+$/.test(token) && !token.startsWith('PVEAPIToken=');
  return isWhole ? undefined : new Refusal('is not an API token with its id', 'Write it as USER@REALM!TOKENID=SECRET');
}

function readCa(pem: string): string | Refusal {
  if (pem.includes('PRIVATE KEY')) return new Refusal('holds a private key', 'Give the certificate alone');
  try {
    new X509Certificate(pem);
    return pem;
  } catch {
    return new Refusal('is not a certificate in PEM form', 'For a file, write { file: PATH }');
  }
}

function parseFingerprint(written: string): string | undefined {
  const digits = written.replaceAll(':', '').toUpperCase();
  return /^[0-9A-F]{64}$/.test(digits) ? digits.replace(/..(?!$)/g, '$&:') : undefined;
}

export function providerSchema(): z.ZodType<Provider> {
  const shape = {
    url: text(readUrl).describe('Any host of the Proxmox cluster, such as `https://pve1:8006`.'),
    token: secret(checkToken).describe('An API token, as `USER@REALM!TOKENID=SECRET`.'),
    ca: optional(sourced(readCa), "The CA of the API's certificate: `/etc/pve/pve-root-ca.pem` on any host."),
    fingerprint: optional(
      parsed(parseFingerprint, 'a SHA-256 fingerprint'),
      'That of the certificate, in place of `ca`.',
    ),
  };
  const verified = "Garboard always checks the API's certificate: give ca or fingerprint";
  const refused = {
    insecure: verified,
    pm_tls_insecure: verified,
    pm_api_url: 'It is url',
    pm_api_token_id: 'It goes in token, as ID=SECRET',
    pm_api_token_secret: 'It goes in token, as ID=SECRET',
  };
  return object(shape, { blankIsAbsent: true, refused }).transform(
    converting((provider): Provider | Refusal =>
      provider.ca && provider.fingerprint ? new Refusal('has both ca and fingerprint', 'Keep one') : provider,
    ),
  );
}
