// What `apply`, `destroy` and `restore` share: show the plan and ask where there is a terminal, then carry it out.
import type { Command } from 'commander';
import type { Operation } from '../../shared/api';
import { titleOf } from '../../shared/words';
import { type InputOptions, usageError } from '../input/documents';
import { planLines } from '../output/plan';
import { canAsk, confirm } from '../output/question';
import { oneOrList, type OutputOptions, printData, wantsData } from '../output/result';
import { inform, warn } from '../output/terminal';
import { isProblem, type Service } from '../service/service';
import { follow } from './follow';
import { announce } from './report';
import { planFor, type Route, start, type Target } from './start';
import { openTargets } from './targets';

export interface ChangeOptions extends InputOptions, OutputOptions {
  yes?: boolean;
  approve?: string;
  wait: boolean;
}

export interface ChangeRequest extends Route {
  action: 'apply' | 'destroy' | 'restore';
  name?: string;
}

export function withChangeOptions(command: Command): Command {
  return command
    .option('-y, --yes', 'do not ask; approves no loss')
    .option('--approve <digest>', 'approve the losses in the plan with this digest, or "all"')
    .option('--no-wait', 'print the operation and leave it to the service');
}

export function withReplaceOption(command: Command): Command {
  return command.option(
    '--replace <node>',
    'rebuild this node; may be repeated',
    (node: string, earlier: string | undefined) => (earlier ? `${earlier},${node}` : node),
  );
}

export async function change(request: ChangeRequest, options: ChangeOptions): Promise<void> {
  const { service, targets } = await openTargets(options, request.name);
  if (!options.wait && !service.runsUnattended) {
    throw usageError(
      '--no-wait',
      'the operation would pause as this command ends',
      'Run `garboard serve` first, or set GARBOARD_URL.',
    );
  }

  const operations: Operation[] = [];
  try {
    // Later documents may build on earlier ones, so they go first and nothing follows a failure.
    for (const target of request.action === 'destroy' ? targets.toReversed() : targets) {
      const operation = await changeOne(service, target, request, options);
      operations.push(operation);
      if (!announce(operation, { ...options, repeatable: true })) break;
    }
  } finally {
    if (wantsData(options) && operations.length > 0) await printData(oneOrList(operations, targets.length), options);
  }
}

async function changeOne(
  service: Service,
  target: Target,
  request: ChangeRequest,
  options: ChangeOptions,
): Promise<Operation> {
  const { action, method, below, query } = request;
  const approve = options.approve ?? (options.yes || !canAsk() ? undefined : await ask(service, target, request));
  const send = (): Promise<Operation> => start(service, target, { method, below, query: { ...query, approve } });
  const operation = await send().catch(async (error: unknown) => {
    if (await finishPaused(service, action, error)) return send();
    throw error;
  });
  // What else is paused, such as a request that was never admitted, now meets the lease and ends.
  await service.release({ cluster: operation.cluster });
  return options.wait ? follow(service, operation) : operation;
}

/**
 * If the request was refused because of a paused operation, sees that one to its end. An `apply` never carries on
 * with a destroy or a restore: whoever interrupted one and then applies wants the cluster kept.
 */
async function finishPaused(service: Service, action: ChangeRequest['action'], refusal: unknown): Promise<boolean> {
  const id = isProblem(refusal, 409) ? refusal.problem.operation?.split('/').at(-1) : undefined;
  if (id === undefined || action === 'restore' || service.runsUnattended) return false;
  const other = await service.json<Operation>({ path: ['operations', id] });
  if (action === 'apply' && ['destroy', 'restore'].includes(other.action)) return false;
  if (!(await service.release({ operation: id }))) return false;
  inform(`First finishing the paused ${titleOf(other)}.`);
  const { problem } = await follow(service, other);
  if (problem) warn(`the paused ${titleOf(other)} failed: ${problem.detail}`);
  return true;
}

/** Resolves to the digest of the plan that the user saw and agreed to. */
async function ask(service: Service, target: Target, { action, query }: ChangeRequest): Promise<string | undefined> {
  const plan = await planFor(service, target, { ...query, action });
  if (plan.changes.length === 0 && action === 'apply') return undefined;
  inform(planLines(target.name, plan));
  await confirm(target.name, `Go ahead and ${action} ${target.name}?`, { loss: plan.needsApproval });
  return plan.digest;
}
