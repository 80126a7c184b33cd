// Sorts hosts into those that stay, come and go. A node is its machine, and out of reach never means absent.
import { GarboardError, refuseAll, type Failure } from '../../errors';
import { sameJson } from '../../json';
import type { LiveNode } from '../../kubernetes/node';
import { byName } from '../../lists';
import { addressOf, withKeys } from '../../ssh/pins';
import type { SshTarget } from '../../ssh/target';
import type { K3sNode, Role } from '../cluster';
import type { HostData, HostFacts, Installation } from '../host';
import { NO_VIP_INTERFACE } from '../preflight';
import { recordedNodes, type NamedRecord } from '../state';
import * as refusals from './refusals';
import { factsAt, targetsOf, type Situation } from './situation';

interface Placed {
  node: K3sNode;
  /** With its host keys. */
  ssh: SshTarget;
}

export interface Member extends Placed {
  facts: HostFacts;
  k3s: Installation;
  /** Its host does not carry this cluster's claim yet. */
  adopted: boolean;
}

export interface Newcomer extends Placed {
  /** Unset where the host can be inspected only after approval: it is yet to be made, or its key has changed. */
  facts?: HostFacts;
  /** The pinned key that its host no longer has. */
  formerKey?: string;
}

export interface Departure {
  name: string;
  role: Role;
  /** Unset for a Node object that Garboard did not make. */
  record?: NamedRecord;
  /** `ours`: k3s is there to uninstall. `gone`: nothing of this cluster's is there. */
  host: 'ours' | 'gone' | 'unreachable';
  /** Its k3s runs, so its pods can end gracefully. */
  alive: boolean;
  /** It has etcd data and is not stopped, so etcd may be counting on it. */
  mayVote?: boolean;
  data?: HostData;
  /** Its machine is deleted, and its data with it. */
  disposed?: boolean;
  /** Why a newcomer takes its name. Unset if none does. */
  replacedBecause?: string;
}

export interface Assessment {
  members: Member[];
  newcomers: Newcomer[];
  departures: Departure[];
  unreachable: (Placed & { failure: Failure })[];
  /** Abandoned hosts that answer again. */
  returned: Departure[];
}

type Verdict =
  | ({ is: 'member' } & Member)
  | ({ is: 'newcomer'; replacedBecause?: string } & Newcomer)
  | ({ is: 'unreachable'; failure: Failure } & Placed)
  | { is: 'refused'; failures: Failure[] };

/** What is known under one wanted node's name. */
interface Case extends Placed {
  record?: NamedRecord;
  live?: LiveNode;
}

export function assess(situation: Situation): Assessment {
  const { cluster, state, name } = situation;
  const records = byName(recordedNodes(state));
  const live = byName(situation.live?.ok ? situation.live.value : []);
  const pinned = byName(targetsOf(situation).filter(({ node }) => node));
  const verdicts = cluster.nodes.map((node) => {
    const ssh = pinned.get(node.name)?.ssh ?? node.ssh;
    return judge(situation, { node, ssh, record: records.get(node.name), live: live.get(node.name) });
  });
  refuseAll(
    [
      ...unknownReplacements(situation),
      ...verdicts.flatMap((verdict) => (verdict.is === 'refused' ? verdict.failures : [])),
      ...sharedMachines(situation),
    ],
    {
      code: 'preflight',
      subject: name,
      cause: 'its hosts are not ready for this document',
      remedy: 'None was changed.',
    },
  );

  const newcomers = verdicts.filter((verdict) => verdict.is === 'newcomer');
  const wanted = byName(cluster.nodes);
  const reused = new Set(newcomers.map(({ ssh }) => addressOf(ssh)));
  const leaving = [...records.values()].filter((record) => !wanted.has(record.name));
  const replaced = newcomers.flatMap(({ node, replacedBecause }): Departure[] => {
    if (!replacedBecause) return [];
    const record = records.get(node.name);
    const stale = { name: node.name, role: node.role, host: 'gone', alive: false } as const;
    return [{ ...(record ? departureOf(situation, record, reused) : stale), replacedBecause }];
  });
  return {
    members: verdicts.filter((verdict) => verdict.is === 'member'),
    newcomers,
    departures: [...replaced, ...leaving.map((record) => departureOf(situation, record, reused))],
    unreachable: verdicts.filter((verdict) => verdict.is === 'unreachable'),
    returned: Object.values(state.abandoned ?? {})
      .map((record) => departureOf(situation, record, reused))
      .filter(({ host }) => host !== 'unreachable'),
  };
}

function judge(situation: Situation, it: Case): Verdict {
  const { node, record } = it;
  if (situation.unborn.includes(node.name)) {
    const existed = it.live ?? (record?.phase === 'joining' ? undefined : record);
    return { is: 'newcomer', node, ssh: node.ssh, replacedBecause: existed && 'its machine is made anew' };
  }
  const sighting = situation.hosts.get(addressOf(it.ssh));
  if (!sighting) throw new GarboardError({ code: 'unexpected', subject: node.name, cause: 'it was not inspected' });
  if (!sighting.ok) return judgeUnseen(situation, it, { ...sighting.failure, subject: node.name });

  const { facts, problems } = sighting.value;
  const seen = { ...it, ssh: withKeys(it.ssh, facts) };
  const { claim } = facts;
  // Of a host's problems, this one can also come to a server that is already a member.
  if (problems.some(({ code }) => code === NO_VIP_INTERFACE)) return refused(...problems);
  if (claim?.clusterId !== situation.clusterId && (claim || facts.k3s)) return judgeForeign(situation, seen, facts);
  if (claim && claim.node !== node.name) return refused(refusals.renamed(node.name, claim.node));

  const replacedBecause = reasonToReplace(situation, it, facts);
  if (
    facts.k3s &&
    !replacedBecause &&
    !isAbandoned(situation, it) &&
    (hasJoined(it) || mayHoldQuorum(situation, facts.k3s))
  ) {
    return { is: 'member', node, ssh: seen.ssh, facts, k3s: facts.k3s, adopted: false };
  }
  if (problems.length > 0) return refused(...problems);
  if (!record && !isAbandoned(situation, it) && it.live?.conditions.Ready?.status === 'True') {
    return refused(refusals.nameTaken(node));
  }
  return { is: 'newcomer', node, ssh: seen.ssh, facts, replacedBecause };
}

