// Puts a cluster back to a snapshot: on the hosts that it has, after its quorum is lost, or on fresh ones.
import { GarboardError, unwrap } from '../../../shared/errors';
import type { Newcomer } from '../../../shared/k3s/plan/assess';
import { noSuchSnapshot } from '../../../shared/k3s/plan/refusals';
import { ETCD_ROLE } from '../../../shared/k3s/plan/quorum';
import { planRestore, restoreChanges, type RestorePlan } from '../../../shared/k3s/plan/restore';
import { credentialsForSnapshot, withRemains } from '../../../shared/k3s/snapshots';
import type { K3sState } from '../../../shared/k3s/state';
import { keysOf } from '../../../shared/kubernetes/fields';
import { addressOf } from '../../../shared/ssh/pins';
import { allOrFail, GROUP_SIZE } from '../fan-out';
import type { Achievement, Proposal } from '../kind';
import type { Flow, Run } from '../run';
import { activityCall } from '../workflow';
import { proposeApply, survey, type K3sRequest } from './apply';
import { installationOf, installK3s, suppliesOf } from './install';
import { BRIEFLY } from './observe';
import { endpointOf, stageUpgrade } from './prepare';
import { restartOf, roll } from './restart';
import { hostOf, recordOf, type Host, type Site } from './site';
import { apiReady, nodesUp } from './waits';

interface Restoration {
  snapshot: string;
  remains?: Partial<K3sState>;
  /** For a kind that must look at its machines again, once the first server is back. */
  proposeRest?(state: Partial<K3sState>): Flow<Proposal>;
}

export function* proposeRestore(
  run: Run,
  request: K3sRequest,
  { snapshot, remains, proposeRest }: Restoration,
): Flow<Proposal> {
  const state = withRemains(request.state, remains);
  const credentials = credentialsForSnapshot(snapshot, state);
  const subject = run.identity.cluster;
  if (!credentials) {
    const cause = 'Garboard has no token for it, and a snapshot opens only with the token of the cluster that took it';
    throw new GarboardError({
      code: 'not-found',
      subject,
      cause,
      remedy: "Restore it with k3s's own commands, then adopt it.",
    });
  }
  if (request.state.credentials && request.state.credentials.caHash !== credentials.caHash) {
    const cause = `${snapshot} is of an earlier cluster of this name`;
    throw new GarboardError({ code: 'conflict', subject, cause, remedy: 'Destroy this one first.' });
  }

  const found = yield* survey(
    run,
    { ...request, adopt: false, state: { ...state, credentials, founded: false } },
    (situation) => planRestore(situation, snapshot),
  );
  if (found.plan.fromS3) yield* requireListed(run, found.plan);
  return {
    changes: restoreChanges(found.situation, found.plan),
    notes: [],
    *carryOut(): Flow<Achievement | void> {
      const site = found.open();
      yield* stageUpgrade(site);
      yield* whileServersAreStopped(site, resetAnchor(site, found.plan));
      yield* recordNewStart(site, state);
      yield* setOtherDataAside(site);
      yield* startAnchor(site);
      yield* forgetStaleNodes(site);
      yield* restartAgents(site);
      // What is left is a cluster of one server, to be grown like any other.
      const left = { ...request, adopt: false, replace: [], state: yield* run.load<K3sState>() };
      const rest = yield* proposeRest?.(left.state) ?? proposeApply(run, left);
      return yield* rest.carryOut();
    },
  };
}

/** Only a running server can ask S3. Without one, there is no cluster to stop for a misspelt name. */
function* requireListed(run: Run, { snapshot, newcomers }: RestorePlan): Flow {
  const server = newcomers.find(({ node, facts }) => node.role === 'server' && facts?.k3s?.service === 'active');
  if (!server?.facts?.k3s?.config['etcd-s3']) return;
  const listed = yield* run.attempt(run.activity.listSnapshots({ node: server.node.name, ssh: server.ssh }, BRIEFLY));
  if (!listed.ok || listed.value.some(({ name }) => name === snapshot)) return;
  throw new GarboardError(noSuchSnapshot(run.identity.cluster, snapshot, 'neither its servers nor S3 have it'));
}

/** The servers that have k3s, whether they stay or go. */
function installedServers({ run, plan }: Site): Host[] {
  const staying = plan.newcomers.filter(({ node, facts }) => node.role === 'server' && facts?.k3s);
  const leaving = plan.departures.flatMap(
    ({ role, host, record }) => (role === 'server' && host === 'ours' && record) || [],
  );
  return [
    ...staying.map(({ node, ssh }) => hostOf(run, node.name, ssh)),
    ...leaving.map(({ name, ssh }) => hostOf(run, name, ssh)),
  ];
}

/** Until `flow` has succeeded no server has lost anything, so a failure starts them again. */
function* whileServersAreStopped(site: Site, flow: Flow): Flow {
  const { run } = site;
  const servers = installedServers(site);
  function* onAll(step: string, activity: 'stopNode' | 'startNode'): Flow {
    const calls = servers.map((host) => activityCall(activity, { ...host, role: 'server' }));
    yield* run.step(
      servers.map(({ claim }) => claim.node),
      step,
      allOrFail(run, calls),
    );
  }
  const stopped = yield* run.attempt(onAll('stop', 'stopNode'));
  const outcome = stopped.ok ? yield* run.attempt(flow) : stopped;
  if (!outcome.ok) yield* run.attempt(onAll('start again', 'startNode'));
  unwrap(outcome);
}

