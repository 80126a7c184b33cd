// A manifest may be large and may hold a secret anywhere, so all of it but its name goes to the secret store.
import { gunzipSync, gzipSync } from 'node:zlib';
import { parseAllDocuments } from 'yaml';
import * as z from 'zod';
import { either } from '../document/structures';
import { converting, isSource, Refusal, sourced } from '../document/values';
import { canonicalJson, isRecord } from '../json';
import { isDnsLabel } from '../kubernetes/syntax';
import { isSecretRef, markSecret } from '../secrets';
import { describeObject, isCore, type Manifest, refOf } from './objects';

/** The service returns this form, and takes it back. */
export interface SealedManifest extends Manifest {
  sealed: string;
}

const NAMED_BY_SERVER = ['uid', 'resourceVersion', 'generation', 'creationTimestamp', 'managedFields', 'selfLink'];

/** One entry of `manifests`: an object, a `List`, or YAML text with any number of them. */
export function manifestsSchema(): z.ZodType<SealedManifest[]> {
  const isObject = (value: unknown): boolean => isRecord(value) && !isSource(value);
  return either(
    isObject,
    z.record(z.string(), z.unknown()).transform(converting((object) => sealAll([object]))),
    sourced().transform(converting(readYaml)),
  );
}

/** `sealed` is the revealed text. */
export function openManifest(sealed: string): Manifest {
  return JSON.parse(gunzipSync(Buffer.from(sealed, 'base64')).toString()) as Manifest;
}

function readYaml(text: string): SealedManifest[] | Refusal {
  // As kubectl reads it: 0644 is octal and `no` is false, but a date and 12:30 stay text.
  const documents = parseAllDocuments(text, {
    version: '1.1',
    customTags: (tags) =>
      tags.filter((tag) => typeof tag === 'string' || !(tag.tag.endsWith(':timestamp') || tag.format === 'TIME')),
  });
  // The parser's own message would quote the text, which may be secret.
  const [error] = documents.flatMap(({ errors }) => errors);
  if (error) return new Refusal(`is not valid YAML (line ${error.linePos?.[0].line})`);
  try {
    const objects = documents.map((document): unknown => document.toJS()).filter((object) => object !== null);
    return objects.length > 0 ? sealAll(objects) : new Refusal('holds no object');
  } catch {
    return new Refusal('has a YAML alias that leads nowhere, to itself or to too much');
  }
}

function sealAll(objects: unknown[]): SealedManifest[] | Refusal {
  const itemsOf = (it: unknown): unknown[] => (isRecord(it) && it.kind === 'List' ? [it.items ?? []].flat() : [it]);
  const sealed = objects.flatMap(itemsOf).map(seal);
  const index = sealed.findIndex((it) => it instanceof Refusal);
  const refusal = sealed[index];
  if (!(refusal instanceof Refusal)) return sealed as SealedManifest[];
  return new Refusal(`${sealed.length > 1 ? `its object number ${index + 1} ` : ''}${refusal.cause}`, refusal.remedy);
}

function seal(object: unknown): SealedManifest | Refusal {
  if (!isRecord(object)) return new Refusal('is not a Kubernetes object', 'For a file, write { file: PATH }');
  const { status: _ofTheServer, ...wanted } = object;
  const given = Object.entries(isRecord(object.metadata) ? object.metadata : {});
  const metadata = Object.fromEntries(given.filter(([key, value]) => value !== null && !NAMED_BY_SERVER.includes(key)));
  const manifest = { ...wanted, metadata } as Manifest;
  const refusal = identityFault(manifest) ?? secretFault(manifest);
  if (refusal) return refusal;

  const { apiVersion, kind, name, namespace } = refOf(manifest);
  // Packed, so that the store does not take each word in it for a secret to redact everywhere.
  const sealed =
    typeof object.sealed === 'string' && isSecretRef(object.sealed)
      ? object.sealed
      : markSecret(gzipSync(canonicalJson(manifest)).toString('base64'));
  return { apiVersion, kind, metadata: { name, ...(namespace && { namespace }) }, sealed };
}

function identityFault({ apiVersion, kind, metadata: { name, namespace } }: Manifest): Refusal | undefined {
  const matches = (value: unknown, pattern: RegExp): boolean => typeof value === 'string' && pattern.test(value);
  if (!matches(apiVersion, /^([a-z0-9][-a-z0-9.]*\/)?v\w+$/))
    return new Refusal('needs an apiVersion, such as apps/v1');
  if (!matches(kind, /^[A-Za-z][-\w]*$/)) return new Refusal('needs a kind');
  if (!matches(name, /^(?!\.\.?$)[^/%\p{Cc}]{1,253}$/u))
    return new Refusal('needs a metadata.name, as text with no / or %');
  if (namespace === undefined || (typeof namespace === 'string' && isDnsLabel(namespace))) return undefined;
  return new Refusal('has a metadata.namespace that is not a valid name');
}

/** The API's own message would quote the value. */
function secretFault(manifest: Manifest): Refusal | undefined {
  const key = secretValuesOf(manifest).find(([, value]) => typeof value !== 'string')?.[0];
  if (key === undefined) return undefined;
  const remedy = 'Put it in quotes. For { file } and { env }, use secrets';
  return new Refusal(`(${describeObject(refOf(manifest))}) has a value for ${key} that is not text`, remedy);
}

/** Also one whose apiVersion or kind is mistyped. The API will refuse it, but its values are no less secret. */
export function looksLikeSecret(manifest: Manifest): boolean {
  return (
    isCore(manifest, 'Secret') || 'stringData' in manifest || (/^secret/i.test(manifest.kind) && 'data' in manifest)
  );
}

export function secretValuesOf(manifest: Manifest): [key: string, value: unknown][] {
  if (!looksLikeSecret(manifest)) return [];
  return [manifest.data, manifest.stringData].flatMap((table) => (isRecord(table) ? Object.entries(table) : []));
}
