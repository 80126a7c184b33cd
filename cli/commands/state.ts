import { writeFile } from 'node:fs/promises';
import type { Command } from 'commander';
import { GarboardError } from '../../shared/errors';
import { jsonIn } from '../../shared/json';
import { parseExport, requireStrong, type StateExport } from '../../shared/state-export';
import { nameOfFile, readText, STDIN, systemCause } from '../input/text';
import { askUnseen, canAsk } from '../output/question';
import { type OutputOptions, printData, printResult } from '../output/result';
import { hint } from '../output/terminal';
import { Service } from '../service/service';

export function define(command: Command): void {
  command.description('back a cluster up, or move it to another service');
  command
    .command('export')
    .description("write a cluster's record and secrets, encrypted under a passphrase")
    .argument('<name>', 'the cluster')
    .option('-f, --file <file>', 'a new file to write, in place of standard output')
    .action(exportState);
  command
    .command('import')
    .description('take a cluster over from an export, and touch nothing')
    .requiredOption('-f, --file <file>', 'the export; - is standard input')
    .action(importState);
}

async function exportState(name: string, options: OutputOptions & { file?: string }): Promise<void> {
  const { file = STDIN } = options;
  const document = { passphrase: await readPassphrase({ isNew: true }) };
  const service = await Service.connect();
  const exported = await service.json<StateExport>({ method: 'POST', path: ['clusters', name, 'export'], document });
  if (file === STDIN) return printData(exported, { output: 'json' });
  // Elsewhere -f names a document, so a slip must not replace one.
  await writeFile(file, `${JSON.stringify(exported, null, 2)}\n`, { flag: 'wx', mode: 0o600, flush: true }).catch(
    (error: unknown) => {
      const cause = `cannot be written: ${systemCause(error)}`;
      throw new GarboardError({ code: 'unwritable-file', subject: file, cause, remedy: 'Name a new file.' });
    },
  );
  await printResult({ cluster: name, file }, options, () => [`Exported ${name} to ${file}.`]);
}

async function importState(options: OutputOptions & { file: string }): Promise<void> {
  const exported = parseExport(jsonIn(await readText(options.file)), nameOfFile(options.file));
  const { cluster, exportedAt } = exported;
  const document = { export: exported, passphrase: await readPassphrase({ isNew: false }) };
  const service = await Service.connect();
  const result = await service.json({ method: 'POST', path: ['clusters', cluster, 'import'], document });
  await printResult(result, options, () => [`Imported ${cluster} as it was at ${exportedAt}.`]);
  hint(`If another service still has it, run \`garboard forget ${cluster}\` there.`);
}

async function readPassphrase({ isNew }: { isNew: boolean }): Promise<string> {
  const given = process.env.GARBOARD_PASSPHRASE;
  if (given) return given;
  const refusal = (cause: string, remedy?: string): GarboardError =>
    new GarboardError({ code: 'usage', subject: 'the passphrase', cause, remedy });
  if (!canAsk()) throw refusal('there is no terminal to ask for it', 'Set GARBOARD_PASSPHRASE.');
  const typed = await askUnseen('Passphrase:');
  if (!isNew) return typed;
  requireStrong(typed);
  if (typed !== (await askUnseen('Once more:'))) throw refusal('the two differ, so nothing was exported');
  return typed;
}
