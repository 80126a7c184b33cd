import { dirname } from 'node:path';
import type { Command } from 'commander';
import { type Failure, GarboardError, type Path, toFailure } from '../../shared/errors';
import { isRecord } from '../../shared/json';
import { withManifestModes } from './file-modes';
import { isTfvars, parseTfvars } from './hcl';
import { nameOfFile, readText, STDIN } from './text';
import { type Parsed, parseYaml } from './yaml';

export interface InputOptions {
  file?: string[];
  kind?: string;
  name?: string;
}

/** A document as the user wrote it. */
export interface Input {
  raw: unknown;
  /** The file held only a module's inputs, which became the `spec`. */
  bare: boolean;
  /** Where its relative paths start. */
  folder: string;
  /** `file:line` */
  locate(path: Path): string;
}

/** Collects an option that may be given several times. */
export function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function withInputOptions(command: Command, { required }: { required: boolean }): Command {
  const file = command
    .createOption('-f, --file <file>', 'YAML or JSON documents, or - for standard input; may be repeated')
    .argParser(repeated);
  return command
    .addOption(file.makeOptionMandatory(required))
    .option('--kind <kind>', "with --name: the file holds the bare inputs of this kind's module")
    .option('--name <name>', 'with --kind: the name to give them; CLUSTER/APP for an app');
}

export function usageError(subject: string, cause: string, remedy?: string): GarboardError {
  return new GarboardError({ code: 'usage', subject, cause, remedy });
}

/** Reads every file. One that cannot be read adds to `failures`, so that the others are still checked. */
export async function readInputs(
  { file: files = [], kind, name }: InputOptions,
  failures: Failure[],
): Promise<Input[]> {
  if ((kind === undefined) !== (name === undefined)) throw usageError('--kind and --name', 'go together');
  if (kind !== undefined && files.length > 1) throw usageError('--kind', 'takes one file');
  const inputs: Input[] = [];
  for (const file of files) {
    try {
      const documents = await parseFile(file, kind !== undefined);
      if (kind !== undefined && documents.length > 1)
        throw usageError(nameOfFile(file), 'with --kind, must hold one set of inputs');
      inputs.push(...documents.map((parsed) => toInput(file, parsed, { kind, name })));
    } catch (error) {
      const failure = toFailure(error, nameOfFile(file));
      failures.push(...(failure.parts ?? [failure]));
    }
  }
  return inputs;
}

async function parseFile(file: string, bare: boolean): Promise<Parsed[]> {
  if (/\.tf$/i.test(file)) throw usageError(file, 'is Terraform code', 'Turn it into documents with garboard import.');
  if (isTfvars(file)) {
    if (bare) return [await parseTfvars(file, await readText(file))];
    throw usageError(file, "holds only a module's inputs", 'Give --kind and --name, or use garboard import.');
  }
  const documents = parseYaml(nameOfFile(file), await readText(file));
  if (documents.length === 0) throw usageError(nameOfFile(file), 'holds no document');
  return documents;
}

function toInput(file: string, { value, lineOf }: Parsed, { kind, name }: InputOptions): Input {
  const bare = kind !== undefined;
  if (bare && isRecord(value) && 'kind' in value && 'spec' in value) {
    throw usageError(nameOfFile(file), 'is a whole document', 'Leave out --kind and --name.');
  }
  const [, cluster, app] = (kind === 'app' && /^(.*)\/(.*)$/.exec(name ?? '')) || [];
  return {
    raw: bare ? { kind, ...(cluster ? { name: app, cluster } : { name }), spec: value } : withManifestModes(value),
    bare,
    folder: file === STDIN ? '.' : dirname(file),
    locate(path) {
      const line = bare && path[0] !== 'spec' ? undefined : lineOf(bare ? path.slice(1) : path);
      return line === undefined ? nameOfFile(file) : `${nameOfFile(file)}:${line}`;
    },
  };
}
