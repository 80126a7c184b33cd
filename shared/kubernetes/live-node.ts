// From the API's Node object to the little that a workflow carries of it.
import type { V1Lease, V1Node, V1NodeCondition } from '@kubernetes/client-node';
import { NO_KEYS } from './fields';
import type { FieldKeys, LiveNode, NodeFields, Taint } from './node';
import type { Stored, Wire } from './objects';

export type NodeObject = Stored<V1Node>;
export type LeaseObject = Stored<V1Lease>;

export const CORDON_MARK = 'garboard.io/cordoned';

// These repeat k3s's flags and environment, where a URL may hold a password.
const PRIVATE_ANNOTATIONS = ['k3s.io/node-args', 'k3s.io/node-env'];

export function fieldsOf({ metadata, spec }: NodeObject): NodeFields {
  return {
    annotations: metadata.annotations ?? {},
    labels: metadata.labels ?? {},
    taints: (spec?.taints ?? []) as Taint[],
  };
}

export function conditionOf(node: NodeObject, type: string): Wire<V1NodeCondition> | undefined {
  return node.status?.conditions?.find((condition) => condition.type === type);
}

export function hasCordonMark(node: NodeObject): boolean {
  return node.metadata.annotations?.[CORDON_MARK] !== undefined;
}

export function toLiveNode(node: NodeObject, lease?: LeaseObject, keys: FieldKeys = NO_KEYS): LiveNode {
  const { annotations, labels, taints } = fieldsOf(node);
  const addresses = (node.status?.addresses ?? []).filter(({ type }) => type.endsWith('IP'));
  return {
    name: node.metadata.name,
    uid: node.metadata.uid,
    addresses: [...new Set(addresses.map(({ address }) => address))],
    kubeletVersion: node.status?.nodeInfo?.kubeletVersion ?? '',
    cordoned: node.spec?.unschedulable === true,
    cordonedByGarboard: hasCordonMark(node),
    heartbeat: lease?.spec?.renewTime,
    annotations: only(annotations, (key) => keys.annotations.includes(key) && !PRIVATE_ANNOTATIONS.includes(key)),
    labels: only(labels, (key) => keys.labels.includes(key) || key.startsWith('node-role.kubernetes.io/')),
    taints: taints.map(({ key, value, effect }) => ({ key, value, effect })),
    conditions: Object.fromEntries(
      (node.status?.conditions ?? [])
        .filter(({ type }) => type === 'Ready' || type === 'EtcdIsVoter')
        .map(({ type, status, reason, message }) => [
          type,
          status === 'True' ? { status } : { status, reason, message: message?.slice(0, 200) },
        ]),
    ),
  };
}

function only(values: Record<string, string>, keep: (key: string) => boolean): Record<string, string> {
  return Object.fromEntries(Object.entries(values).filter(([key]) => keep(key)));
}
