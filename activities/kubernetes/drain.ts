// Emptying one node by eviction, or all of them before a cluster is destroyed.
import {
  describeLeavers,
  graceWithin,
  isEnding,
  isSilent,
  leaverPicker,
  type PodObject,
} from '../../shared/kubernetes/drain';
import type { NodeObject } from '../../shared/kubernetes/live-node';
import { objectsByName } from '../../shared/kubernetes/objects';
import { progressOf, type Progress } from '../../shared/progress';
import { apiPath, type KubernetesClient } from './client';
import { ApiError } from './errors';
import { cordon, editNode, NODES, writeEach } from './node-edits';
import { watchUntil, type Wait } from './wait';

const PODS = '/api/v1/pods';
/** Changes to other pods do not bring a refused one's next turn forward. */
const ASK_AGAIN_MS = 400;

export function drain(wait: Wait, node: string, dead: boolean): Promise<Progress> {
  const pickLeavers = leaverPicker();
  const requests = new EndRequests();
  const onNode = { path: PODS, fieldSelector: `spec.nodeName=${node}` };

  return watchUntil<[PodObject]>(wait, [onNode], async ([pods], client) => {
    const leavers = pickLeavers(pods);
    await requests.send(
      leavers.filter((pod) => !isEnding(pod)),
      (pod) => evict(client, pod),
    );
    const awaited = dead ? leavers.filter((pod) => !isEnding(pod) && !requests.granted.has(pod.metadata.uid)) : leavers;
    return progressOf([[node, describeLeavers(awaited, requests.refusals)]]);
  });
}

export function endAllPods(wait: Wait, graceSeconds: number): Promise<Progress> {
  const pickLeavers = leaverPicker();
  const requests = new EndRequests();

  return watchUntil<[NodeObject, PodObject]>(wait, [{ path: NODES }, { path: PODS }], async ([nodes, pods], client) => {
    // Otherwise each pod's replacement would start on another node.
    await writeEach(nodes, (node) => editNode(client, node, cordon));
    const leavers = pickLeavers(pods);
    await requests.send(
      leavers.filter((pod) => graceWithin(pod, graceSeconds) !== undefined),
      (pod) =>
        client.delete(podPath(pod), {
          gracePeriodSeconds: graceWithin(pod, graceSeconds),
          preconditions: { uid: pod.metadata.uid },
        }),
    );

    const nodesByName = objectsByName(nodes);
    const awaited = new Map<string, PodObject[]>();
    for (const pod of leavers) {
      const node = pod.spec?.nodeName ?? '';
      if (!isSilent(nodesByName.get(node))) awaited.set(node, [...(awaited.get(node) ?? []), pod]);
    }
    return progressOf([...awaited].map(([node, left]) => [node, describeLeavers(left, requests.refusals)]));
  });
}

/** Asks pods to end, and keeps what the API said of those that it would not let go. */
class EndRequests {
  readonly refusals = new Map<string, string>();
  readonly granted = new Set<string>();
  private readonly askedAt = new Map<string, number>();

  async send(pods: PodObject[], ask: (pod: PodObject) => Promise<unknown>): Promise<void> {
    const due = pods.filter(
      (pod) => performance.now() - (this.askedAt.get(pod.metadata.uid) ?? -Infinity) > ASK_AGAIN_MS,
    );
    await writeEach(due, async (pod) => {
      const { uid } = pod.metadata;
      try {
        await ask(pod);
        this.granted.add(uid);
        this.refusals.delete(uid);
      } catch (error) {
        // A budget answers 429, two budgets 500, and a webhook what it likes. One held pod must not keep the others.
        if (!(error instanceof ApiError) || error.status === 401) throw error;
        if (![404, 409].includes(error.status)) this.refusals.set(uid, error.causes.join('; ') || error.failure.cause);
      }
      this.askedAt.set(uid, performance.now());
    });
  }
}

function evict(client: KubernetesClient, pod: PodObject): Promise<unknown> {
  const { name, namespace, uid } = pod.metadata;
  return client.create(`${podPath(pod)}/eviction`, {
    apiVersion: 'policy/v1',
    kind: 'Eviction',
    metadata: { name, namespace },
    // A StatefulSet's new pod has the same name, on another node.
    deleteOptions: { preconditions: { uid } },
  });
}

function podPath({ metadata: { namespace = '', name } }: PodObject): string {
  return apiPath`/api/v1/namespaces/${namespace}/pods/${name}`;
}
