// Puts a cluster back to a snapshot: on the hosts that it has, after its quorum is lost, or on fresh ones.
import { GarboardError } from '../../../shared/errors';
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
import { endpointOf, stageUpgrade } from './prepare';
import { restartOf, roll } from './restart';
import { hostOf, recordOf, type Site } from './site';
import { apiReady, nodesUp } from './waits';

export function* proposeRestore(
  run: Run,
  request: K3sRequest,
  { snapshot, remains }: { snapshot: string; remains?: Partial<K3sState> },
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
  return {
    changes: restoreChanges(found.situation, found.plan),
    notes: [],
    *carryOut(): Flow<Achievement | void> {
      const site = found.open();
      yield* stageUpgrade(site);
      yield* recordNewStart(site, state);
      yield* stopServers(site);
      yield* resetAnchor(site, found.plan);
      yield* forgetStaleNodes(site);
      yield* restartAgents(site);
      // What is left is a cluster of one server, to be grown like any other.
      const rest = yield* proposeApply(run, { ...request, adopt: false, state: yield* run.load<K3sState>() });
      return yield* rest.carryOut();
    },
  };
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
    entries: { abandoned: Object.fromEntries(abandoned) },
  });
}

function* stopServers({ run, plan }: Site): Flow {
  const staying = plan.newcomers.filter(({ node, facts }) => node.role === 'server' && facts?.k3s);
  const leaving = plan.departures.flatMap(
    ({ role, host, record }) => (role === 'server' && host === 'ours' && record) || [],
  );
  const calls = [
    ...staying.map(({ node, ssh }) =>
      node === plan.anchor
        ? activityCall('stopNode', { ...hostOf(run, node.name, ssh), role: 'server' })
        : activityCall('moveDatastoreAside', hostOf(run, node.name, ssh)),
    ),
    ...leaving.map(({ name, ssh }) => activityCall('moveDatastoreAside', hostOf(run, name, ssh))),
  ];
  const names = [...staying.map(({ node }) => node), ...leaving].map(({ name }) => name);
  yield* run.step(names, 'stop', allOrFail(run, calls));
}

function* resetAnchor(site: Site, { snapshot, fromS3, anchor, newcomers }: RestorePlan): Flow {
  const { run, cluster } = site;
  const installs = newcomers.filter(({ node }) => node === anchor).map((it) => installationOf(site, it));
  yield* allOrFail(
    run,
    installs.map((it) => installK3s({ ...it, supplies: suppliesOf(site) })),
  );
  yield* run.step(anchor.name, 'restore', run.activity.resetFromSnapshot({ ...site.anchor, snapshot, fromS3 }));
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
