import type { Command } from 'commander';
import type { AppView } from '../../shared/api';
import { GarboardError } from '../../shared/errors';
import { namedTarget } from '../operations/start';
import { type OutputOptions, printData, printVerbatim, wantsData } from '../output/result';
import { Service } from '../service/service';

export function define(command: Command): void {
  command
    .description('print the outputs of a cluster or an app, the secret ones too')
    .argument('<name>', 'the cluster, or CLUSTER/APP')
    .argument('[output]', 'print only this one; text comes without quotes')
    .action(async (name: string, key: string | undefined, options: OutputOptions) => {
      const service = await Service.connect();
      const { path } = namedTarget(name);
      const outputs: Record<string, unknown> = name.includes('/')
        ? (await service.json<AppView>({ path })).outputs
        : await service.json({ path: [...path, 'outputs'] });
      if (key !== undefined && !Object.hasOwn(outputs, key)) {
        const remedy = `It has: ${Object.keys(outputs).join(', ')}.`;
        throw new GarboardError({ code: 'not-found', subject: name, cause: `has no output called ${key}`, remedy });
      }
      const value = key === undefined ? outputs : outputs[key];
      if (typeof value === 'string' && !wantsData(options)) printVerbatim(value);
      else await printData(value, options);
    });
}
