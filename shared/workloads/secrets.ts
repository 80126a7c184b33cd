// The entries of a cluster's `secrets`, and the Kubernetes Secrets that they become.
import type * as z from 'zod';
import { dataKey, following, labelName, objectName, rule } from '../app/values';
import { map, object, optional } from '../document/structures';
import { markOnce } from '../document/url-secrets';
import { converting, Refusal, secret, sourced, withoutFinalNewline } from '../document/values';
import type { Manifest, ObjectRef } from './objects';

export interface SecretEntry {
  name: string;
  namespace: string;
  data?: Record<string, string>;
  tls?: { certificate: string; key: string };
  registry?: { server: string; username: string; password: string };
}

export function secretEntrySchema(): z.ZodType<SecretEntry> {
  const pem = (label: string, what: string): z.ZodType<string> =>
    secret((value) => (value.includes(`${label}-----`) ? undefined : new Refusal(`is not ${what} in PEM form`)));
  const value = sourced((written) => markOnce(withoutFinalNewline(written)));
  return object({
    name: following(objectName).describe("The Secret's name."),
    namespace: following(labelName).describe('Its namespace.'),
    data: optional(map(value, { checkKey: dataKey }), 'An opaque Secret: plain values by key, not base64.'),
    tls: optional(
      object({
        certificate: pem('CERTIFICATE', 'a certificate').describe('The certificate and its chain.'),
        key: pem('PRIVATE KEY', 'a private key').describe('Its private key.'),
      }),
      'Or a TLS Secret, for `tls_secret_name`.',
    ),
    registry: optional(
      object({
        server: following(rule((value) => /^\S+$/.test(value), 'an address')).describe('Such as `ghcr.io`.'),
        username: sourced(withoutFinalNewline).describe('Who logs in.'),
        password: secret().describe('Their password or token.'),
      }),
      'Or registry credentials, for `image_pull_secrets`.',
    ),
  }).transform(
    converting((entry) =>
      [entry.data, entry.tls, entry.registry].filter(Boolean).length === 1
        ? entry
        : new Refusal('takes exactly one of data, tls and registry'),
    ),
  );
}

export function refOfSecret({ name, namespace }: SecretEntry): ObjectRef {
  return { apiVersion: 'v1', kind: 'Secret', name, namespace };
}

export function secretManifest({ name, namespace, data, tls, registry }: SecretEntry): Manifest {
  const head = { apiVersion: 'v1', kind: 'Secret', metadata: { name, namespace } };
  if (tls)
    return { ...head, type: 'kubernetes.io/tls', stringData: { 'tls.crt': tls.certificate, 'tls.key': tls.key } };
  if (!registry) return { ...head, type: 'Opaque', stringData: data };
  const { server, username, password } = registry;
  const auths = { [server]: { username, password, auth: Buffer.from(`${username}:${password}`).toString('base64') } };
  return {
    ...head,
    type: 'kubernetes.io/dockerconfigjson',
    stringData: { '.dockerconfigjson': JSON.stringify({ auths }) },
  };
}

/** The server moves `stringData` into `data` unowned, so a key that left the document would stay. */
export function withEncodedData(manifest: Manifest): Manifest {
  const { stringData = {}, ...rest } = manifest as Manifest &
    Partial<Record<'data' | 'stringData', Record<string, string>>>;
  const encoded = Object.entries(stringData ?? {}).map(([key, value]) => [key, Buffer.from(value).toString('base64')]);
  return { ...rest, data: { ...rest.data, ...Object.fromEntries(encoded) } };
}
