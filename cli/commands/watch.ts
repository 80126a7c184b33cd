import type { Command } from 'commander';
import { GarboardError } from '../../shared/errors';
import { findOperations, isRunning } from '../operations/find';
import { follow } from '../operations/follow';
import { report } from '../operations/report';
import type { OutputOptions } from '../output/result';
import { Service } from '../service/service';

export function define(command: Command): void {
  command
    .description("follow a cluster's operation, resuming it if it is paused, or show how the last one went")
    .argument('<name>', "the cluster, or an operation's id")
    .action(async (name: string, options: OutputOptions) => {
      const service = await Service.connect();
      await service.release({ cluster: name });
      const operations = await findOperations(service, name);
      const operation = operations.find(isRunning) ?? operations[0];
      if (!operation)
        throw new GarboardError({ code: 'not-found', subject: name, cause: 'has no operation on record' });
      await report(await follow(service, operation), options);
    });
}
