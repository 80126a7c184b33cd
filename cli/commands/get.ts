import type { Command } from 'commander';
import type { AppStatus, AppView, Cluster, ClusterList } from '../../shared/api';
import { driftOf, relativeTime } from '../../shared/words';
import { namedTarget } from '../operations/start';
import { type OutputOptions, printResult } from '../output/result';
import { hint, type Line, table } from '../output/terminal';
import { Service } from '../service/service';

type Summary = ClusterList['clusters'][number];

export function define(command: Command): void {
  command
    .description('list the clusters, or show one, or one of its apps')
    .argument('[name]', 'the cluster, or CLUSTER/APP')
    .action(get);
}

async function get(name: string | undefined, options: OutputOptions): Promise<void> {
  const service = await Service.connect();
  const phaseOf = ({ status, runningOperations }: Summary): string =>
    runningOperations.length > 0 && service.host === 'this-command' ? `${status.phase} (paused)` : status.phase;

  if (name === undefined) {
    const list = await service.json<ClusterList>({ path: ['clusters'] });
    await printResult(list, options, () => listLines(list, phaseOf));
    if (list.clusters.length === 0) hint('There are no clusters yet. Start with: garboard init -f cluster.yaml');
    return;
  }
  if (name.includes('/')) {
    const app = await service.json<AppView>({ path: namedTarget(name).path });
    return printResult(app, options, () => appLines([app.status]));
  }
  const cluster = await service.json<Cluster>({ path: ['clusters', name] });
  await printResult(cluster, options, () => clusterLines(cluster, phaseOf(cluster)));
  if (cluster.runningOperations.length > 0) hint(`Go on with: garboard watch ${name}`);
  else if (cluster.status.phase === 'failed') hint(`See why with: garboard watch ${name}`);
}

function listLines({ clusters }: ClusterList, phaseOf: (cluster: Summary) => string): Line[] {
  const rows = clusters.map((cluster) => {
    const { name, kind, status } = cluster;
    return [
      name,
      kind,
      phaseOf(cluster),
      status.version ?? '-',
      `${status.nodes?.length ?? '-'}`,
      driftOf(status, Date.now()),
    ];
  });
  return rows.length === 0 ? [] : table([['NAME', 'KIND', 'STATUS', 'VERSION', 'NODES', 'DRIFT'], ...rows]);
}

function clusterLines({ name, kind, status, runningOperations }: Cluster, phase: string): Line[] {
  const { version, nodes = [], apps = [], certificatesExpireAt: expiry, drift } = status;
  const facts = [
    ['Name:', name],
    ['Kind:', kind],
    ['Status:', phase],
    ...runningOperations.map((id) => ['Operation:', id]),
    ...(version ? [['Version:', version]] : []),
    ...(expiry ? [['Certificates:', `expire ${expiry.slice(0, 10)} (${relativeTime(expiry, Date.now())})`]] : []),
    ['Drift:', driftOf(status, Date.now())],
    ...[...(drift?.changes ?? []), ...(drift?.error?.split('\n') ?? [])].map((line) => ['', line]),
  ];
  const rows = nodes.map((node) => [node.name, node.role, node.address ?? '-']);
  return [
    ...table(facts),
    ...(rows.length > 0 ? ['', ...table([['NODE', 'ROLE', 'ADDRESS'], ...rows])] : []),
    ...(apps.length > 0 ? ['', ...appLines(apps)] : []),
  ];
}

function appLines(apps: AppStatus[]): Line[] {
  const rows = apps.map(({ name, namespace, phase, ready, replicas, revision, checkedAt, urls }) => [
    name,
    namespace,
    phase,
    checkedAt ? `${ready}/${replicas} (${relativeTime(checkedAt, Date.now())})` : '-',
    `${revision ?? '-'}`,
    urls.join(' ') || '-',
  ]);
  return table([['APP', 'NAMESPACE', 'STATUS', 'READY', 'REVISION', 'URLS'], ...rows]);
}
