// What comes after the last node has joined, restarted or left.
import { GarboardError, type Failure } from '../../../shared/errors';
import { earliestExpiry } from '../../../shared/k3s/plan/describe';
import { ailingMembers, expectsReady } from '../../../shared/k3s/plan/plan';
import type { K3sState } from '../../../shared/k3s/state';
import { fieldChanges, keysOf, NO_KEYS } from '../../../shared/kubernetes/fields';
import { byName } from '../../../shared/lists';
import { allOrFail } from '../fan-out';
import type { Flow } from '../run';
import { activityCall } from '../workflow';
import { endpointOf } from './prepare';
import type { Site } from './site';
import { nodesUp } from './waits';

/** Newcomers got their fields as they joined. This also lifts a cordon that an interrupted drain left. */
export function* syncFields(site: Site): Flow {
  const { run, plan } = site;
  const staying = [...plan.members, ...plan.unreachable].map(({ node: { name, fields } }) => ({
    name,
    fields,
    owned: site.nodes.get(name)?.keys ?? NO_KEYS,
  }));
  const nodes = staying.filter(({ name, fields, owned }) => {
    const live = plan.live.get(name);
    if (!live) return plan.members.some(({ node }) => node.name === name);
    return fieldChanges(live, fields, owned).length > 0;
  });
  const names = staying.map(({ name }) => name).filter((name) => plan.live.get(name)?.cordonedByGarboard);
  const access = site.access();
  if (names.length > 0) yield* run.step(names, 'uncordon', run.activity.uncordonNodes({ access, names }));
  if (nodes.length === 0) return;
  const setting = run.activity.applyNodeFields({ access, nodes });
  yield* run.step(run.identity.cluster, 'set annotations, labels and taints', setting);
}

/** Changes that need no restart, such as the server that a node names once the one it joined has gone. */
export function* rewriteFiles(site: Site): Flow {
  const { run, plan, cluster } = site;
  const rewrites = plan.members.filter(({ needs }) => needs === 'rewrite');
  const calls = rewrites.map(({ node, setup }) => activityCall('changeNode', { ...site.host(node.name), setup }));
  const names = rewrites.map(({ node }) => node.name);
  yield* run.step(names, 'update its files', allOrFail(run, calls));
  // A lone founder that made its own CAs was given tokens that could not name them yet.
  if (plan.founding && !cluster.generateCa && !site.settledAnchor) {
    yield* run.activity.changeNode({ ...site.anchor, setup: site.setupForStart(plan.anchor) });
  }
}

const RECOVERY_MS = 60_000;

/** An apply does not succeed over a node that is unwell. Returns what it gave up on. */
export function* awaitAiling(site: Site): Flow<Failure | undefined> {
  const { run, plan, cluster } = site;
  const ready = expectsReady(cluster, plan);
  const nodes = ailingMembers(cluster, plan).map(({ node, ssh }) => {
    return { name: node.name, role: node.role, ssh, voter: site.mustVote(node), ready };
  });
  if (nodes.length === 0) return undefined;
  const remedy = 'All else is applied. See why with `kubectl describe node`, or rebuild it with `--replace`.';
  const terms = { step: 'become ready', timeoutMs: Math.min(cluster.startTimeoutMs, RECOVERY_MS), remedy };
  const waiting = nodesUp(run, { access: site.access(), nodes }, terms);
  const outcome = yield* run.attempt(
    run.step(
      nodes.map(({ name }) => name),
      terms.step,
      waiting,
    ),
  );
  if (!outcome.ok && outcome.failure.code === 'cancelled') throw new GarboardError(outcome.failure);
  return outcome.ok ? undefined : outcome.failure;
}

export function* recordResult(site: Site): Flow {
  const { run, plan, cluster, release } = site;
  const wanted = byName(cluster.nodes);
  const nodes = [...site.nodes].map(([name, record]) => {
    const fields = wanted.get(name)?.fields;
    return [name, { ...record, keys: fields ? keysOf(fields) : record.keys }];
  });
  yield* run.save<K3sState>({
    state: {
      tag: release.tag,
      endpoint: endpointOf(site),
      nodes: Object.fromEntries(nodes) as K3sState['nodes'],
      agentsAreStale: plan.agentsAreStale && plan.unreachable.length > 0,
    },
    status: { version: release.tag, certificatesExpireAt: earliestExpiry(plan.members.map(({ facts }) => facts)) },
  });
}
