import type { Command } from 'commander';
import type { Operation, Snapshot } from '../../shared/api';
import { follow } from '../operations/follow';
import { report } from '../operations/report';
import { clusterTarget, run, succeeded } from '../operations/start';
import { type OutputOptions, printResult } from '../output/result';
import { table } from '../output/terminal';
import { Service } from '../service/service';

interface SnapshotList {
  snapshots: Snapshot[];
}

export function define(command: Command): void {
  command
    .description("take a snapshot of a cluster's datastore, or list them")
    .argument('<name>', 'the cluster')
    .option('--name <name>', 'what to call the snapshot')
    .addOption(command.createOption('--list', 'list the snapshots').conflicts('name'))
    .action(async (cluster: string, options: OutputOptions & { list?: boolean; name?: string }) => {
      const service = await Service.connect();
      if (options.list) return list(service, cluster, options);
      const route = { method: 'POST', below: 'snapshots', query: { name: options.name } } as const;
      await report(await run(service, clusterTarget(cluster), route), options);
    });
}

async function list(service: Service, cluster: string, options: OutputOptions): Promise<void> {
  const answer = await service.json<SnapshotList | Operation>({ path: ['clusters', cluster, 'snapshots'] });
  // A listing that is slow comes back as an operation.
  const result = 'snapshots' in answer ? answer : (succeeded(await follow(service, answer)).result as SnapshotList);
  const rows = result.snapshots.map(({ name, node, size, createdAt, location }) => [
    name,
    node,
    `${(size / 2 ** 20).toFixed(1)} MB`,
    createdAt,
    location,
  ]);
  await printResult(result, options, () => table([['NAME', 'NODE', 'SIZE', 'CREATED', 'LOCATION'], ...rows]));
}
