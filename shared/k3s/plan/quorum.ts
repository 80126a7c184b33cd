// Whether etcd can bear a plan. Dead members go first, while they still block every join; then all are healthy.
import type { Failure } from '../../errors';
import type { LiveNode } from '../../kubernetes/node';
import type { Assessment, Departure, Member } from './assess';
import * as refusals from './refusals';

export const ETCD_ROLE = 'node-role.kubernetes.io/etcd';

export function votes(node: LiveNode | undefined): boolean {
  const condition = node?.conditions.EtcdIsVoter;
  return condition ? condition.status === 'True' : true;
}

/** A server that is reached but stopped counts: it is started before anything else happens. */
export function isSound({ node, k3s }: Member, live: Map<string, LiveNode>): boolean {
  return k3s.service !== 'active' || votes(live.get(node.name));
}

export function isDead({ alive, name, role, host }: Departure, live: Map<string, LiveNode>): boolean {
  if (role === 'agent' && host === 'unreachable') return !isReady(live.get(name));
  return !alive || !votes(live.get(name));
}

export function isReady(node: LiveNode | undefined): boolean {
  return node?.conditions.Ready?.status === 'True';
}

export interface ServerWork {
  joins: number;
  restarts: number;
}

export function quorumFailure(
  cluster: string,
  { members, departures, unreachable }: Assessment,
  live: Map<string, LiveNode>,
  { joins, restarts }: ServerWork,
): Failure | undefined {
  const staying = members.filter(({ node }) => node.role === 'server');
  const leaving = departures.filter(
    ({ role, name, record }) => role === 'server' && (live.has(name) || record?.phase === 'member'),
  );
  const silent = unreachable.filter(({ node }) => node.role === 'server').map(({ node }) => node.name);
  const known = new Set([...staying.map(({ node }) => node.name), ...leaving.map(({ name }) => name), ...silent]);
  const unmanaged = [...live.values()].filter(({ name, labels }) => ETCD_ROLE in labels && !known.has(name));

  const downForGood = [
    ...silent,
    ...staying.filter((member) => !isSound(member, live)).map(({ node }) => node.name),
    ...unmanaged.filter((node) => !votes(node)).map(({ name }) => name),
  ];
  const down = [...downForGood, ...leaving.filter((it) => isDead(it, live)).map(({ name }) => name)];
  const size = known.size + unmanaged.length;
  const changesServers = leaving.length + joins + restarts > 0;
  // An API that answers proves a quorum, whatever SSH fails to reach.
  if (live.size === 0 && down.length * 2 >= size) return refusals.quorumLost(cluster, down, size);
  // k3s removes a member by way of its Node, so one without a Node would stay in etcd, and be missed there.
  const unregistered = departures.find(({ name, mayVote }) => mayVote && live.size > 0 && !live.has(name));
  if (unregistered) return refusals.unregisteredVoter(unregistered.name);
  if (!changesServers) return undefined;
  if (downForGood.length > 0) return refusals.quorumAtRisk(cluster, downForGood);

  const zombie = leaving.find(({ host, name }) => host === 'unreachable' && isReportedVoter(live.get(name)));
  if (zombie) return refusals.stillRunning(zombie.name);
  return restarts > 0 && size - leaving.length + joins === 2 ? refusals.restartOfTwo(cluster) : undefined;
}

function isReportedVoter(node: LiveNode | undefined): boolean {
  return node?.conditions.EtcdIsVoter?.status === 'True';
}
