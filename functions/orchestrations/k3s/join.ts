// Brings newcomers into a cluster, founding it first if need be.
import { unwrap, type Outcome } from '../../../shared/errors';
import { dataDir } from '../../../shared/k3s/config';
import type { Newcomer } from '../../../shared/k3s/plan/assess';
import { expectsReady } from '../../../shared/k3s/plan/plan';
import type { K3sState, NodeRecord } from '../../../shared/k3s/state';
import type { ClusterAccess } from '../../../shared/kubernetes/access';
import { keysOf, NO_KEYS } from '../../../shared/kubernetes/fields';
import type { NodeFields } from '../../../shared/kubernetes/node';
import { inGroups } from '../../../shared/lists';
import { allOrFail, GROUP_SIZE, requireAll } from '../fan-out';
import type { Flow, Run } from '../run';
import { activityCall, workflow } from '../workflow';
import { installationOf, installK3s, suppliesOf, type Installation, type Supplies } from './install';
import { hostOf, recordOf, type Site } from './site';
import { apiReady, nodesUp, serviceActive, type Expected, type Service } from './waits';

interface Joiner extends Installation {
  installed: boolean;
  voter: boolean;
  /** An earlier attempt got it into etcd. */
  hasData: boolean;
  fields: NodeFields;
}

interface Joining {
  joiners: Joiner[];
  supplies: Supplies;
  access: ClusterAccess;
  /** The founder, while it may not answer yet. */
  founder?: Service;
  /** For an anchor that still stands on its own data: its files once the first of these servers has joined. */
  handOver?: Site['settledAnchor'];
  ready: boolean;
  timeoutMs: number;
}

/** The records of hosts that were first seen on the way. */
type Seen = Record<string, NodeRecord>;

/** Servers join a running cluster one at a time. Agents wait for none but the first, and go in groups. */
export function* join(site: Site, newcomers: Newcomer[]): Flow {
  if (newcomers.length === 0) return;
  const { run, cluster, plan } = site;
  yield* run.checkpoint();
  const intents = newcomers.map((it) => [
    it.node.name,
    recordOf(it, { phase: 'joining', keys: keysOf(it.node.fields) }),
  ]);
  yield* site.record(Object.fromEntries(intents) as Seen);
  const installed = plan.founding ? yield* startFounder(site, newcomers) : [];

  const joiners = newcomers
    .toSorted((a, b) => Number(b.node === plan.anchor) - Number(a.node === plan.anchor))
    .map((it) => ({
      ...installationOf(site, it),
      installed: installed.includes(it),
      voter: site.mustVote(it.node),
      hasData: Boolean(it.facts?.k3s?.datastore),
      fields: it.node.fields,
    }));
  const terms = {
    supplies: suppliesOf(site),
    access: site.access(),
    founder: plan.founding ? serviceOf(site, plan.anchor.name) : undefined,
    ready: expectsReady(cluster, plan),
    timeoutMs: cluster.startTimeoutMs,
  };
  const handOver = plan.founding || plan.movesToEtcd ? site.settledAnchor : undefined;
  const withRole = (role: string): Joiner[] => joiners.filter(({ setup }) => setup.role === role);
  const outcomes = yield* run.all([
    ...(withRole('server').length > 0 ? [joinServers({ ...terms, handOver, joiners: withRole('server') })] : []),
    ...inGroups(withRole('agent'), GROUP_SIZE).map((group) => joinAgents({ ...terms, joiners: group })),
  ]);
  for (const seen of requireAll(outcomes, run.identity.cluster)) site.note(seen);
  for (const { name } of joiners) site.note({ [name]: { ...(site.nodes.get(name) as NodeRecord), phase: 'member' } });
}

/** The founder goes first and alone, so that nothing slows its start. Returns those that it has installed. */
function* startFounder(site: Site, newcomers: Newcomer[]): Flow<Newcomer[]> {
  const { run, plan, cluster } = site;
  const founder = newcomers.filter(({ node }) => node === plan.anchor);
  // Machines take long to make, so they are made side by side. Each is installed as soon as it is up.
  const first = site.machines.provision.has(plan.anchor.name) && site.credentials.caHash ? newcomers : founder;
  const calls = first.map((it) => installK3s({ ...installationOf(site, it), supplies: suppliesOf(site) }));
  const records = yield* allOrFail(run, calls);
  site.note(
    seenOf(
      first.map(({ node }) => node),
      records,
    ),
  );
  if (site.credentials.caHash) return first;

  // k3s makes the CAs itself. The others join with tokens that name them.
  const service = serviceOf(site, plan.anchor.name);
  const terms = { step: 'start', timeoutMs: cluster.startTimeoutMs };
  yield* run.step(service.name, 'make the CAs', serviceActive(run, service, terms));
  site.credentials = yield* run.activity.readCredentials({ ssh: service.ssh, dataDir: dataDir(plan.anchor.flags) });
  yield* site.record({}, { credentials: site.credentials });
  return first;
}

export const joinServers = workflow('joinServers', function* (run, joining: Joining): Flow<Seen> {
  const outcomes = yield* installAll(run, joining);
  const servers = joining.joiners.flatMap((joiner, index) => ifInstalled(joiner, outcomes[index]));
  const { founder } = joining;
  const others = servers.filter(({ founds }) => !founds);
  // A new cluster has nothing to lose, and k3s makes its servers wait their turn at etcd.
  const together = founder && others.every(({ voter }) => voter) ? others : [];
  if (founder) yield* awaitFounder(run, founder, together, joining);
  const records = requireAll(outcomes, run.identity.cluster);
  const inTurn = servers.filter((server) => !together.includes(server));
  if (together.length > 0) yield* awaitSecond(run, servers.slice(0, 2), joining);
  for (const [index, server] of inTurn.filter(({ founds }) => !founds).entries()) {
    yield* run.checkpoint();
    yield* run.step(server.name, 'join', joinServer(run, server, joining));
    if (index === 0 && joining.handOver) yield* run.activity.changeNode(joining.handOver);
  }
  yield* run.step(namesOf(servers), 'become ready', becomeReady(run, servers, joining, inTurn));
  return seenOf(servers, records);
});

