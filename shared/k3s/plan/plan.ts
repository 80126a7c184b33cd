// From a situation to the work that it takes, or to a refusal. Pure.
import { GarboardError, refuseAll, type Failure } from '../../errors';
import type { LiveNode } from '../../kubernetes/node';
import { byName } from '../../lists';
import type { FixedSettings, HostSetup, K3sCluster, K3sNode } from '../cluster';
import { DEFAULT_FIXED, fixedSettingsOf, hasExternalDatastore, hostSetup, joinUrl } from '../config';
import { recordedNodes } from '../state';
import { checkAgainstFixed } from '../validate';
import { assess, type Assessment, type Member } from './assess';
import { isReady, isSound, quorumFailure, votes } from './quorum';
import * as refusals from './refusals';
import {
  changedCriticalFlags,
  changesWhatAgentsLearn,
  frozenFlagFailures,
  networkSwitchFailures,
  restartIfAgent,
  revise,
  type Revision,
} from './revision';
import { factsAt, serverWithData, type Situation } from './situation';
import { versionFailures, wantedTag } from './upgrade';

export interface K3sPlan extends Omit<Assessment, 'members'> {
  members: Revision[];
  /** Unset while a channel is yet to pick it. */
  tag?: string;
  fixed: FixedSettings;
  founding: boolean;
  /** A sound server that stays: others join it, and it holds the snapshot. In a new cluster, the founder. */
  anchor: K3sNode;
  /** As it will be. */
  datastore: 'etcd' | 'sqlite' | 'external';
  movesToEtcd: boolean;
  agentsAreStale?: boolean;
  live: Map<string, LiveNode>;
}

export function planCluster(situation: Situation): K3sPlan {
  const { name, cluster, state } = situation;
  const assessment = assess(situation);
  const founding = !state.founded && assessment.members.length === 0;
  const live = byName(situation.live?.ok ? situation.live.value : []);
  const anchor = founding ? founderOf(situation, assessment) : anchorOf(name, assessment, live);
  const fixed = fixedSettingsFor(situation);
  const tag = wantedTag(cluster.release.version, state.tag, assessment.members);
  const found = assessment.members.find(({ node }) => node === anchor)?.k3s.datastore;
  const movesToEtcd = found === 'sqlite' && needsEtcd(cluster);
  const external = hasExternalDatastore(anchor.flags);
  const datastore = external ? 'external' : found === 'sqlite' && !movesToEtcd ? 'sqlite' : 'etcd';

  const outline = { ...assessment, tag, fixed, founding, anchor, datastore, movesToEtcd, live } as const;
  const joinTarget = joinTargets(cluster, anchor);
  const revisions = assessment.members.map((member) => {
    const setup = setupOf(situation, outline, member.node, joinTarget(member));
    return revise(member, setup, tag ?? '', !situation.live?.ok || live.has(member.node.name));
  });
  const agentsAreStale = state.agentsAreStale === true || revisions.some(changesWhatAgentsLearn);
  const members = agentsAreStale ? revisions.map(restartIfAgent) : revisions;
  const plan = { ...outline, members, agentsAreStale };
  refuseAll(objections(situation, plan), {
    code: 'refused',
    subject: name,
    cause: 'this document cannot be applied to it',
    remedy: 'Nothing was changed.',
  });
  return plan;
}

/** A node's files. With no server to join, it stands on its own data. */
export function setupOf(
  { cluster, credentials }: Pick<Situation, 'cluster' | 'credentials'>,
  { fixed, datastore }: Pick<K3sPlan, 'fixed' | 'datastore'>,
  node: K3sNode,
  joins: K3sNode | undefined,
): HostSetup {
  if (!credentials) throw new Error('a node cannot be set up before the cluster has its tokens');
  const { token, agentToken } = credentials;
  const setup = hostSetup(cluster, fixed, node, { token, agentToken, server: joins && joinUrl(joins) });
  // k3s takes `cluster-init` as the order to move to etcd.
  if (datastore === 'sqlite') delete setup.config['cluster-init'];
  return setup;
}

/**
 * Whom a node should name as its server: any other that stays, and the one that it has if it can. Only a lone server
 * names none, because one with `cluster-init` would found a second cluster if it ever lost its data.
 */
export function joinTargets(
  cluster: K3sCluster,
  anchor: K3sNode,
): (member: Pick<Member, 'node'> & Partial<Member>) => K3sNode | undefined {
  const servers = [anchor, ...cluster.nodes.filter((node) => node.role === 'server' && node !== anchor)];
  const byUrl = new Map(servers.map((server) => [joinUrl(server), server]));
  return ({ node, k3s }) => {
    const current = byUrl.get(String(k3s?.config.server));
    return current && current !== node ? current : servers.find((server) => server !== node);
  };
}

/** A server that an earlier attempt set up as the founder stays the founder. */
function founderOf({ name }: Situation, { newcomers }: Assessment): K3sNode {
  const servers = newcomers.filter(({ node }) => node.role === 'server');
  const begun = servers.find(({ facts }) => facts?.k3s?.role === 'server' && !facts.k3s.config.server);
  const founder = begun ?? servers[0];
  if (!founder) throw new GarboardError(refusals.noServerKept(name));
  return founder.node;
}

