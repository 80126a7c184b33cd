// Reads a Terraform folder as Terraform does: all its .tf files together, and the variables that it would load.
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { isRecord } from '../../shared/json';
import { usageError } from '../input/documents';
import { isTfvars, parseHcl, parseTfvars } from '../input/hcl';
import { nameOfFile, readText } from '../input/text';
import { parseYaml } from '../input/yaml';
import { resolveValue, type Scope } from './resolve';

type Body = Record<string, unknown>;

export interface TerraformFile {
  modules: [label: string, body: Body][];
  variables: [name: string, body: Body][];
  locals: Body[];
  lineOf(path: string[]): number | undefined;
}

export interface Folder extends Scope {
  /** The text in each variable that is marked sensitive. */
  sensitive: string[];
}

/** Terraform merges the first into other files' blocks, and the second has another syntax. */
const NOT_READ = /(^|_)override\.tf$|\.tf\.json$/;

export async function parseTerraform(file: string, text: string): Promise<TerraformFile> {
  const { value } = await parseHcl(nameOfFile(file), text);
  const labelled = (blocks: unknown): [string, Body][] =>
    Object.entries(isRecord(blocks) ? blocks : {}).flatMap(([label, bodies]) =>
      [bodies]
        .flat()
        .filter(isRecord)
        .map((body): [string, Body] => [label, body]),
    );
  const lines = text.split(/\r\n?|\n/);
  return {
    modules: labelled(value.module),
    variables: labelled(value.variable),
    locals: [value.locals].flat().filter(isRecord),
    lineOf([label, input]) {
      const start = lines.findIndex((line) => /^\s*module\s+"?([\w-]+)/.exec(line)?.[1] === label);
      if (input === undefined) return start + 1;
      const hit = lines.findIndex((line, index) => index > start && /^\s*([\w-]+)\s*=/.exec(line)?.[1] === input);
      return Math.max(hit, start) + 1;
    },
  };
}

export async function terraformFilesIn(folder: string): Promise<string[]> {
  const names = (await readdir(folder)).filter((name) => !name.startsWith('.')).sort();
  const unread = names.find((name) => NOT_READ.test(name));
  if (unread) {
    const remedy = 'Copy the folder without it, with what it sets written into the other files, and import the copy.';
    throw usageError(
      join(folder, unread),
      'may change what the other files say, and import does not read its kind',
      remedy,
    );
  }
  return names.filter((name) => name.endsWith('.tf')).map((name) => join(folder, name));
}

export async function readFolder(folder: string, files: TerraformFile[], varFiles: string[]): Promise<Folder> {
  const given = new Map<string, unknown>();
  for (const file of [...(await loadedVarFiles(folder)), ...varFiles]) {
    const text = await readText(file);
    const [parsed] = isTfvars(file) || !/^\s*\{/.test(text) ? [await parseTfvars(file, text)] : parseYaml(file, text);
    for (const [name, value] of Object.entries(parsed?.value ?? {})) given.set(name, value);
  }

  const nothing: Scope = { folder, variables: new Map(), locals: new Map() };
  const variables = new Map(given);
  const sensitive: string[] = [];
  for (const [name, { default: fallback, type = '${string}', sensitive: isSensitive }] of files.flatMap(
    (it) => it.variables,
  )) {
    const fromEnvironment = process.env[`TF_VAR_${name}`];
    const isScalar = /^\$\{(string|number|bool)\}$/.test(String(type));
    if (!given.has(name) && fromEnvironment === undefined) variables.set(name, await resolveValue(fallback, nothing));
    else if (!given.has(name) && isScalar) variables.set(name, fromEnvironment);
    // Such a type fills in defaults of its own.
    if (/optional\(.*,/s.test(String(type).replace(/optional\(\w+(\(\w+\))?\)/g, ''))) variables.delete(name);
    if (isSensitive === true) sensitive.push(...textsIn(variables.get(name)));
  }
  const locals = new Map(files.flatMap((file) => file.locals.flatMap((block) => Object.entries(block))));
  return { folder, variables, locals, sensitive };
}

/** Later ones win. */
async function loadedVarFiles(folder: string): Promise<string[]> {
  const names = (await readdir(folder)).sort();
  const patterns = [/^terraform\.tfvars(\.json)?$/, /\.auto\.tfvars(\.json)?$/];
  return patterns.flatMap((pattern) => names.filter((name) => pattern.test(name))).map((name) => join(folder, name));
}

function textsIn(value: unknown): string[] {
  if (typeof value === 'object' && value !== null) return Object.values(value).flatMap(textsIn);
  return typeof value === 'string' && value !== '' ? [value] : [];
}
