import type { Command } from 'commander';
import { report } from '../operations/report';
import { clusterTarget, run } from '../operations/start';
import type { OutputOptions } from '../output/result';
import { Service } from '../service/service';

export function define(command: Command): void {
  command
    .description("renew a cluster's certificates or its token, restarting the nodes in turn")
    .argument('<name>', 'the cluster')
    .addArgument(command.createArgument('<what>', 'what to renew').choices(['certificates', 'token']))
    .action(async (name: string, what: string, options: OutputOptions) => {
      const route = { method: 'POST', below: 'rotate', query: { what } } as const;
      await report(await run(await Service.connect(), clusterTarget(name), route), {
        ...options,
        about: `${name}, ${what}`,
      });
    });
}
