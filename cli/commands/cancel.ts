import type { Command } from 'commander';
import { GarboardError } from '../../shared/errors';
import { titleOf } from '../../shared/words';
import { findOperations, isRunning } from '../operations/find';
import { follow } from '../operations/follow';
import { type OutputOptions, printResult } from '../output/result';
import { linesOf } from '../output/terminal';
import { Service } from '../service/service';

export function define(command: Command): void {
  command
    .description("end a cluster's operation at its next safe step")
    .argument('<name>', "the cluster, or an operation's id")
    .action(cancel);
}

async function cancel(name: string, options: OutputOptions): Promise<void> {
  const service = await Service.connect();
  const [operation, ...others] = (await findOperations(service, name)).filter(isRunning);
  if (!operation)
    throw new GarboardError({ code: 'not-running', subject: name, cause: 'has no running operation to cancel' });
  if (others.length > 0) {
    const remedy = `Name one: ${[operation, ...others].map((each) => `${each.id} (${titleOf(each)})`).join(', ')}.`;
    throw new GarboardError({ code: 'usage', subject: name, cause: 'has several running operations', remedy });
  }
  // Following releases a paused operation, which must find the request waiting for it.
  await service.text({ method: 'POST', path: ['operations', operation.id, 'cancel'] });
  const ended = await follow(service, operation);
  const outcome =
    ended.status === 'cancelled' ? 'was cancelled.' : `ended first: ${ended.problem?.detail ?? ended.status}`;
  await printResult(ended, options, () => linesOf(`${titleOf(ended)} ${outcome}`));
}
