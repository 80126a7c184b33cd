// Renews a cluster's leaf certificates, or its server token.
import type { Change } from '../../../shared/api';
import { GarboardError, notRunning, type Failure } from '../../../shared/errors';
import { earliestExpiry } from '../../../shared/k3s/plan/describe';
import { planCluster, type K3sPlan } from '../../../shared/k3s/plan/plan';
import { quorumFailure } from '../../../shared/k3s/plan/quorum';
import type { Revision } from '../../../shared/k3s/plan/revision';
import type { Situation } from '../../../shared/k3s/plan/situation';
import { timeOfSnapshot } from '../../../shared/k3s/snapshots';
import type { K3sState } from '../../../shared/k3s/state';
import { someOf } from '../../../shared/lists';
import type { OperationOptions } from '../../../shared/operation';
import { allOrFail } from '../fan-out';
import type { Proposal } from '../kind';
import type { Flow, Run } from '../run';
import { activityCall } from '../workflow';
import { survey, type K3sRequest } from './apply';
import { inspectionOf, inspectNode } from './observe';
import { restartOf, roll, rollServers, type Restart } from './restart';
import type { Site } from './site';
import { snapshotBeforeChange, takeSnapshot } from './snapshots';

export function* proposeRotation(run: Run, request: K3sRequest, what: OperationOptions['rotate']): Flow<Proposal> {
  const { cluster, state } = request;
  const { cluster: name } = run.identity;
  if (!state.founded) throw new GarboardError(notRunning(name));
  if (what === 'token' && cluster.token) {
    const remedy = 'Take the token out of the document and apply, which changes nothing. Then rotate.';
    throw new GarboardError({ code: 'conflict', subject: name, cause: 'its document fixes its token', remedy });
  }
  const { plan, open } = yield* survey(run, { ...request, state: { ...state, nextToken: undefined } }, planWithoutApi);
  // One that was begun is finished whatever else is amiss, as no apply runs until then.
  const objection = state.nextToken && what === 'token' ? undefined : objectionTo(name, plan, what);
  if (objection) throw new GarboardError(objection);
  const restarted = plan.members.filter(({ node }) => what === 'certificates' || node.role === 'server');
  const effects = [`it gets ${what === 'token' ? 'the new token' : 'new certificates'}, and k3s restarts`];
  return {
    changes: restarted.map(({ node }): Change => ({ action: 'update', resource: node.role, name: node.name, effects })),
    notes: [],
    carryOut: () => (what === 'token' ? rotateToken(open(), state) : rotateCertificates(open())),
  };
}

/** Expired certificates take the API down, so a rotation does not insist on it. */
function planWithoutApi(situation: Situation): K3sPlan {
  return planCluster(situation.live?.ok ? situation : { ...situation, live: undefined });
}

/** A restart would carry out other changes on the way, unplanned. */
function objectionTo(name: string, plan: K3sPlan, what: OperationOptions['rotate']): Failure | undefined {
  const changing = plan.members.filter(({ needs, fields }) => /start/.test(needs) && fields.length > 0);
  const unsettled = [
    ...[...changing, ...plan.newcomers, ...plan.unreachable].map(({ node }) => node),
    ...plan.departures,
  ]
    .filter(({ role }) => what === 'certificates' || role === 'server')
    .map((node) => node.name);
  if (unsettled.length === 0) return riskToQuorum(name, plan);
  const cause = `some nodes are not as its document has them: ${someOf(unsettled)}`;
  return { code: 'conflict', subject: name, cause, remedy: 'Apply the document first.' };
}

function riskToQuorum(name: string, plan: K3sPlan): Failure | undefined {
  return plan.datastore === 'etcd' ? quorumFailure(name, plan, plan.live, { joins: 0, restarts: 1 }) : undefined;
}

function* rotateCertificates(site: Site): Flow {
  const { run, plan, cluster } = site;
  const isServing = plan.live.size > 0;
  const renewal = (member: Revision): Restart => ({ ...restartOf(site, member), renewCertificates: true });
  const servers = withRole(site, 'server').map(renewal);
  if (isServing && plan.datastore === 'etcd') yield* snapshotBeforeChange(site);
  // Without an API, none may come up until a quorum has.
  const restarts = isServing ? servers : servers.map((server) => ({ ...server, expect: undefined }));
  yield* roll(run, restarts, isServing ? 1 : servers.length);
  yield* roll(run, withRole(site, 'agent').map(renewal), cluster.maxUnavailable);

  const inspections = plan.members.map(({ node, ssh }) => inspectNode(inspectionOf({ name: node.name, ssh }, true)));
  const hosts = (yield* allOrFail(run, inspections)).map(({ facts }) => facts);
  yield* run.save({ status: { certificatesExpireAt: earliestExpiry(hosts) } });
}

/** Agents have a token of their own, and keep it. */
function* rotateToken(site: Site, state: Partial<K3sState>): Flow {
  const { run, plan, credentials } = site;
  const nextToken = state.nextToken ?? (yield* beginRotation(site));
  const { token: newToken } = nextToken;

  const rotation = run.activity.rotateToken({ ...site.anchor, token: credentials.token, newToken });
  yield* run.step(plan.anchor.name, 'rotate the token', rotation);
  site.credentials = { ...credentials, token: newToken };
  const former = [...(state.former ?? []), { credentials, until: nextToken.from }];
  yield* site.record({}, { credentials: site.credentials, former, nextToken: null });

  // The old token no longer opens the data. Every server gets the new one before any restarts, so none can fall back.
  const servers = withRole(site, 'server').map((server) => restartOf(site, server));
  const rewrites = servers.map(({ host, setup }) => activityCall('changeNode', { ...host, setup }));
  yield* allOrFail(run, rewrites);
  const restarts = servers.map((server) => ({ ...server, force: run.identity.operation }));
  if (riskToQuorum(run.identity.cluster, plan)) yield* site.handOver();
  else yield* rollServers(site, restarts);
  if (plan.datastore === 'etcd') yield* takeSnapshot(run, site.anchor, 'after-rotation');
}

function* beginRotation(site: Site): Flow<K3sState['nextToken']> {
  const { run, plan, credentials } = site;
  const snapshot = plan.datastore === 'etcd' ? yield* snapshotBeforeChange(site) : '';
  const token = yield* run.activity.createServerToken({ caHash: credentials.caHash });
  const nextToken = { token, from: timeOfSnapshot(snapshot) ?? run.time };
  yield* site.record({}, { nextToken });
  return nextToken;
}

function withRole({ plan }: Site, role: string): Revision[] {
  const members = plan.members.filter(({ node }) => node.role === role);
  return members.sort((a, b) => Number(b.node === plan.anchor) - Number(a.node === plan.anchor));
}
