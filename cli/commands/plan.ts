import type { Command } from 'commander';
import type { Plan } from '../../shared/api';
import type { AppDocument } from '../../shared/app/spec';
import { parseDocument } from '../../shared/document/parse';
import { toPlan } from '../../shared/plan';
import { presumedSurvey, workloadChanges } from '../../shared/workloads/plan';
import { wishOfApp } from '../../shared/workloads/wish';
import { type InputOptions, usageError, withInputOptions } from '../input/documents';
import { withReplaceOption } from '../operations/change';
import { planFor, type Target } from '../operations/start';
import { openTargets } from '../operations/targets';
import { planLines } from '../output/plan';
import { oneOrList, type OutputOptions, printData, wantsData } from '../output/result';
import { hint, print } from '../output/terminal';
import { isProblem } from '../service/service';

interface Options extends InputOptions, OutputOptions {
  destroy?: boolean;
  replace?: string;
  detailedExitcode?: boolean;
}

export function define(command: Command): void {
  command
    .description('show what apply or destroy would change')
    .argument('[name]', 'the cluster or CLUSTER/APP, with --destroy');
  withReplaceOption(withInputOptions(command, { required: false }))
    .addOption(command.createOption('--destroy', 'plan to destroy it').conflicts('replace'))
    .option('--detailed-exitcode', 'exit with 2 if there are changes')
    .action(plan);
}

async function plan(name: string | undefined, options: Options): Promise<void> {
  if (!options.file && !options.destroy) throw usageError('plan', 'needs -f FILE, or --destroy and a name');
  const action = options.destroy ? 'destroy' : 'apply';
  const { service, targets } = await openTargets(options, name);
  const plans: (Plan & { name: string })[] = [];
  for (const target of targets) {
    const result = await planFor(service, target, { action, replace: options.replace }).catch((error: unknown) => {
      const awaitsItsCluster =
        isProblem(error, 404) && action === 'apply' && plans.some((it) => target.name.startsWith(`${it.name}/`));
      if (awaitsItsCluster) return planFromDocument(target);
      throw error;
    });
    plans.push({ name: target.name, ...result });
    if (!wantsData(options)) print(planLines(target.name, result));
    if (result.needsApproval) hint(`To approve these losses, give ${action} --approve ${result.digest}`);
  }
  if (wantsData(options)) await printData(oneOrList(plans, targets.length), options);
  if (options.detailedExitcode && plans.some(({ changes }) => changes.length > 0)) process.exitCode = 2;
}

/** For an app whose cluster the same files are yet to create. */
function planFromDocument({ document }: Target): Plan {
  const parsed = parseDocument(document);
  const wish = wishOfApp(parsed.document as AppDocument);
  const notes = [...parsed.warnings, 'its cluster does not exist yet, so it is planned from its document alone'];
  return toPlan(workloadChanges(wish, presumedSurvey(wish)), notes, undefined);
}
