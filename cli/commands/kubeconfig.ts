import type { Command } from 'commander';
import { parse } from 'yaml';
import { mergeKubeconfig, type MergeOptions } from '../kubeconfig-merge';
import { type OutputOptions, printData, printResult, printVerbatim } from '../output/result';
import { hint } from '../output/terminal';
import { Service } from '../service/service';

interface Options extends OutputOptions, MergeOptions {
  merge?: boolean;
  ttl?: string;
}

export function define(command: Command): void {
  command
    .description("print a cluster's kubeconfig, or add it to yours")
    .argument('<name>', 'the cluster')
    .option('--ttl <duration>', 'issue credentials that expire after this long, such as 1h')
    .option('--merge', 'add it to the file that kubectl reads')
    .addOption(command.createOption('--use', 'merge, and make it the current context').implies({ merge: true }))
    .addOption(
      command
        .createOption('--overwrite', "merge, replacing another cluster's entries of the same name")
        .implies({ merge: true }),
    )
    .action(kubeconfig);
}

async function kubeconfig(name: string, options: Options): Promise<void> {
  const service = await Service.connect();
  const text = await service.text({ path: ['clusters', name, 'kubeconfig'], query: { ttl: options.ttl } });
  if (!options.merge) return options.output === 'json' ? printData(parse(text), options) : printVerbatim(text);
  const merged = await mergeKubeconfig(text, options);
  await printResult(merged, options, () => [`Wrote the context ${merged.context} to ${merged.file}.`]);
  if (!merged.current) hint(`Switch to it with: kubectl config use-context ${merged.context}`);
}
