// Tries out and applies a cluster's `secrets` and `manifests`.
import type { V1CustomResourceDefinition } from '@kubernetes/client-node';
import { GarboardError } from '../../shared/errors';
import { sameJson } from '../../shared/json';
import { type Progress, progressOf } from '../../shared/progress';
import { compare, type Finding } from '../../shared/workloads/finding';
import { openManifest, secretValuesOf } from '../../shared/workloads/manifests';
import { CRD, describeObject, holdsOthers, isCore, type Manifest, refOf } from '../../shared/workloads/objects';
import { secretManifest, withEncodedData } from '../../shared/workloads/secrets';
import { type Prerequisite, refOfPrerequisite } from '../../shared/workloads/wish';
import { isTransient } from '../kubernetes/errors';
import type { Scope } from '../scope';
import { blaming, type Objects, UnknownKind } from './objects';

export async function openPrerequisite(prerequisite: Prerequisite, { secrets }: Scope): Promise<Manifest> {
  const revealed = await secrets.inPassing.reveal(prerequisite);
  const manifest = 'sealed' in revealed ? openManifest(revealed.sealed) : secretManifest(revealed);
  const named = refOfPrerequisite(prerequisite);
  if (!sameJson(refOf(manifest), named)) {
    const cause = 'its `sealed` content is that of another object';
    throw new GarboardError({
      code: 'invalid-value',
      subject: describeObject(named),
      cause,
      remedy: 'Give the whole object.',
    });
  }
  if (!isCore(manifest, 'Secret')) return manifest;
  const encoded = withEncodedData(manifest);
  // Named, and so redacted from whatever the API says of them.
  const values = 'sealed' in revealed ? secretValuesOf(encoded) : [];
  await Promise.all(
    values.map(([, value]) => secrets.inPassing.nameOf(Buffer.from(String(value), 'base64').toString())),
  );
  return encoded;
}

export async function foreseePrerequisite(
  objects: Objects,
  wanted: Manifest,
  mayFail: (error: unknown) => boolean,
): Promise<Finding> {
  const live = await objects.find(wanted);
  const next = await objects.apply(wanted, { dryRun: true }).catch((error: unknown) => {
    if (!mayFail(error)) throw error;
  });
  if (!live) return { state: 'missing' };
  const finding: Finding = next ? compare(live, next, { sealed: true }) : { state: 'unknown' };
  return objects.isOurs(live) ? finding : { ...finding, state: 'foreign' };
}

/** One pass. Namespaces and definitions go first, and the rest only once those are in force. */
export async function applyPrerequisites(
  objects: Objects,
  manifests: Manifest[],
  namespaces: string[],
): Promise<Progress> {
  const ground = await applyInOrder(objects, manifests.filter(holdsOthers));
  if (!ground.done) return { ...ground, retryAfterMs: 100 };
  for (const name of namespaces) await objects.createNamespace(name);
  const rest = await applyInOrder(
    objects,
    manifests.filter((manifest) => !holdsOthers(manifest)),
  );
  return { ...rest, retryAfterMs: 1000 };
}

async function applyInOrder(objects: Objects, manifests: Manifest[]): Promise<Progress> {
  const waiting: [string, string | undefined][] = [];
  for (const manifest of manifests) {
    const ref = refOf(manifest);
    const lacking = await applyOne(objects, manifest).catch((error: unknown) => {
      // A chart further on may bring the kind, or the webhook that does not answer yet.
      if (error instanceof UnknownKind) return `the kind ${ref.kind} in ${ref.apiVersion}`;
      if (isTransient(error) && error.failure.code === 'kubernetes-unavailable')
        return `the API (${error.failure.cause})`;
      return blaming(ref)(error);
    });
    waiting.push([describeObject(ref), lacking]);
  }
  return progressOf(waiting);
}

async function applyOne(objects: Objects, wanted: Manifest): Promise<string | undefined> {
  const live = await objects.find(wanted);
  if (live && !objects.isOurs(live)) await objects.takeFields(wanted);
  const applied = await objects.apply(wanted);
  if (applied.metadata.deletionTimestamp) return 'its deletion to finish';
  if (wanted.kind !== CRD) return undefined;
  const conditions = (applied as Partial<V1CustomResourceDefinition>).status?.conditions ?? [];
  if (conditions.some(({ type, status }) => type === 'Established' && status === 'True')) return undefined;
  return [
    'it to be established',
    ...conditions.filter(({ status }) => status === 'False').map(({ message }) => message),
  ].join(': ');
}
