// Which pods must leave a node, and how to say what holds them.
import type { V1Pod, V1Toleration } from '@kubernetes/client-node';
import { conditionOf, type NodeObject } from './live-node';
import type { Stored } from './objects';

export type PodObject = Stored<V1Pod>;

const NAMED_PODS = 3;

/** A DaemonSet's pod would come straight back, a mirror pod is only a picture, and a finished pod runs nothing. */
export function mustLeave(pod: PodObject): boolean {
  return (
    Boolean(pod.spec?.nodeName) &&
    controllerOf(pod)?.kind !== 'DaemonSet' &&
    pod.metadata.annotations?.['kubernetes.io/config.mirror'] === undefined &&
    !isFinished(pod)
  );
}

export function isEnding(pod: PodObject): boolean {
  return pod.metadata.deletionTimestamp !== undefined;
}

/** No kubelet is there to confirm that a pod has ended. */
export function isSilent(node: NodeObject | undefined): boolean {
  return !node || conditionOf(node, 'Ready')?.status === 'Unknown';
}

/**
 * Picks the pods that must leave, from one look after another. It leaves out a replacement that tolerates the cordon
 * and lands on a node being emptied: evicting that would only bring the next, without end.
 */
export function leaverPicker(): (pods: PodObject[]) => PodObject[] {
  const firstEnded = new Map<string, number>();
  const cameBack = (pod: PodObject): boolean =>
    !isEnding(pod) &&
    (pod.spec?.tolerations ?? []).some(toleratesCordon) &&
    Date.parse(pod.metadata.creationTimestamp ?? '') >= (firstEnded.get(controllerOf(pod)?.uid ?? '') ?? Infinity);

  return (pods) => {
    for (const pod of pods.filter(isEnding)) {
      const controller = controllerOf(pod)?.uid;
      if (controller && !firstEnded.has(controller)) firstEnded.set(controller, askedToEndAt(pod));
    }
    return pods.filter((pod) => mustLeave(pod) && !cameBack(pod));
  };
}

/** Completes "waiting for …". `refusals` holds, by pod UID, why the API would not let a pod go. */
export function describeLeavers(pods: PodObject[], refusals: ReadonlyMap<string, string>): string | undefined {
  if (pods.length === 0) return undefined;
  const refusalOf = (pod: PodObject): string | undefined =>
    isEnding(pod) ? undefined : refusals.get(pod.metadata.uid);
  const named = [...pods.filter(refusalOf), ...pods.filter((pod) => !refusalOf(pod))].slice(0, NAMED_PODS);
  const phrases = named.map((pod) => {
    const name = `pod ${pod.metadata.namespace}/${pod.metadata.name}`;
    const why = refusalOf(pod);
    if (why) return `${name} to be let go (${why})`;
    const finalizers = pod.metadata.finalizers ?? [];
    return finalizers.length > 0 ? `${name} to end (finalizers: ${finalizers.join(', ')})` : `${name} to end`;
  });
  const more = pods.length - named.length;
  return [...phrases, ...(more > 0 ? [`and ${more} more`] : [])].join(', ');
}

/** The grace period to delete a pod with, so that it ends within `limit` seconds. Unset if it already will. */
export function graceWithin(pod: PodObject, limit: number): number | undefined {
  if (!isEnding(pod)) return Math.min(pod.spec?.terminationGracePeriodSeconds ?? limit, limit);
  return (pod.metadata.deletionGracePeriodSeconds ?? 0) > limit ? limit : undefined;
}

/** An evicted pod turns Succeeded or Failed before its volumes are unmounted. The kubelet then ends its grace period. */
function isFinished({ metadata, status }: PodObject): boolean {
  return ['Succeeded', 'Failed'].includes(status?.phase ?? '') && !metadata.deletionGracePeriodSeconds;
}

function controllerOf(pod: PodObject): { kind: string; uid: string } | undefined {
  return pod.metadata.ownerReferences?.find((owner) => owner.controller);
}

/** `deletionTimestamp` is the end of the grace period. */
function askedToEndAt({ metadata }: PodObject): number {
  return Date.parse(metadata.deletionTimestamp ?? '') - (metadata.deletionGracePeriodSeconds ?? 0) * 1000;
}

function toleratesCordon({ key, effect }: V1Toleration): boolean {
  return (!key || key === 'node.kubernetes.io/unschedulable') && (!effect || effect === 'NoSchedule');
}
