// What comes before any node joins, restarts or leaves.
import { sameJson } from '../../../shared/json';
import type { K3sNode } from '../../../shared/k3s/cluster';
import { apiPort, apiUrl } from '../../../shared/k3s/config';
import type { Architecture } from '../../../shared/k3s/host';
import { declaredCredentials } from '../../../shared/k3s/plan/plan';
import { sendsSnapshotsOffHost } from '../../../shared/k3s/snapshots';
import type { K3sState, NodeRecord } from '../../../shared/k3s/state';
import { keysOf, mergeKeys, NO_KEYS } from '../../../shared/kubernetes/fields';
import { allOrFail } from '../fan-out';
import type { Flow } from '../run';
import { activityCall } from '../workflow';
import { restartNode, restartOf } from './restart';
import { recordOf, type Site } from './site';
import { apiReady } from './waits';

/** Records the credentials before a host gets them, and a field's key before a node gets the field. */
export function* recordIntent(site: Site, recorded: Partial<K3sState>): Flow {
  const { cluster, plan, credentials, release } = site;
  const staying = [...plan.members, ...plan.unreachable].map((it): [string, NodeRecord] => {
    const former = site.nodes.get(it.node.name);
    const keys = mergeKeys(former?.keys ?? NO_KEYS, keysOf(it.node.fields));
    const record = recordOf(it, { phase: 'member', keys });
    return [it.node.name, { ...record, machineId: record.machineId ?? former?.machineId }];
  });
  const state = {
    credentials,
    fixed: plan.fixed,
    tag: recorded.founded ? recorded.tag : release.tag,
    declared: recorded.declared ?? declaredCredentials(cluster),
    founded: !plan.founding,
    endpoint: plan.departures.some(({ role }) => role === 'server')
      ? endpointOf(site, plan.anchor)
      : (recorded.endpoint ?? endpointOf(site)),
    agentsAreStale: plan.agentsAreStale,
    inherited: cluster.inherited,
    offHostSnapshots: recorded.offHostSnapshots || sendsSnapshotsOffHost(cluster),
  };
  const changed = staying.filter(([name, record]) => !sameJson(record, site.nodes.get(name)));
  if (changed.length === 0 && sameJson({ ...recorded, ...state }, recorded)) return;
  yield* site.record(Object.fromEntries(changed), state);
}

/** By default that of the first server that answered. An address that the document names wins. */
export function endpointOf({ cluster, plan }: Site, server?: K3sNode): string {
  const silent = plan.unreachable.map(({ node }) => node);
  const first = server ?? cluster.nodes.find((node) => node.role === 'server' && !silent.includes(node)) ?? plan.anchor;
  return apiUrl(cluster.apiHost ?? first.ssh.host, apiPort(first));
}

export function* claimAdopted(site: Site): Flow {
  const names = site.plan.members.filter(({ adopted }) => adopted).map(({ node }) => node.name);
  const claims = names.map((name) => activityCall('claimHost', { ...site.host(name), takeOver: true }));
  yield* site.run.step(names, 'adopt', allOrFail(site.run, claims));
}

/** All at once: they serve nothing, and none may come up until a quorum does. */
export function* startStoppedServers(site: Site): Flow {
  const { run, plan, cluster } = site;
  const stopped = plan.members.filter(({ node, needs }) => node.role === 'server' && needs === 'start');
  if (stopped.length === 0) return;
  const starts = stopped.map((server) => ({ ...restartOf(site, server), tag: undefined, expect: undefined }));
  yield* allOrFail(run, starts.map(restartNode));
  const server = { name: plan.anchor.name, role: 'server', ssh: site.anchor.ssh } as const;
  yield* apiReady(run, { access: site.access(), server }, { step: 'start', timeoutMs: cluster.startTimeoutMs });
  if (stopped.some(({ node }) => node === plan.anchor)) yield* site.handOver();
}

/** Every host has the new binary, verified, before the first one restarts. */
export function* stageUpgrade(site: Site): Flow {
  const { run, plan, release, cluster } = site;
  const outdated = plan.members.filter(({ upgrade }) => upgrade);
  const stagings = outdated.map(({ node, facts, setup: { env } }) => {
    const architecture = facts.architecture as Architecture;
    const { delivery } = cluster.release;
    return activityCall('stageRelease', { ...site.host(node.name), release, architecture, delivery, env });
  });
  const names = outdated.map(({ node }) => node.name);
  yield* run.step(names, `stage ${release.tag}`, allOrFail(run, stagings));
}

/** k3s moves its data when it starts with `cluster-init`. */
export function* moveToEtcd(site: Site): Flow {
  const { run, plan } = site;
  const server = plan.members.find(({ node }) => node === plan.anchor);
  if (!plan.movesToEtcd || !server) return;
  yield* run.step(server.node.name, 'copy the SQLite data', run.activity.copySqlite(site.anchor));
  yield* run.call(restartNode({ ...restartOf(site, server), tag: undefined, force: run.identity.operation }));
}
