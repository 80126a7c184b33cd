import type { Command } from 'commander';
import { report } from '../operations/report';
import { clusterTarget, run } from '../operations/start';
import { canAsk, confirm } from '../output/question';
import type { OutputOptions } from '../output/result';
import { Service } from '../service/service';

export function define(command: Command): void {
  command
    .description('drop the record of a cluster, or of one node, and touch nothing')
    .argument('<name>', 'the cluster')
    .option('--node <node>', 'forget only this node')
    .option('-y, --yes', 'do not ask')
    .action(async (name: string, options: OutputOptions & { node?: string; yes?: boolean }) => {
      const { node, yes } = options;
      const service = await Service.connect();
      if (!yes && canAsk()) {
        const what = node === undefined ? `${name} and the keys kept for it` : `the node ${node} of ${name}`;
        await confirm(name, `Forget ${what}? Whatever runs there keeps running.`, { loss: true });
      }
      const route = { method: 'POST', below: 'forget', query: { node } } as const;
      await report(await run(service, clusterTarget(name), route), {
        ...options,
        about: node && `${name}, node ${node}`,
      });
    });
}
