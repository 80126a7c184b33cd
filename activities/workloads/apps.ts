// Tries out and deploys the objects of one app. A deploy never undoes an autoscaler.
import type { V1Deployment, V2HorizontalPodAutoscaler } from '@kubernetes/client-node';
import { autoscalingOf } from '../../shared/app/containers';
import { fittedTo, replacementOf } from '../../shared/app/live';
import { AUTOSCALER, objectsOf } from '../../shared/app/objects';
import type { App } from '../../shared/app/spec';
import { GarboardError } from '../../shared/errors';
import type { Stored } from '../../shared/kubernetes/objects';
import { compare, type Finding } from '../../shared/workloads/finding';
import { type Manifest, type ObjectRef, refOf } from '../../shared/workloads/objects';
import { apiPath, FIELD_MANAGER } from '../kubernetes/client';
import { hasStatus, ignoring } from '../kubernetes/errors';
import { blaming, type Live, type Objects } from './objects';

/** Holds `replicas` until the autoscaler first sets it. A field with no manager would fall back to 1. */
const HANDOVER_MANAGER = 'garboard-handover';

export interface AppWork {
  spec: App;
  leaving: ObjectRef[];
}

interface Intent {
  wanted: Manifest;
  /** For an autoscaled Deployment: the count to state one last time, before letting go of it. */
  handover?: number;
}

export async function foreseeAppObject(objects: Objects, work: AppWork, rendered: Manifest): Promise<Finding> {
  const live = await objects.find(rendered);
  const { wanted, handover } = await intentOf(objects, work, rendered, live);
  const dryRun = true;
  if (!live) return objects.apply(wanted, { dryRun }).then(() => ({ state: 'missing' }));

  const isOurs = objects.isOurs(live);
  const counted = handover ? withReplicas(wanted, handover) : wanted;
  const next = await (isOurs ? objects.apply(counted, { dryRun }) : replace(objects, live, counted, { dryRun }));
  // The autoscaler may have acted between the two answers.
  const isScaled = wanted.kind === 'Deployment' && replicasOf(wanted) === undefined && !handover;
  const finding = compare(live, isScaled ? withReplicas(next, replicasOf(live)) : next, { sealed: false });
  return isOurs ? finding : { ...finding, state: 'foreign' };
}

export async function deployApp(objects: Objects, work: AppWork): Promise<void> {
  const { name, namespace } = work.spec;
  // First, or it would scale the Deployment away from the count that follows.
  const autoscaler = work.leaving.find(
    (it) => it.kind === AUTOSCALER && it.name === name && it.namespace === namespace,
  );
  if (autoscaler) await objects.remove(autoscaler);
  for (const object of objectsOf(work.spec)) await deployObject(objects, work, object).catch(blaming(refOf(object)));
}

async function deployObject(objects: Objects, work: AppWork, rendered: Manifest): Promise<void> {
  const live = await objects.find(rendered);
  const { wanted, handover } = await intentOf(objects, work, rendered, live);
  const counted = handover ? withReplicas(wanted, handover) : wanted;
  if (live && !objects.isOurs(live)) {
    await replace(objects, live, counted, { dryRun: false });
    await objects.takeFields(counted);
  }
  if (handover) {
    const { apiVersion, kind, metadata } = await objects.apply(counted);
    const count = { apiVersion, kind, metadata: { name: metadata.name }, spec: { replicas: handover } };
    // A conflict means that the autoscaler has the field already.
    await objects.client
      .apply(await objects.pathOf(refOf(wanted)), count, { fieldManager: HANDOVER_MANAGER })
      .catch(ignoring(409));
  }
  await objects.apply(wanted);
}

/** A conflict means that a controller wrote in between, so the activity starts over. */
function replace(objects: Objects, live: Live, wanted: Manifest, options: { dryRun: boolean }): Promise<Live> {
  return objects.replace(replacementOf(live, wanted), options).catch((error: unknown) => {
    throw hasStatus(error, 409) ? new GarboardError({ ...error.failure, code: 'conflict', transient: true }) : error;
  });
}

async function intentOf(objects: Objects, work: AppWork, rendered: Manifest, live?: Live): Promise<Intent> {
  const wanted = live ? fittedTo(live, rendered, work.spec) : rendered;
  if (wanted.kind !== 'Deployment') return { wanted };
  const autoscaling = autoscalingOf(work.spec);
  if (!live) return { wanted, handover: autoscaling?.min };
  const isScaled =
    autoscaling ?? (replicasOf(live) !== replicasOf(wanted) && (await hasOtherAutoscaler(objects, work)));
  if (!isScaled) return { wanted };
  // An autoscaler leaves a Deployment with no pods alone.
  const count = replicasOf(live) || autoscaling?.min;
  return { wanted: withReplicas(wanted, undefined), handover: statesReplicas(live) ? count : undefined };
}

/** One from `manifests`, or another program's. */
async function hasOtherAutoscaler(
  { client }: Objects,
  { spec: { name, namespace }, leaving }: AppWork,
): Promise<boolean> {
  const path = apiPath`/apis/autoscaling/v2/namespaces/${namespace}/horizontalpodautoscalers`;
  const { items = [] } = (await client.list<Stored<V2HorizontalPodAutoscaler>>({ path }).catch(ignoring(403))) ?? {};
  return items.some(
    ({ metadata, spec }) =>
      spec?.scaleTargetRef.kind === 'Deployment' &&
      spec.scaleTargetRef.name === name &&
      !leaving.some((it) => it.kind === AUTOSCALER && it.name === metadata.name),
  );
}

function statesReplicas({ metadata: { managedFields = [] } }: Live): boolean {
  const ours = managedFields.find(({ manager, operation }) => manager === FIELD_MANAGER && operation === 'Apply');
  return 'f:replicas' in ((ours?.fieldsV1 as Record<string, object> | undefined)?.['f:spec'] ?? {});
}

function replicasOf(deployment: Manifest): number | undefined {
  return (deployment as V1Deployment).spec?.replicas;
}

function withReplicas(deployment: Manifest, replicas: number | undefined): Manifest {
  return { ...deployment, spec: { ...(deployment.spec as object), replicas } };
}