function* resetAnchor(site: Site, { snapshot, fromS3, anchor, newcomers }: RestorePlan): Flow {
  const { run } = site;
  const newcomer = newcomers.find(({ node }) => node === anchor) as Newcomer;
  const record = recordOf(newcomer, { phase: 'joining' });
  const address = addressOf(record.ssh);
  const known = site.nodes.get(anchor.name);
  // A fresh host is no node until the reset has worked, but it must be on record before it is touched.
  if (!known || addressOf(known.ssh) !== address) {
    yield* run.save<K3sState>({ entries: { abandoned: { [address]: { name: anchor.name, ...record } } } });
  }
  const firstSeen = yield* run.call(
    installK3s({ ...installationOf(site, newcomer), record, supplies: suppliesOf(site) }),
  );
  // A machine that was made on the way has only now shown its key.
  if (firstSeen) newcomer.ssh = firstSeen.ssh;
  const reset = run.activity.resetFromSnapshot({ ...hostOf(run, anchor.name, newcomer.ssh), snapshot, fromS3 });
  yield* run.step(anchor.name, 'restore', reset);
}

function* recordNewStart(site: Site, state: Partial<K3sState>): Flow {
  const { run, plan, credentials, release } = site;
  const joining = plan.newcomers.map((it) => {
    const keys = site.nodes.get(it.node.name)?.keys ?? keysOf(it.node.fields);
    return [it.node.name, recordOf(it, { phase: it.node === plan.anchor ? 'member' : 'joining', keys })] as const;
  });
  const staying = [...plan.members, ...plan.unreachable].map(({ node, ssh }) => {
    return [node.name, recordOf({ node, ssh }, { phase: 'member', ...site.nodes.get(node.name) })] as const;
  });
  const nodes = Object.fromEntries([...staying, ...joining]);
  const abandoned = plan.departures.flatMap(({ record }) => (record ? [[addressOf(record.ssh), record] as const] : []));
  const superseded = state.credentials && state.credentials.token !== credentials.token ? [state.credentials] : [];
  site.note({ ...Object.fromEntries(plan.departures.map(({ name }) => [name, null])), ...nodes });
  yield* run.save<K3sState>({
    state: {
      nodes,
      credentials,
      former: [...(state.former ?? []), ...superseded.map((it) => ({ credentials: it, until: run.time }))],
      nextToken: null,
      founded: true,
      fixed: plan.fixed,
      tag: release.tag,
      endpoint: endpointOf(site),
      offHostSnapshots: state.offHostSnapshots,
    },
    entries: { abandoned: { ...Object.fromEntries(abandoned), [addressOf(site.anchor.ssh)]: null } },
  });
}

function* setOtherDataAside(site: Site): Flow {
  const others = installedServers(site).filter(({ ssh }) => addressOf(ssh) !== addressOf(site.anchor.ssh));
  const calls = others.map((host) => activityCall('moveDatastoreAside', host));
  yield* site.run.step(
    others.map(({ claim }) => claim.node),
    'set its data aside',
    allOrFail(site.run, calls),
  );
}

function* startAnchor(site: Site): Flow {
  const { run, cluster } = site;
  const { anchor } = site.plan;
  yield* run.activity.startNode({ ...site.anchor, role: 'server' });
  const server = { name: anchor.name, role: 'server', ssh: site.anchor.ssh } as const;
  const terms = { step: 'start', timeoutMs: cluster.startTimeoutMs };
  yield* run.step(anchor.name, 'start', apiReady(run, { access: site.access(), server }, terms));
}

/** The snapshot knows nodes by the passwords and etcd memberships that they had then. */
function* forgetStaleNodes(site: Site): Flow {
  const { run, plan, cluster } = site;
  const access = site.access();
  const reachable = [...plan.members, ...plan.newcomers].map(({ node }) => node.name);
  yield* run.activity.deleteNodePasswords({ access, names: reachable });
  const renewed = new Set([...plan.newcomers.map(({ node }) => node), ...plan.departures].map(({ name }) => name));
  const stale = (yield* run.activity.readNodes({ access })).filter(
    ({ name, labels }) => name !== plan.anchor.name && (renewed.has(name) || ETCD_ROLE in labels),
  );
  yield* allOrFail(
    run,
    stale.map(({ name }) => activityCall('deleteNode', { access, name })),
  );
  const anchor = {
    name: plan.anchor.name,
    role: 'server',
    ssh: site.anchor.ssh,
    voter: site.mustVote(plan.anchor),
    ready: false,
  } as const;
  yield* nodesUp(run, { access, nodes: [anchor] }, { step: 'start', timeoutMs: cluster.startTimeoutMs });
}

/** Their caches are ahead of the restored data. */
function* restartAgents(site: Site): Flow {
  const { run, plan } = site;
  const restarts = plan.members.map((agent) => ({ ...restartOf(site, agent), force: run.identity.operation }));
  yield* roll(run, restarts, GROUP_SIZE);
}
