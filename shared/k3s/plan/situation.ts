// The three things that a plan is made from: what is wanted, what is recorded, and what was observed.
import type { Failure, Outcome } from '../../errors';
import type { LiveNode } from '../../kubernetes/node';
import { addressOf, pinner } from '../../ssh/pins';
import type { SshTarget } from '../../ssh/target';
import type { K3sCluster, K3sCredentials, K3sNode } from '../cluster';
import type { HostFacts } from '../host';
import { recordedNodes, type K3sState, type NamedRecord } from '../state';

export interface Wish {
  name: string;
  clusterId: string;
  cluster: K3sCluster;
  state: Partial<K3sState>;
  adopt: boolean;
  /** Nodes to rebuild. */
  replace: string[];
  /** Nodes whose machine does not exist yet, and is made on the way. */
  unborn: string[];
  /** Recorded nodes whose machine is deleted once they have left, so that nothing needs uninstalling. */
  disposable: string[];
}

export type Sighting = Outcome<{ facts: HostFacts; problems: Failure[] }>;

export interface Situation extends Wish {
  /** By address. */
  hosts: Map<string, Sighting>;
  /** Unset where there is no cluster to ask yet. */
  live?: Outcome<LiveNode[]>;
  /** On record, read from an adopted server, or new. A plan for a new cluster has none. */
  credentials?: K3sCredentials;
}

export interface Target {
  name: string;
  ssh: SshTarget;
  /** The node that the document wants there, if any. */
  node?: K3sNode;
}

export function everyRecord(state: Partial<K3sState>): NamedRecord[] {
  return [...Object.values(state.abandoned ?? {}), ...recordedNodes(state)];
}

/** The recorded nodes, each with the document's credentials where the document still names its host. */
export function withCurrentLogins(records: NamedRecord[], nodes: K3sNode[]): NamedRecord[] {
  const pin = pinner(records.map(({ ssh }) => ssh));
  const current = new Map(nodes.map(({ ssh }) => [addressOf(ssh), ssh]));
  return records.map((record) => ({ ...record, ssh: pin(current.get(addressOf(record.ssh)) ?? record.ssh) }));
}

/** Every host that is wanted or on record, once, with its pinned keys. */
export function targetsOf({ cluster, state, unborn, disposable }: Wish): Target[] {
  const records = everyRecord(state);
  const pin = pinner(records.map(({ ssh }) => ssh));
  const wanted = cluster.nodes.map((node) => ({ name: node.name, ssh: pin(node.ssh), node }));
  const targets: Target[] = [...records.map(({ name, ssh }) => ({ name, ssh })), ...wanted];
  const isPinned = (name: string): boolean => state.nodes?.[name]?.ssh.hostKey !== undefined;
  const byAddress = new Map(targets.map((target) => [addressOf(target.ssh), target]));
  // A machine that is to be made anew is still there to be drained.
  return [...byAddress.values()].filter(
    ({ name }) => !unborn.includes(name) || (disposable.includes(name) && isPinned(name)),
  );
}

export function factsAt({ hosts }: Pick<Situation, 'hosts'>, ssh: SshTarget): HostFacts | undefined {
  const sighting = hosts.get(addressOf(ssh));
  return sighting?.ok ? sighting.value.facts : undefined;
}

/** The first wanted server that already holds a cluster's data, and is Garboard's or may be adopted. */
export function serverWithData(
  situation: Pick<Situation, 'cluster' | 'hosts' | 'adopt' | 'clusterId'>,
): { node: K3sNode; facts: HostFacts } | undefined {
  const candidates = situation.cluster.nodes.flatMap((node) => {
    const facts = node.role === 'server' ? factsAt(situation, node.ssh) : undefined;
    const mayUse = situation.adopt || facts?.claim?.clusterId === situation.clusterId;
    return facts?.k3s?.datastore && mayUse ? [{ node, facts }] : [];
  });
  return candidates.find(({ facts }) => facts.k3s?.service === 'active') ?? candidates[0];
}