function anchorOf(name: string, { members, unreachable }: Assessment, live: Map<string, LiveNode>): K3sNode {
  const servers = members.filter(({ node }) => node.role === 'server');
  const sound = servers.filter((member) => isSound(member, live));
  const anchor = sound.find(({ k3s }) => k3s.service === 'active') ?? sound[0] ?? servers[0];
  if (anchor) return anchor.node;
  const silent = unreachable.filter(({ node }) => node.role === 'server').map(({ failure }) => failure);
  refuseAll(silent, { code: 'ssh-unreachable', subject: name, cause: 'none of its servers can be reached' });
  throw new GarboardError(refusals.noServerKept(name));
}

function fixedSettingsFor(situation: Situation): FixedSettings {
  const { state, cluster } = situation;
  const config = serverWithData(situation)?.facts.k3s?.config;
  if (state.fixed && (state.founded || config)) return state.fixed;
  return config ? fixedSettingsOf(config) : { ...DEFAULT_FIXED, ...cluster.fixed };
}

function needsEtcd({ nodes }: K3sCluster): boolean {
  const servers = nodes.filter(({ role }) => role === 'server');
  return (
    servers.length > 1 || servers.some(({ flags }) => Object.keys(flags).some((flag) => flag.startsWith('etcd-s')))
  );
}

/** The credentials that a document states, each by its reference. */
export function declaredCredentials({ token, agentToken, tlsFiles }: K3sCluster): Record<string, string> {
  const stated = Object.entries({ token, 'agent token': agentToken, ...tlsFiles });
  return Object.fromEntries(stated.flatMap(([what, reference]) => (reference ? [[what, reference]] : [])));
}

function objections(situation: Situation, plan: K3sPlan): Failure[] {
  const { name, cluster, state } = situation;
  const changedCredentials = Object.entries(declaredCredentials(cluster)).filter(
    ([what, reference]) => state.declared && state.declared[what] !== reference,
  );
  return [
    ...checkAgainstFixed(cluster, plan.fixed),
    ...changedCredentials.map(([what]) => refusals.credentialChanged(name, what)),
    ...(state.nextToken ? [refusals.rotationUnfinished(name)] : []),
    ...(plan.tag ? versionFailures(plan.tag, plan.members) : []),
    ...plan.members.flatMap(frozenFlagFailures),
    ...networkSwitchFailures(name, cluster, plan.members, state.inherited),
    ...(plan.founding ? foundingObjections(situation, plan) : controlPlaneObjections(situation, plan)),
  ];
}

/** An earlier attempt may have formed an etcd, and with no API to ask, no member can leave it. */
function foundingObjections(situation: Situation, { newcomers, departures }: K3sPlan): Failure[] {
  const leaving = departures.filter(({ record }) => record && factsAt(situation, record.ssh)?.k3s?.datastore);
  const formed = newcomers.some(({ facts }) => facts?.k3s?.datastore === 'etcd');
  return formed ? leaving.map(({ name }) => refusals.leavesUnstarted(name)) : [];
}

function controlPlaneObjections({ name, live, state }: Situation, plan: K3sPlan): Failure[] {
  const servers = plan.members.filter(({ node }) => node.role === 'server');
  const joins = plan.newcomers.filter(({ node }) => node.role === 'server').length;
  const restarts = serversToRestart(plan).length;
  const quorum = plan.datastore === 'etcd' && quorumFailure(name, plan, plan.live, { joins, restarts });
  if (quorum) return [quorum];

  const recorded = byName(recordedNodes(state));
  const keepsItsNodes = plan.departures.length === 0 && plan.newcomers.every(({ node }) => recorded.has(node.name));
  const mayRevive = keepsItsNodes && servers.some(({ needs }) => needs === 'start');
  if (live && !live.ok && !mayRevive) return [refusals.apiDown(name, live.failure)];
  const critical = [...new Set(servers.flatMap(changedCriticalFlags))];
  return joins > 0 && critical.length > 0 ? [refusals.criticalChangeWithJoin(name, critical)] : [];
}

/** The anchor first: the others check their critical values against it. A stopped server is upgraded once it runs. */
export function serversToRestart({ members, anchor }: K3sPlan): Revision[] {
  return members
    .filter(({ node, needs, upgrade }) => node.role === 'server' && (needs === 'restart' || upgrade))
    .sort((a, b) => Number(b.node === anchor) - Number(a.node === anchor));
}

export function needsSnapshot(plan: K3sPlan): boolean {
  const comeOrGo = [...plan.newcomers.map(({ node }) => node), ...plan.departures].some(
    ({ role }) => role === 'server',
  );
  return !plan.founding && plan.datastore === 'etcd' && (comeOrGo || serversToRestart(plan).length > 0);
}

/** Without a network plugin no node turns Ready, and one can be installed only once the cluster is up. */
export function expectsReady(cluster: K3sCluster, { anchor }: Pick<K3sPlan, 'anchor'>): boolean {
  return anchor.flags['flannel-backend'] !== 'none' || cluster.providesNetwork === true;
}

/** Members whose hosts are right, and that the API does not count as well. */
export function ailingMembers(cluster: K3sCluster, plan: K3sPlan): Revision[] {
  return plan.members.filter(({ node }) => {
    const live = plan.live.get(node.name);
    return live && (!votes(live) || (expectsReady(cluster, plan) && !isReady(live)));
  });
}
