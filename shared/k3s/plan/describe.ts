// A plan as its user reads it.
import type { Change, FieldChange } from '../../api';
import { fieldChanges, NO_KEYS } from '../../kubernetes/fields';
import type { NodeFields } from '../../kubernetes/node';
import { byName, someOf } from '../../lists';
import { differences } from '../../plan';
import { addressOf } from '../../ssh/pins';
import type { K3sNode } from '../cluster';
import type { HostData, HostFacts } from '../host';
import { recordedNodes } from '../state';
import type { Departure, Newcomer } from './assess';
import { ailingMembers, declaredCredentials, needsSnapshot, serversToRestart, type K3sPlan } from './plan';
import type { Revision } from './revision';
import type { Situation } from './situation';

const NO_FIELDS: NodeFields = { annotations: {}, labels: {}, taints: [] };

export function changesOf(situation: Situation, plan: K3sPlan): Change[] {
  const records = byName(recordedNodes(situation.state));
  const fieldsOf = (node: K3sNode): FieldChange[] => {
    const live = plan.live.get(node.name);
    if (!live) return [];
    const cordon = live.cordonedByGarboard ? [{ path: 'cordoned', from: true, to: false }] : [];
    return [...fieldChanges(live, node.fields, records.get(node.name)?.keys ?? NO_KEYS), ...cordon];
  };
  return [
    ...clusterChanges(situation, plan),
    ...plan.members.flatMap((member) => revision(member, fieldsOf(member.node), records.has(member.node.name))),
    ...plan.unreachable.map(({ node, failure }): Change => {
      const fields = [{ path: 'host', from: 'unreachable', to: 'reachable' }, ...fieldsOf(node)];
      return { action: 'update', ...about(node), fields, effects: [`its host is skipped: ${failure.cause}`] };
    }),
    ...changesOfHosts(plan),
  ];
}

/** The hosts that come and go. */
export function changesOfHosts(plan: K3sPlan): Change[] {
  const replaced = byName(plan.departures.filter(({ replacedBecause }) => replacedBecause));
  return [
    ...plan.newcomers.map((newcomer) => arrival(newcomer, replaced.get(newcomer.node.name), plan)),
    ...plan.departures.filter(({ replacedBecause }) => !replacedBecause).map((it) => removal(it, plan)),
    ...plan.returned.filter(({ host }) => host === 'ours').map((it) => removal(it, { live: new Map() })),
  ];
}

function about({ role, name }: Pick<K3sNode, 'role' | 'name'>): Pick<Change, 'resource' | 'name'> {
  return { resource: role, name };
}

function clusterChanges({ name, state }: Situation, plan: K3sPlan): Change[] {
  const { domain, podCidrs, serviceCidrs } = plan.fixed;
  const settings = { version: plan.tag, cluster_domain: domain, cidr: { pods: podCidrs, services: serviceCidrs } };
  const changes: Change[] = [];
  if (plan.founding) changes.push({ action: 'create', resource: 'cluster', name, fields: differences({}, settings) });
  if (!plan.founding && !state.founded) {
    const effects = ['its CAs, tokens, data and workloads stay as they are'];
    changes.push({ action: 'adopt', resource: 'cluster', name, effects, needsApproval: true });
  }
  if (plan.movesToEtcd) {
    const fields = [{ path: 'kind', from: 'sqlite', to: 'etcd' }];
    const effects = [`the SQLite file is copied first, and ${plan.anchor.name} restarts`];
    changes.push({ action: 'replace', resource: 'datastore of', name, fields, effects, needsApproval: true });
  }
  return changes;
}

function revision(member: Revision, apiFields: FieldChange[], isRecorded: boolean): Change[] {
  const { node, ssh, needs, reasons, adopted } = member;
  const fields = [...(isRecorded ? [] : [{ path: 'host_key', to: ssh.hostKey }]), ...member.fields, ...apiFields];
  if (needs === 'nothing' && fields.length === 0 && !adopted) return [];
  const effect = {
    nothing: [],
    rewrite: [],
    restart: ['k3s restarts; its pods keep running'],
    start: ['k3s is started'],
  };
  const effects = [...reasons, ...effect[needs]];
  return [
    { action: adopted ? 'adopt' : 'update', ...about(node), fields, effects, needsApproval: adopted || undefined },
  ];
}

