// Asks the API server what each object would become, and changes nothing.
import pLimit from 'p-limit';
import { objectsOf } from '../../shared/app/objects';
import { type Failure, GarboardError, refuseAll } from '../../shared/errors';
import type { Stored } from '../../shared/kubernetes/objects';
import type { Finding, Survey } from '../../shared/workloads/finding';
import { CRD, describeObject, groupOf, isCore, type Manifest, refOf } from '../../shared/workloads/objects';
import { apiPath } from '../kubernetes/client';
import { ApiError, hasStatus, ignoring } from '../kubernetes/errors';
import { type AppWork, foreseeAppObject } from './apps';
import { type Objects, UnknownKind } from './objects';
import { foreseePrerequisite } from './prerequisites';

export const REQUESTS_AT_ONCE = 16;

export interface Inspection {
  prerequisites: Manifest[];
  apps: AppWork[];
  leavingNamespaces: string[];
  /** The cluster is new, so what it ships with may still be arriving. */
  settling: boolean;
}

/** Throws all that the server refuses as one error. */
export async function survey(objects: Objects, inspection: Inspection, subject: string): Promise<Survey> {
  const { prerequisites, apps, leavingNamespaces } = inspection;
  const limit = pLimit(REQUESTS_AT_ONCE);
  const refusals: Failure[] = [];
  const foresee = (wanted: Manifest, look: () => Promise<Finding>): Promise<Finding> =>
    limit(() => look().catch((error: unknown) => excuse(objects, inspection, wanted, error))).catch(
      (error: unknown) => {
        if (!(error instanceof GarboardError) || error.transient || !isAboutObject(error)) throw error;
        refusals.push({
          ...error.failure,
          ...(error instanceof ApiError && { subject: describeObject(refOf(wanted)) }),
        });
        return { state: 'unknown' };
      },
    );
  const foreseeGiven = (wanted: Manifest, redefined: string[]): Promise<Finding> =>
    foresee(wanted, () => foreseePrerequisite(objects, wanted, (error) => mayPassLater(wanted, error, redefined)));

  const definitions = prerequisites.filter(({ kind }) => kind === CRD);
  const ofDefinitions = new Map(
    await Promise.all(definitions.map(async (it) => [it, await foreseeGiven(it, [])] as const)),
  );
  const redefined = [...ofDefinitions].flatMap(([it, { state }]) =>
    state === 'same' ? [] : it.metadata.name.replace(/^[^.]*\./, ''),
  );
  const [ofPrerequisites, ofApps, volumes] = await Promise.all([
    Promise.all(prerequisites.map(async (it) => ofDefinitions.get(it) ?? foreseeGiven(it, redefined))),
    Promise.all(
      apps.map((app) =>
        Promise.all(objectsOf(app.spec).map((it) => foresee(it, () => foreseeAppObject(objects, app, it)))),
      ),
    ),
    Promise.all(leavingNamespaces.map(async (name) => [name, await claimsIn(objects, name)] as const)),
  ]);

  const distinct = [...new Map(refusals.map((it) => [`${it.subject} ${it.cause}`, it])).entries()]
    .sort()
    .map(([, it]) => it);
  refuseAll(distinct, {
    code: 'objects-refused',
    subject,
    cause: 'its objects cannot be applied, so none was changed',
  });
  const warnings = [...objects.client.warnings].sort();
  return { prerequisites: ofPrerequisites, apps: ofApps, volumes: Object.fromEntries(volumes), warnings };
}

function isAboutObject(error: GarboardError): boolean {
  if (error instanceof ApiError) return error.status !== 401;
  return ['not-ours', 'unknown-kind', 'no-namespace'].includes(error.failure.code);
}

/** A dry run is judged by the cluster as it is, without the objects that will be applied before this one. */
function mayPassLater(wanted: Manifest, error: unknown, redefinedGroups: string[]): boolean {
  if (!(error instanceof ApiError) || error.status === 404) return false;
  const lacksItsAccount = isCore(wanted, 'Pod') && error.status === 403;
  const webhookIsDown = error.transient && error.status === 500;
  return lacksItsAccount || webhookIsDown || redefinedGroups.includes(groupOf(wanted));
}

/** An object whose namespace or kind the same document brings is simply missing. */
async function excuse(objects: Objects, inspection: Inspection, wanted: Manifest, error: unknown): Promise<Finding> {
  const { prerequisites, apps, settling } = inspection;
  if (error instanceof UnknownKind) {
    const bringsKinds = prerequisites.some(({ kind }) => kind === CRD || kind === 'HelmChart');
    const isBuiltIn = !groupOf(wanted).includes('.');
    if (isBuiltIn || !(bringsKinds || settling)) throw error;
    return { state: 'missing' };
  }
  if (!hasStatus(error, 404)) throw error;
  const { namespace = 'default' } = wanted.metadata;
  const isComing =
    prerequisites.some((it) => isCore(it, 'Namespace') && it.metadata.name === namespace) ||
    apps.some(({ spec }) => spec.create_namespace && spec.namespace === namespace);
  if (!isComing) {
    const remedy = 'Set `create_namespace: true` on an app in it, or add it to manifests.';
    throw new GarboardError({
      code: 'no-namespace',
      subject: `Namespace ${namespace}`,
      cause: 'it does not exist',
      remedy,
    });
  }
  await objects.tryElsewhere(wanted).catch((refusal: unknown) => {
    if (
      !mayPassLater(
        wanted,
        refusal,
        groupOf(wanted).includes('.') && prerequisites.some(({ kind }) => kind === CRD) ? [groupOf(wanted)] : [],
      )
    )
      throw refusal;
  });
  return { state: 'missing' };
}

async function claimsIn({ client }: Objects, namespace: string): Promise<string[]> {
  const path = apiPath`/api/v1/namespaces/${namespace}/persistentvolumeclaims`;
  const claims = await client.list<Stored>({ path }).catch(ignoring(403));
  return claims?.items.map(({ metadata }) => metadata.name) ?? ['(they could not be listed)'];
}
