import type { Command } from 'commander';
import { isDnsLabel } from '../../shared/kubernetes/syntax';
import { repeated, usageError } from '../input/documents';
import { oneOrList, type OutputOptions, printData } from '../output/result';
import { inform } from '../output/terminal';
import type { Call, CallOptions } from '../terraform/calls';
import { moduleKinds, modules } from '../terraform/modules';

interface Options extends OutputOptions, CallOptions {
  file?: string[];
  name?: string;
  cluster?: string;
}

export function define(command: Command): void {
  command
    .description("turn the Terraform modules' calls into documents, offline")
    .argument('[paths...]', 'a Terraform folder, a .tf or .tfvars file, evaluated JSON, or - for standard input')
    .option('-f, --file <path>', 'the same as a path; may be repeated', repeated)
    .option('--var-file <file>', "as Terraform's -var-file; may be repeated", repeated)
    .addOption(
      command
        .createOption('--kind <kind>', 'only this kind; also for calls that do not say theirs')
        .choices(moduleKinds),
    )
    .option('--name <name>', "the document's name, if there is one document")
    .option('--cluster <name>', 'the cluster that the apps run on')
    .action(importCalls);
}

async function importCalls(given: string[], options: Options): Promise<void> {
  const [{ readCalls }, { draftOf }, advice] = await Promise.all([
    import('../terraform/calls'),
    import('../terraform/draft'),
    import('../terraform/advice'),
  ]);
  const paths = [...given, ...(options.file ?? [])];
  if (paths.length === 0)
    throw usageError('nothing is named', 'give a Terraform folder or file, as in: garboard import .');
  const [calls, skipped]: [Call[], string[]] = [[], []];
  for (const path of paths) calls.push(...(await readCalls(path, options, skipped)));
  if (calls.length === 0) {
    const seen = skipped.length > 0 ? ` (seen: ${skipped.join(', ')})` : '';
    const remedy = 'For a copy of one under another name, give --kind.';
    throw usageError(paths.join(', '), `has no call of a module that Garboard replaces${seen}`, remedy);
  }
  if (options.name && calls.length > 1) throw usageError('--name', `names one document, and there are ${calls.length}`);

  // Documents are applied in order, so clusters come first.
  const clusters = calls.filter(({ kind }) => kind !== 'app');
  const ordered = [...clusters, ...calls.filter((call) => !clusters.includes(call))];
  const names = options.name ? [options.name] : namesOf(ordered);
  const cluster = options.cluster ?? (clusters.length === 1 ? names[0] : undefined);
  const drafts = [];
  for (const [index, call] of ordered.entries()) {
    drafts.push(
      await draftOf(call, { name: names[index] ?? '', ...(index >= clusters.length && cluster && { cluster }) }),
    );
  }

  const documents = drafts.map(({ document }) => document);
  if (options.output === 'json') await printData(oneOrList(documents, documents.length), options);
  for (const [index, document] of options.output === 'json' ? [] : documents.entries()) {
    if (index > 0) process.stdout.write('---\n');
    await printData(document, options);
  }
  const others = skipped.map((block) => `${block} was not imported, and stays with Terraform.`);
  inform('', drafts.flatMap(advice.adviceOn), others, others.length > 0 ? [''] : [], advice.adoptionSteps(drafts));
}

/** What the module names the thing, or else the block's label, which is unique in its folder. */
function namesOf(calls: Call[]): string[] {
  const asLabel = (text: string): string =>
    text
      .toLowerCase()
      .replace(/[^a-z0-9]+/g, '-')
      .slice(0, 63)
      .replace(/^-|-$/g, '');
  const own = calls.map(({ kind, inputs }) => inputs[modules[kind]?.namedBy ?? '']);
  return calls.map(({ kind, label = kind }, index) => {
    const name = own[index];
    const isUsable =
      typeof name === 'string' && isDnsLabel(asLabel(name)) && own.indexOf(name) === own.lastIndexOf(name);
    return asLabel(isUsable ? name : label);
  });
}
