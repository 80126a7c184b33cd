import { quote } from 'shlex';
import type { Action, Operation } from '../../shared/api';
import { isRecord } from '../../shared/json';
import { duration, subjectOf, titleOf } from '../../shared/words';
import { countChanges, noteLines, planLines } from '../output/plan';
import { type OutputOptions, printData, wantsData } from '../output/result';
import { hint, inform, linesOf, print } from '../output/terminal';

const APPROVAL_REQUIRED = 'urn:garboard:problem:approval-required';

const DONE: Record<Action, string> = {
  apply: 'applied',
  destroy: 'destroyed',
  forget: 'forgotten',
  snapshot: 'snapshot taken',
  'list-snapshots': 'snapshots listed',
  restore: 'restored',
  rotate: 'rotated',
};

export interface Reporting extends OutputOptions {
  /** This command started the operation, so the same command with `--approve` is the one that approves it. */
  repeatable?: boolean;
  /** What it was done to, if not to the whole cluster. */
  about?: string;
}

/** Says how an operation went, and makes the command fail unless it went well. Returns whether it did. */
export function announce(operation: Operation, options: Reporting): boolean {
  const { status, cluster, plan } = operation;
  const about = options.about ?? subjectOf(operation);
  if (status !== 'running' && status !== 'succeeded') {
    explainFailure(operation, options);
    process.exitCode = 1;
    return false;
  }
  if (plan) inform(noteLines(plan));
  if (!wantsData(options))
    print([status === 'running' ? operation.id : { text: summaryOf(about, operation), style: 'green' }]);
  if (status === 'running') hint(`Follow it with: garboard watch ${cluster}`);
  else if (
    plan?.changes.some(({ action, resource }) => resource === 'cluster' && ['create', 'adopt'].includes(action))
  ) {
    hint(`Use it with: garboard kubeconfig ${cluster} --merge --use`);
  }
  return true;
}

export async function report(operation: Operation, options: Reporting): Promise<void> {
  announce(operation, options);
  if (wantsData(options)) await printData(operation, options);
}

function summaryOf(
  about: string,
  { action, planOnly, plan, result, startedAt, endedAt = startedAt }: Operation,
): string {
  const counted = planOnly || action === 'apply' || action === 'destroy';
  const changes = plan && counted ? countChanges(plan, planOnly ? 'planned' : 'done') : undefined;
  if (changes === '' && action === 'apply') return `${about}: no changes.`;
  const detail = changes ?? (isRecord(result) && typeof result.name === 'string' ? result.name : '');
  const time = duration(Date.parse(endedAt) - Date.parse(startedAt));
  return `${about}: ${planOnly ? 'planned' : DONE[action]} in ${time}${detail && ` (${detail})`}.`;
}

function explainFailure(operation: Operation, { repeatable }: Reporting): void {
  const { action, status, plan, problem } = operation;
  const subject = subjectOf(operation);
  if (problem?.type === APPROVAL_REQUIRED && plan) {
    inform(planLines(subject, plan), { text: `error: ${problem.detail}`, style: 'red' });
    hint(
      repeatable
        ? `Approve it with: ${approvingCommand(plan.digest)}`
        : `Approve it by running the ${action} again with --approve ${plan.digest}`,
    );
    return;
  }
  const outcome = `${titleOf(operation)} ${status === 'failed' ? status : `was ${status}`}`;
  inform(plan ? noteLines(plan) : [], linesOf(`error: ${outcome}${problem ? `: ${problem.detail}` : '.'}`, 'red'));
}

function approvingCommand(digest: string): string {
  const words = process.argv.slice(2);
  const kept = words.filter((word, index) => !/^--approve(=|$)/.test(word) && words[index - 1] !== '--approve');
  return ['garboard', ...kept, '--approve', digest].map(quote).join(' ');
}
