// The order in which a plan is carried out. Each step does nothing where the plan has nothing for it.
import type { Failure } from '../../../shared/errors';
import type { Role } from '../../../shared/k3s/cluster';
import type { Departure, Newcomer } from '../../../shared/k3s/plan/assess';
import { needsSnapshot, serversToRestart } from '../../../shared/k3s/plan/plan';
import { isDead } from '../../../shared/k3s/plan/quorum';
import type { Revision } from '../../../shared/k3s/plan/revision';
import type { K3sState } from '../../../shared/k3s/state';
import { byName, inGroups, someOf } from '../../../shared/lists';
import type { Achievement } from '../kind';
import type { Flow } from '../run';
import { join } from './join';
import { claimAdopted, moveToEtcd, recordIntent, stageUpgrade, startStoppedServers } from './prepare';
import { cleanReturned, remove } from './remove';
import { restartOf, roll, rollServers, type Restart } from './restart';
import { awaitAiling, recordResult, rewriteFiles, syncFields } from './settle';
import type { Site } from './site';
import { snapshotBeforeChange } from './snapshots';

export function* converge(site: Site, state: Partial<K3sState>): Flow<Achievement> {
  const { run, plan, cluster } = site;
  const [servers, agents] = [movesOf(site, 'server'), movesOf(site, 'agent')];
  const serverRestarts = serversToRestart(plan);
  const agentRestarts = plan.members.filter(({ node, needs }) => node.role === 'agent' && /start/.test(needs));
  const restartsOf = (members: Revision[]): Restart[] => members.map((member) => restartOf(site, member));
  // A kubelet must never be newer than the API server.
  const [agentsNow, agentsLater] = serverRestarts.length === 0 ? [agents.joining, []] : [[], agents.joining];

  yield* recordIntent(site, state);
  yield* claimAdopted(site);
  yield* cleanReturned(site);
  yield* startStoppedServers(site);
  yield* stageUpgrade(site);
  yield* moveToEtcd(site);
  if (needsSnapshot(plan)) yield* snapshotBeforeChange(site);

  yield* remove(site, servers.dead, 1);
  yield* remove(site, agents.dead, Infinity);
  yield* join(site, [...servers.joining, ...agentsNow]);
  yield* replace(site, servers.replacing, 1);
  yield* remove(site, servers.leaving, 1);
  yield* rollServers(site, restartsOf(serverRestarts));

  yield* roll(run, restartsOf(agentRestarts), cluster.maxUnavailable);
  yield* join(site, agentsLater);
  yield* replace(site, agents.replacing, cluster.maxUnavailable);
  yield* remove(site, agents.leaving, cluster.maxUnavailable);

  yield* syncFields(site);
  yield* rewriteFiles(site);
  yield* recordResult(site);
  const unwell = yield* awaitAiling(site);
  return { leftOver: skippedNodes(site) ?? unwell };
}

interface Moves {
  /** They run nothing, and a dead etcd member blocks every join, so they go first. */
  dead: Departure[];
  joining: Newcomer[];
  /** A live node, and the newcomer that takes its name. */
  replacing: [Departure, Newcomer][];
  leaving: Departure[];
}

function movesOf({ plan }: Site, role: Role): Moves {
  const departures = plan.departures.filter((departure) => departure.role === role);
  const isGone = (departure: Departure): boolean => plan.founding || isDead(departure, plan.live);
  const alive = byName(plan.departures.filter((departure) => !isGone(departure)));
  const newcomers = plan.newcomers.filter(({ node }) => node.role === role);
  return {
    dead: departures.filter(isGone),
    joining: newcomers.filter(({ node }) => !alive.has(node.name)),
    replacing: newcomers.flatMap((newcomer): Moves['replacing'] => {
      const old = alive.get(newcomer.node.name);
      return old ? [[old, newcomer]] : [];
    }),
    leaving: departures.filter((departure) => !isGone(departure) && !departure.replacedBecause),
  };
}

function* replace(site: Site, pairs: Moves['replacing'], atOnce: number): Flow {
  for (const batch of inGroups(pairs, atOnce)) {
    const old = batch.map(([departure]) => departure);
    yield* remove(site, old, old.some(({ role }) => role === 'server') ? 1 : atOnce);
    yield* join(
      site,
      batch.map(([, newcomer]) => newcomer),
    );
  }
}

function skippedNodes({ run, plan: { unreachable } }: Site): Failure | undefined {
  if (unreachable.length === 0) return undefined;
  return {
    code: 'nodes-unreachable',
    subject: run.identity.cluster,
    cause: `all else is applied, but ${someOf(unreachable.map(({ node }) => node.name))} could not be reached`,
    remedy: 'Bring the host back and apply again, point the node at another host, or leave it out of the document.',
    parts: unreachable.map(({ failure }) => failure),
  };
}