export const joinAgents = workflow('joinAgents', function* (run, joining: Joining): Flow<Seen> {
  const outcomes = yield* installAll(run, joining);
  // One host that fails to install does not hold the others back.
  const agents = joining.joiners.flatMap((joiner, index) => ifInstalled(joiner, outcomes[index]));
  const joined = agents.length > 0 ? [yield* run.attempt(startAgents(run, agents, joining))] : [];
  requireAll<unknown>([...outcomes, ...joined], run.identity.cluster);
  return seenOf(joining.joiners, outcomes.map(unwrap));
});

function* installAll(run: Run, { joiners, supplies }: Joining): Flow<Outcome<NodeRecord | undefined>[]> {
  const pending = joiners.filter(({ installed }) => !installed);
  const outcomes = yield* run.all(pending.map(({ fields, ...it }) => installK3s({ ...it, supplies })));
  return joiners.map((joiner) => outcomes[pending.indexOf(joiner)] ?? { ok: true, value: undefined });
}

function ifInstalled(joiner: Joiner, outcome?: Outcome<NodeRecord | undefined>): Joiner[] {
  return outcome?.ok ? [{ ...joiner, record: outcome.value ?? joiner.record }] : [];
}

function* awaitFounder(run: Run, server: Service, others: Joiner[], joining: Joining): Flow {
  const outcome = yield* run.attempt(run.step(server.name, 'start', foundWith(run, server, others, joining)));
  // The agents are waiting for it too.
  if (!outcome.ok) run.haltOthers();
  const { certificateExpiresAt } = unwrap(outcome);
  yield* run.save<K3sState>({ state: { founded: true }, status: { certificatesExpireAt: certificateExpiresAt } });
}

/** Starts the other servers while the founder's API is still coming up, and waits for that. */
function* foundWith(
  run: Run,
  server: Service,
  others: Joiner[],
  { access, timeoutMs }: Joining,
): Flow<{ certificateExpiresAt?: string }> {
  const terms = { step: 'start', timeoutMs };
  // Once they are in etcd, the founder has no quorum and answers nobody until they run.
  if (others.length > 0 && !others.some(({ hasData }) => hasData)) {
    yield* apiReady(run, { access, server, forServers: true }, terms);
  }
  yield* startAll(run, others);
  const joiners = others.map((other) => expectedOf(other, false));
  return yield* apiReady(run, { access, server, joiners }, terms);
}

/** The founder is among those awaited, as new files would restart a k3s that is still starting. */
function* awaitSecond(run: Run, pair: Joiner[], { access, handOver, timeoutMs }: Joining): Flow {
  const nodes = pair.map((server) => expectedOf(server, false));
  yield* run.step(namesOf(pair), 'register', nodesUp(run, { access, nodes }, { step: 'register', timeoutMs }));
  if (handOver) yield* run.activity.changeNode(handOver);
}

function* startAll(run: Run, joiners: Joiner[]): Flow {
  yield* run.checkpoint();
  const starts = joiners.map(({ name, record: { ssh, role } }) =>
    activityCall('startNode', { ...hostOf(run, name, ssh), role }),
  );
  yield* run.step(namesOf(joiners), 'start', allOrFail(run, starts));
}

function* joinServer(run: Run, server: Joiner, { access, timeoutMs }: Joining): Flow {
  yield* run.activity.startNode({ ...hostOf(run, server.name, server.record.ssh), role: 'server' });
  yield* nodesUp(run, { access, nodes: [expectedOf(server, false)] }, { step: 'join', timeoutMs });
}

function* startAgents(run: Run, agents: Joiner[], joining: Joining): Flow {
  // An agent that finds no server backs off for up to ten seconds, so waiting here is quicker.
  const { founder, access, timeoutMs } = joining;
  if (founder) yield* apiReady(run, { access }, { step: 'start', timeoutMs });
  yield* startAll(run, agents);
  yield* run.step(namesOf(agents), 'become ready', becomeReady(run, agents, joining));
}

function* becomeReady(
  run: Run,
  joiners: Joiner[],
  { access, ready, timeoutMs }: Joining,
  started: Joiner[] = [],
): Flow {
  const nodes = joiners.map((joiner) => ({ ...expectedOf(joiner, ready), started: started.includes(joiner) }));
  yield* nodesUp(run, { access, nodes }, { step: 'become ready', timeoutMs });
  yield* run.activity.applyNodeFields({
    access,
    nodes: joiners.map(({ name, fields }) => ({ name, fields, owned: NO_KEYS })),
  });
}

function expectedOf({ name, record, voter }: Joiner, ready: boolean): Expected {
  return { name, role: record.role, ssh: record.ssh, voter, ready };
}

function serviceOf(site: Site, name: string): Service {
  return { name, role: 'server', ssh: site.host(name).ssh };
}

function namesOf(joiners: Joiner[]): string[] {
  return joiners.map(({ name }) => name);
}

function seenOf(nodes: { name: string }[], records: (NodeRecord | undefined)[]): Seen {
  return Object.fromEntries(nodes.flatMap(({ name }, index) => (records[index] ? [[name, records[index]]] : [])));
}