function arrival({ node, ssh, formerKey }: Newcomer, old: Departure | undefined, plan: K3sPlan): Change {
  const fields = [
    ...differences({ ip: old?.record?.ips.join(',') }, { ip: node.ips.join(',') }),
    ...differences({ host_key: formerKey ?? old?.record?.ssh.hostKey }, { host_key: ssh.hostKey }),
    ...(ssh.bastion?.hostKey ? [{ path: 'bastion_host_key', to: ssh.bastion.hostKey }] : []),
    ...fieldChanges(NO_FIELDS, node.fields, NO_KEYS),
  ];
  if (!old) return { action: 'create', ...about(node), fields, needsApproval: formerKey ? true : undefined };
  const effects = [old.replacedBecause ?? '', ...removalEffects(old, plan)];
  return { action: 'replace', ...about(node), fields, effects, needsApproval: true };
}

function removal(departure: Departure, plan: Pick<K3sPlan, 'live'>): Change {
  return { action: 'delete', ...about(departure), effects: removalEffects(departure, plan), needsApproval: true };
}

function removalEffects({ name, role, host, data, disposed }: Departure, { live }: Pick<K3sPlan, 'live'>): string[] {
  const onHost = {
    ours: ['k3s is uninstalled'],
    gone: [],
    unreachable: ['its host does not answer, so k3s stays on it until a later apply reaches it'],
  };
  return [
    ...(live.has(name) ? [role === 'server' ? 'it is drained, and leaves etcd' : 'it is drained'] : []),
    ...onHost[host],
    ...dataEffects(data, { keepVolumes: !disposed }),
  ];
}

export function dataEffects(data: HostData | undefined, { keepVolumes }: { keepVolumes: boolean }): string[] {
  const { volumes = [], snapshots = [] } = data ?? {};
  const fate = keepVolumes ? 'stay on its disk, out of the cluster' : 'go';
  return [
    ...(volumes.length > 0 ? [`local volumes that ${fate}: ${someOf(volumes, 20)}`] : []),
    ...(snapshots.length > 0 ? [`snapshots that go: ${someOf(snapshots, 20)}`] : []),
  ];
}

export function notesOf({ name, cluster, state }: Situation, plan: K3sPlan): string[] {
  const managed = new Set([...cluster.nodes, ...plan.departures].map((node) => node.name));
  const strangers = [...plan.live.keys()].filter((node) => !managed.has(node));
  const ailing = ailingMembers(cluster, plan).map(({ node }) => node.name);
  const back = new Set(plan.returned.flatMap(({ record }) => (record ? [addressOf(record.ssh)] : [])));
  const abandoned = Object.entries(state.abandoned ?? {}).filter(([address]) => !back.has(address));
  const servers = cluster.nodes.filter(({ role }) => role === 'server');
  const statesCredentials = !plan.founding && !state.founded && Object.keys(declaredCredentials(cluster)).length > 0;
  return [
    needsSnapshot(plan) && `A snapshot is taken on ${plan.anchor.name} first, and servers change one at a time.`,
    servers.length === 1 && serversToRestart(plan).length > 0 && 'The API is away while the only server restarts.',
    statesCredentials && "An adopted cluster keeps its own tokens and CAs. The document's are not used.",
    ailing.length > 0 &&
      `Not Ready, or not voting in etcd: ${someOf(ailing)}. If that lasts, \`--replace\` rebuilds a node.`,
    cluster.inherited !== undefined &&
      `Left as it was adopted, whatever its inputs say: ${cluster.inherited.join(', ')}.`,
    strangers.length > 0 && `Left alone, as they are not in the document: ${someOf(strangers)}.`,
    ...abandoned.map(
      ([address, { name: node }]) =>
        `The former ${node} (${address}) does not answer and still has k3s on it. ` +
        `If it is gone for good: garboard forget ${name} --node ${node}`,
    ),
  ].filter((note) => note !== false);
}

export function earliestExpiry(hosts: HostFacts[]): string | undefined {
  return hosts.flatMap(({ k3s }) => k3s?.certificatesExpireAt ?? []).sort()[0];
}
