import { writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { Command } from 'commander';
import { quote } from 'shlex';
import { parse } from 'yaml';
import { jsonSchemaOf } from '../../shared/document/json-schema';
import { type KindName, kinds } from '../../shared/kinds';
import { isDnsLabel } from '../../shared/kubernetes/syntax';
import { usageError } from '../input/documents';
import { systemCause } from '../input/text';
import { type OutputOptions, printVerbatim } from '../output/result';
import { hint } from '../output/terminal';

interface Options extends OutputOptions {
  name: string;
  file?: string;
}

export function define(command: Command): void {
  command
    .description('write a document to start from')
    .addArgument(command.createArgument('[kind]').choices(Object.keys(kinds)).default('k3s'))
    .option('--name <name>', "the document's name", 'example')
    .option('-f, --file <file>', 'write it to this new file, and its schema beside it')
    .action(init);
}

async function init(kind: KindName, { name, file, output }: Options): Promise<void> {
  if (!isDnsLabel(name)) throw usageError('--name', 'must be a DNS label: lower-case letters, digits and hyphens');
  const schemaFile = `garboard-${kind}.schema.json`;
  const yaml = `# yaml-language-server: $schema=./${schemaFile}\n${kinds[kind].example(name)}`;
  const text = output === 'json' || file?.endsWith('.json') ? toJson(parse(yaml, { merge: true })) : yaml;
  if (file === undefined) {
    printVerbatim(text);
    if (text === yaml)
      hint(`For completion in an editor, save the schema beside it: garboard schema ${kind} > ${schemaFile}`);
    return;
  }
  await writeFile(file, text, { flag: 'wx' }).catch((error: unknown) => {
    throw usageError(file, `was not written: ${systemCause(error)}`);
  });
  await writeFile(join(dirname(file), schemaFile), toJson(jsonSchemaOf(kind)));
  hint(`Wrote ${file} and ${schemaFile}. Fill it in, then run: garboard plan -f ${quote(file)}`);
}

function toJson(value: unknown): string {
  return `${JSON.stringify(value, null, 2)}\n`;
}
