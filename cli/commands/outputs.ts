import type { Command } from 'commander';
import { GarboardError } from '../../shared/errors';
import { type OutputOptions, printData, printVerbatim, wantsData } from '../output/result';
import { Service } from '../service/service';

export function define(command: Command): void {
  command
    .description("print a cluster's outputs, the secret ones too")
    .argument('<name>', 'the cluster')
    .argument('[output]', 'print only this one; text comes without quotes')
    .action(async (name: string, key: string | undefined, options: OutputOptions) => {
      const service = await Service.connect();
      const outputs = await service.json<Record<string, unknown>>({ path: ['clusters', name, 'outputs'] });
      if (key !== undefined && !Object.hasOwn(outputs, key)) {
        const remedy = `It has: ${Object.keys(outputs).join(', ')}.`;
        throw new GarboardError({ code: 'not-found', subject: name, cause: `has no output called ${key}`, remedy });
      }
      const value = key === undefined ? outputs : outputs[key];
      if (typeof value === 'string' && !wantsData(options)) printVerbatim(value);
      else await printData(value, options);
    });
}