function judgeUnseen(situation: Situation, it: Case, failure: Failure): Verdict {
  const { node, ssh, record } = it;
  const asked = situation.replace.includes(node.name);
  if (failure.code === 'host-key-changed') {
    const presented = failure.facts?.hop === 'host' && !node.ssh.hostKey ? failure.facts.presented : undefined;
    if (!presented) return refused(failure);
    if (!asked) return refused(refusals.keyChanged(failure));
    const replacedBecause = (record ?? it.live) && 'its host was reinstalled';
    return { is: 'newcomer', node, ssh: { ...ssh, hostKey: presented }, formerKey: ssh.hostKey, replacedBecause };
  }
  const staysPut = record && record.phase !== 'leaving' && addressOf(record.ssh) === addressOf(ssh) && !asked;
  const isOutOfReach = staysPut && hasJoined(it) && ['ssh-unreachable', 'ssh-timeout'].includes(failure.code);
  return isOutOfReach ? { is: 'unreachable', node, ssh, failure } : refused(failure);
}

function judgeForeign(situation: Situation, { node, ssh, live }: Case, facts: HostFacts): Verdict {
  const { k3s } = facts;
  if (!situation.adopt || !k3s) return refused(refusals.occupied(node, facts));
  if (!k3s.caHash || k3s.caHash !== situation.credentials?.caHash) return refused(refusals.otherCluster(node));
  if (k3s.role !== node.role) return refused(refusals.otherRole(node, k3s.role));
  const registeredAs = k3s.config['node-name'] ?? (live && node.name);
  if (registeredAs !== node.name) return refused(refusals.otherName(node, situation.live));
  return { is: 'member', node, ssh, facts, k3s, adopted: true };
}

function hasJoined({ record, live }: Case): boolean {
  return record?.phase === 'member' || live !== undefined;
}

/** A server votes before it has a Node. While the API is down, it may be what is missing. */
function mayHoldQuorum({ live }: Situation, { datastore }: Installation): boolean {
  return live?.ok === false && datastore === 'etcd';
}

function isAbandoned({ state }: Situation, { ssh }: Case): boolean {
  return state.abandoned?.[addressOf(ssh)] !== undefined;
}

function reasonToReplace(situation: Situation, it: Case, { k3s, claim, machineId }: HostFacts): string | undefined {
  const { node, record, live } = it;
  if (!record && !live) return undefined;
  if (isAbandoned(situation, it)) return 'it returns to a host that it had left';
  if (!record && !claim) return 'a dead Node has its name';
  if (!claim && record?.machineId && record.machineId !== machineId) return 'its host is another machine';
  if (situation.replace.includes(node.name)) return 'you asked for it';
  if (record?.phase === 'leaving') return 'its removal was begun';
  if (k3s && k3s.role !== node.role) return `it is to become ${node.role === 'agent' ? 'an agent' : 'a server'}`;
  if (!hasJoined(it)) return undefined;
  if (!k3s) return 'k3s is gone from its host';
  if (k3s.caHash && k3s.caHash !== situation.credentials?.caHash) return 'its k3s belongs to another cluster';
  if (node.role === 'agent') return undefined;
  if (!k3s.datastore) return 'its copy of the data is gone';
  return record && !sameJson(record.ips, node.ips) ? 'an etcd member cannot change its address' : undefined;
}

function departureOf(situation: Situation, record: NamedRecord, reused: Set<string>): Departure {
  const { name, role } = record;
  const address = addressOf(record.ssh);
  const facts = factsAt(situation, record.ssh);
  const disposed = situation.disposable.includes(name);
  if (!facts) {
    const isGone = reused.has(address) || situation.unborn.includes(name) || disposed;
    return { name, role, record, host: isGone ? 'gone' : 'unreachable', alive: false };
  }
  if (facts.claim?.clusterId !== situation.clusterId) return { name, role, record, host: 'gone', alive: false };
  const ssh = withKeys(situation.cluster.nodes.find((it) => addressOf(it.ssh) === address)?.ssh ?? record.ssh, facts);
  const alive = facts.k3s?.service === 'active';
  const mayVote = facts.k3s?.datastore === 'etcd' && facts.k3s.service !== 'stopped';
  return { name, role, record: { ...record, ssh }, host: 'ours', alive, mayVote, data: facts.data, disposed };
}

function unknownReplacements({ replace, cluster }: Situation): Failure[] {
  const wanted = byName(cluster.nodes);
  return replace.filter((name) => !wanted.has(name)).map(refusals.noSuchNode);
}

/** Two addresses can lead to one machine. */
function sharedMachines(situation: Situation): Failure[] {
  const owners = new Map<string, string>();
  return situation.cluster.nodes.flatMap(({ name, ssh }) => {
    const machine = factsAt(situation, ssh)?.machineId;
    const owner = machine && owners.get(machine);
    if (machine && !owner) owners.set(machine, name);
    return owner ? [refusals.sameMachine(name, owner)] : [];
  });
}

function refused(...failures: Failure[]): Verdict {
  return { is: 'refused', failures };
}
