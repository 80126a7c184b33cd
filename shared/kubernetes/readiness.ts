// What a node is still waited for. Each text completes "waiting for …".
import { conditionOf, type LeaseObject, type NodeObject } from './live-node';

export interface NodeGoal {
  name: string;
  ready: boolean;
  voter?: boolean;
  /**
   * A `LiveNode.heartbeat` read once the old kubelet had stopped. A restarted node stays Ready for a while whether or
   * not it comes back, so only a later heartbeat shows that it did.
   */
  heartbeatAfter?: string;
}

export const ETCD_REMOVE = 'etcd.k3s.cattle.io/remove';
const ETCD_MEMBER = 'etcd.k3s.cattle.io/node-name';
const ETCD_REMOVED_MEMBER = 'etcd.k3s.cattle.io/removed-node-name';

export function unmetGoal(goal: NodeGoal, node?: NodeObject, lease?: LeaseObject): string | undefined {
  if (!node) return 'the node to register';
  if (goal.heartbeatAfter && !(Date.parse(lease?.spec?.renewTime ?? '') > Date.parse(goal.heartbeatAfter))) {
    return 'the node to report after its restart';
  }
  return (
    (goal.voter ? unmetCondition(node, 'EtcdIsVoter', 'the node to become a voting etcd member') : undefined) ??
    (goal.ready ? unmetCondition(node, 'Ready', 'the node to be Ready') : undefined)
  );
}

/** A server that was removed once and has joined again still bears the name of its former member. */
export function hasLeftEtcd(node: NodeObject): boolean {
  const { [ETCD_REMOVED_MEMBER]: removed, [ETCD_MEMBER]: current = removed } = node.metadata.annotations ?? {};
  return removed !== undefined && removed === current;
}

function unmetCondition(node: NodeObject, type: string, phrase: string): string | undefined {
  const condition = conditionOf(node, type);
  if (condition?.status === 'True') return undefined;
  const why = condition?.message ?? condition?.reason;
  return why ? `${phrase} (${why.slice(0, 200)})` : phrase;
}
