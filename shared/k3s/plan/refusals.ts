// Why a plan is refused, and what to do about it.
import type { Failure, Outcome } from '../../errors';
import type { LiveNode } from '../../kubernetes/node';
import { someOf } from '../../lists';
import type { K3sNode, Role } from '../cluster';
import type { HostFacts } from '../host';

export function keyChanged(failure: Failure): Failure {
  const remedy = `If the host was reinstalled, run this again with \`--replace ${failure.subject}\`. If only its key was renewed, set \`connection.host_key\`.`;
  return { ...failure, remedy };
}

export function occupied({ name }: Pick<K3sNode, 'name'>, { claim, k3s }: HostFacts): Failure {
  const cause = claim
    ? `its host is node ${claim.node} of another Garboard cluster, named ${claim.clusterName}`
    : `someone else's k3s ${k3s?.version ?? 'installation'} is on its host`;
  const remedy = k3s
    ? 'Set `adopt: true` to take that cluster over, or uninstall k3s there.'
    : "Destroy that cluster, or run the host's k3s uninstall script.";
  return { code: 'host-occupied', subject: name, cause, remedy };
}

export function otherCluster({ name }: K3sNode): Failure {
  const cause = "the k3s on its host does not trust this cluster's CA, so it is no node of this cluster";
  return { code: 'host-occupied', subject: name, cause, remedy: 'Uninstall k3s there, or leave the node out.' };
}

export function otherRole({ name, role }: K3sNode, found: Role): Failure {
  const remedy = `Adopt it under \`${found}s\`. Its role can change afterwards.`;
  return { code: 'cannot-adopt', subject: name, cause: `it runs as k3s ${found}, not ${role}`, remedy };
}

export function otherName({ name, ips }: K3sNode, live?: Outcome<LiveNode[]>): Failure {
  const found = live?.ok ? live.value.find(({ addresses }) => ips.some((ip) => addresses.includes(ip))) : undefined;
  const cause = `its host is registered ${found ? `as ${found.name}` : 'under another name'}, and a node cannot be renamed`;
  return { code: 'cannot-adopt', subject: name, cause, remedy: 'Give it the name that `kubectl get nodes` shows.' };
}

export function renamed(name: string, former: string): Failure {
  return {
    code: 'same-machine',
    subject: name,
    cause: `its host is this cluster's node ${former}, and one plan cannot both remove and add a machine`,
    remedy: `Keep the name ${former}, or apply without the host first and add it again afterwards.`,
  };
}

export function sameMachine(name: string, other: string): Failure {
  const remedy = 'Give each node a host of its own.';
  return { code: 'same-machine', subject: name, cause: `its host is the same machine as that of ${other}`, remedy };
}

export function nameTaken({ name }: K3sNode): Failure {
  const cause = 'the cluster has a Ready node of that name on another host, which Garboard does not manage';
  return { code: 'name-taken', subject: name, cause, remedy: 'Choose another name, or remove that node first.' };
}

export function noSuchNode(name: string): Failure {
  const remedy = 'To remove a node, leave it out of the document.';
  return { code: 'not-found', subject: name, cause: 'the document has no such node to replace', remedy };
}

export function noServerKept(cluster: string): Failure {
  return {
    code: 'no-server-kept',
    subject: cluster,
    cause: 'this plan keeps none of the servers that hold its data, so it would lose the cluster',
    remedy: 'Add the new servers first and remove the old ones afterwards, restore a snapshot, or destroy it.',
  };
}

export function quorumLost(cluster: string, down: string[], members: number): Failure {
  return {
    code: 'quorum',
    subject: cluster,
    cause: `etcd has lost its quorum: ${down.length} of its ${members} members are down (${someOf(down)})`,
    remedy: `Bring them back, or use \`garboard restore ${cluster} SNAPSHOT\`.`,
  };
}

export function quorumAtRisk(cluster: string, down: string[]): Failure {
  return {
    code: 'quorum',
    subject: cluster,
    cause: `changing servers while ${someOf(down)} ${down.length > 1 ? 'are' : 'is'} down puts etcd's quorum at risk`,
    remedy: 'Bring it back or replace it, in this document or before it.',
  };
}

export function restartOfTwo(cluster: string): Failure {
  const cause = 'etcd has two members, so restarting either one breaks its quorum';
  return { code: 'quorum', subject: cluster, cause, remedy: 'List every server of the cluster in the document.' };
}

export function leavesUnstarted(name: string): Failure {
  const cause = 'it is in the etcd of a cluster that has not come up yet, which needs it for its quorum';
  return { code: 'quorum', subject: name, cause, remedy: 'Keep it until an apply succeeds, or destroy the cluster.' };
}

export function stillRunning(name: string): Failure {
  return {
    code: 'quorum',
    subject: name,
    cause: 'SSH does not reach it, yet etcd still counts it as healthy. Removed, it would join again by itself',
    remedy: 'Mend SSH or power the host off, and apply again. etcd notices a dead member within a minute.',
  };
}

export function unregisteredVoter(name: string): Failure {
  return {
    code: 'quorum',
    subject: name,
    cause: 'it has etcd data but no Node, so etcd may be counting on it, and k3s cannot remove it from there',
    remedy: 'Let it join before you remove it. Or stop k3s on its host, and apply again if the API still answers.',
  };
}

export function apiDown(cluster: string, failure: Failure): Failure {
  return {
    code: 'api-unreachable',
    subject: cluster,
    cause: `its Kubernetes API does not answer (${failure.cause})`,
    remedy: 'Stopped servers are started by an apply that adds and removes no node.',
  };
}

export function unchangeable(subject: string, setting: string, reason: string): Failure {
  const cause = `${setting} cannot change on a cluster that exists: ${reason}`;
  return { code: 'unchangeable', subject, cause, remedy: 'Put the old value back, or create a new cluster.' };
}

export function credentialChanged(subject: string, what: string): Failure {
  const remedy = 'Leave it out of the document, and the cluster keeps its own. `garboard rotate` renews the token.';
  return { code: 'unchangeable', subject, cause: `the document's ${what} differs from the one it began with`, remedy };
}

export function criticalChangeWithJoin(cluster: string, flags: string[]): Failure {
  const cause = `${flags.join(', ')} must be equal on all servers, so no server can join while it changes`;
  return { code: 'unchangeable', subject: cluster, cause, remedy: 'Apply the two changes one after the other.' };
}

export function rotationUnfinished(cluster: string): Failure {
  const remedy = `Finish it with \`garboard rotate ${cluster} token\`.`;
  return { code: 'conflict', subject: cluster, cause: 'a rotation of its token was begun and not finished', remedy };
}

export function noSuchSnapshot(cluster: string, snapshot: string, cause: string): Failure {
  const remedy = `\`garboard snapshot ${cluster} --list\` shows those that there are.`;
  return { code: 'not-found', subject: `snapshot ${snapshot}`, cause, remedy };
}
