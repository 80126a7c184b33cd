// The rules, warnings and rendering of the workloads in a cluster's document.
import { appWarnings, checkApp } from '../app/check';
import { objectsOf } from '../app/objects';
import { formatPath, invalidAt } from '../document/findings';
import type { Kind } from '../document/kind';
import type { Failure, Path } from '../errors';
import { MASK, maskSecrets, unmark } from '../secrets';
import { looksLikeSecret, openManifest, type SealedManifest, secretValuesOf } from './manifests';
import { describeObject, keyOf, listOf, type Manifest, type ObjectRef, refOf } from './objects';
import type { Workloads } from './schema';
import { refOfSecret, secretManifest } from './secrets';

/** A kind of cluster, with what is the same for all of them. */
export function withWorkloads<Document extends Workloads>(kind: Kind<Document>): Kind<Document> {
  return {
    ...kind,
    check: (document, dropped) => [...kind.check(document, dropped), ...checkWorkloads(document)],
    warnings: (document) => [...kind.warnings(document), ...workloadWarnings(document)],
    render(document) {
      const [own, items] = [kind.render(document) as { kind?: string }, renderWorkloads(document)];
      if (items.length === 0) return own;
      return own.kind === 'List' ? listOf(items) : { ...own, workloads: listOf(items) };
    },
  };
}

function checkWorkloads({ secrets = [], manifests = [], apps = [] }: Workloads): Failure[] {
  const failures = apps.flatMap((app, index) => checkApp(app, ['apps', index]));
  const owners = new Map<string, Path>();
  const claim = (key: string, what: string, path: Path): boolean => {
    const first = owners.get(key);
    if (first) failures.push(invalidAt(path, `${what} is also in ${formatPath(first)}`, 'Keep one of them'));
    else owners.set(key, path);
    return !first;
  };
  const claimObject = (ref: ObjectRef, path: Path): boolean => claim(keyOf(ref), describeObject(ref), path);

  secrets.forEach((entry, index) => claimObject(refOfSecret(entry), ['secrets', index]));
  // One entry may hold many objects, so their places are not known.
  for (const manifest of manifests) claimObject(refOf(manifest), ['manifests']);
  for (const [index, app] of apps.entries()) {
    if (!claim(app.name, `the app ${app.name}`, ['apps', index])) continue;
    for (const object of objectsOf(app)) claimObject(refOf(object), ['apps', index]);
  }
  return failures;
}

function workloadWarnings({ apps = [] }: Workloads): string[] {
  return apps.flatMap((app, index) => appWarnings(app, ['apps', index]));
}

function renderWorkloads({ secrets = [], manifests = [], apps = [] }: Workloads): Manifest[] {
  const given = [...secrets.map(secretManifest), ...manifests.map(opened)].map(withoutSecretValues);
  return maskSecrets([...given, ...apps.flatMap(objectsOf)]);
}

/** One that came back from the service is only a reference. */
function opened(manifest: SealedManifest): Manifest {
  const content = unmark(manifest.sealed);
  return content === manifest.sealed ? manifest : openManifest(content);
}

function withoutSecretValues(manifest: Manifest): Manifest {
  if (!looksLikeSecret(manifest)) return manifest;
  const {
    apiVersion,
    kind,
    type,
    metadata: { annotations: _mayRepeatTheData, ...metadata },
  } = manifest;
  const stringData = Object.fromEntries(secretValuesOf(manifest).map(([key]) => [key, MASK]));
  return { apiVersion, kind, metadata, ...(type !== undefined && { type }), stringData };
}
