// When a rollout is over, and what holds it up.
//
// It is over, as for kubectl, once the controller has seen the new spec, every pod is of the new template, no old pod
// is left and all are available. `ProgressDeadlineExceeded` is not heeded: it outlasts its cause, such as a Secret
// that has since been made, so each deploy has a deadline of its own.
import type { CoreV1Event, V1Deployment, V1Pod, V1ReplicaSet } from '@kubernetes/client-node';
import type { Stored } from '../kubernetes/objects';
import { REVISION } from '../workloads/finding';

export type Deployment = Stored<V1Deployment>;
type Pod = Stored<V1Pod>;

export interface Rollout {
  ready: number;
  replicas: number;
  revision?: number;
  /** Completes "waiting for …". Unset once it is over. */
  waitingFor?: string;
}

/** What its namespace holds that can explain a rollout. */
export interface Surroundings {
  replicaSets: Stored<V1ReplicaSet>[];
  pods: Pod[];
  warnings: Stored<CoreV1Event>[];
}

const MAX_CAUSE_LENGTH = 400;
const STARTING = ['ContainerCreating', 'PodInitializing'];

export function rolloutOf(deployment?: Deployment, surroundings?: Surroundings): Rollout {
  if (!deployment) return { ready: 0, replicas: 0, waitingFor: 'its Deployment, which is gone' };
  const revision = Number(deployment.metadata.annotations?.[REVISION]) || undefined;
  const counts = { ready: deployment.status?.readyReplicas ?? 0, replicas: deployment.spec?.replicas ?? 1, revision };
  const lacking = whatIsLacking(deployment, surroundings);
  const cause = lacking && surroundings && causeOf(deployment, surroundings);
  return { ...counts, waitingFor: cause ? `${lacking}: ${cause.slice(0, MAX_CAUSE_LENGTH)}` : lacking };
}

function whatIsLacking(deployment: Deployment, surroundings?: Surroundings): string | undefined {
  const { metadata, spec, status = {} } = deployment;
  const { observedGeneration = 0, replicas: all = 0, updatedReplicas: updated = 0, availableReplicas = 0 } = status;
  const wanted = spec?.replicas ?? 1;
  if (observedGeneration < (metadata.generation ?? 0)) return 'the Deployment controller to see the change';
  if (updated >= wanted && all === updated && availableReplicas >= updated) return undefined;
  if (spec?.paused) return 'its Deployment, which is paused';
  const fresh = (surroundings && currentSet(deployment, surroundings)?.status?.availableReplicas) ?? 0;
  const old = all > updated ? `, ${Math.max(0, availableReplicas - fresh)} old still serving` : '';
  return `${wanted} new ${wanted === 1 ? 'pod' : 'pods'} (${fresh} ready${old})`;
}

function isOwnedBy({ metadata }: Stored, owner?: Stored): boolean {
  return metadata.ownerReferences?.some(({ uid }) => uid === owner?.metadata.uid) ?? false;
}

function currentSet(deployment: Deployment, { replicaSets }: Surroundings): Stored<V1ReplicaSet> | undefined {
  const revision = deployment.metadata.annotations?.[REVISION];
  return replicaSets.find((set) => isOwnedBy(set, deployment) && set.metadata.annotations?.[REVISION] === revision);
}

function causeOf(deployment: Deployment, surroundings: Surroundings): string | undefined {
  const set = currentSet(deployment, surroundings);
  const refusal = set?.status?.conditions?.find(({ type, status }) => type === 'ReplicaFailure' && status === 'True');
  if (refusal) return `a pod cannot be created (${refusal.message})`;
  for (const pod of surroundings.pods.filter((it) => isOwnedBy(it, set) && !it.metadata.deletionTimestamp)) {
    const trouble = troubleOf(pod, surroundings);
    if (trouble) return `pod ${pod.metadata.name} ${trouble}`;
  }
  return undefined;
}

function troubleOf({ metadata, status = {} }: Pod, { warnings }: Surroundings): string | undefined {
  const condition = (type: string): { status: string; message?: string } | undefined =>
    status.conditions?.find((it) => it.type === type);
  if (condition('PodScheduled')?.status === 'False')
    return `cannot be scheduled (${condition('PodScheduled')?.message})`;
  if (status.phase === 'Failed') return `has failed (${status.message ?? status.reason})`;

  for (const { name, image, ready, state, lastState } of [
    ...(status.initContainerStatuses ?? []),
    ...(status.containerStatuses ?? []),
  ]) {
    const { reason, message } = state?.waiting ?? {};
    const ended = state?.terminated ?? lastState?.terminated;
    if (reason?.includes('Image')) return `cannot pull the image ${image} (${message ?? reason})`;
    if (reason && reason !== 'CrashLoopBackOff' && !STARTING.includes(reason))
      return `cannot start ${name} (${message ?? reason})`;
    if (ended && !ready)
      return `is in a crash loop: ${name} exited with code ${ended.exitCode} (${ended.message ?? ended.reason})`;
  }
  if (condition('Ready')?.status === 'True') return undefined;
  // A volume that cannot be mounted and a failing probe show only in events.
  const latest = warnings
    .filter(({ involvedObject, reason }) => involvedObject.uid === metadata.uid && reason !== 'FailedScheduling')
    .sort((a, b) => (a.lastTimestamp ?? '').localeCompare(b.lastTimestamp ?? ''))
    .at(-1);
  return latest && `is not ready (${latest.message?.trim()})`;
}
