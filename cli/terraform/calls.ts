// Finds the calls of the five modules in what the user names.
import { stat } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { isRecord } from '../../shared/json';
import type { KindName } from '../../shared/kinds';
import { usageError } from '../input/documents';
import { isTfvars, parseTfvars } from '../input/hcl';
import { nameOfFile, readText, STDIN } from '../input/text';
import { parseYaml } from '../input/yaml';
import { parseTerraform, readFolder, type TerraformFile, terraformFilesIn } from './folder';
import { isRegistryAddress, kindOfInputs, kindOfSource, moduleKinds } from './modules';
import { resolveValue } from './resolve';

export interface Call {
  kind: KindName;
  /** `file:line` */
  place: string;
  /** The module block's name. A file of inputs has none. */
  label?: string;
  inputs: Record<string, unknown>;
  /** Where its relative paths start. */
  folder: string;
  /** Texts that Terraform was told to hide. */
  sensitive: string[];
  /** The `count` or `for_each` that makes it several. */
  repeatedBy?: string;
}

export interface CallOptions {
  kind?: KindName;
  varFile?: string[];
}

const REPEATERS = ['count', 'for_each'];
const META_ARGUMENTS = ['source', 'version', 'providers', 'depends_on', ...REPEATERS];
const NAME_THE_KIND = `Give --kind, one of ${moduleKinds.join(', ')}.`;

/** `skipped` gets a line for each module block that is another module's. */
export async function readCalls(path: string, options: CallOptions, skipped: string[]): Promise<Call[]> {
  if ((await stat(path).catch(() => undefined))?.isDirectory()) return callsInFolder(path, undefined, options, skipped);
  const text = await readText(path);
  const folder = path === STDIN ? '.' : dirname(path);
  const isData = /\.(json|ya?ml)$/i.test(path) || /^\s*["{]/.test(text);
  if (isData) return [callOfInputs(path, folder, evaluated(nameOfFile(path), text), options)];
  const file = isTfvars(path) ? undefined : await parseTerraform(path, text);
  if (file && (file.modules.length > 0 || /\.tf$/i.test(path)))
    return callsInFolder(folder, [path, file], options, skipped);
  return [callOfInputs(path, folder, (await parseTfvars(nameOfFile(path), text)).value, options)];
}

/** JSON, also in the quotes that `terraform console` puts around it. */
function evaluated(file: string, text: string): unknown {
  const [first, ...others] = parseYaml(file, text);
  if (others.length > 0) return undefined;
  return typeof first?.value === 'string' && text.trim().startsWith('"') ? evaluated(file, first.value) : first?.value;
}

function callOfInputs(path: string, folder: string, inputs: unknown, options: CallOptions): Call {
  const place = nameOfFile(path);
  if (!isRecord(inputs) || Object.keys(inputs).length === 0)
    throw usageError(place, "must hold one map of a module's inputs");
  if ('kind' in inputs && 'spec' in inputs)
    throw usageError(place, 'is a document already', 'Give it to validate or apply.');
  const kind = options.kind ?? kindOfSource(String(inputs.source)) ?? kindOfInputs(inputs);
  if (!kind) throw usageError(place, 'does not say which module these inputs are for', NAME_THE_KIND);
  return { kind, place, inputs: withoutMetaArguments(inputs), folder, sensitive: [] };
}

/** Of the one file that is `named`, or else of all. Variables and locals come from the whole folder either way. */
async function callsInFolder(
  path: string,
  named: [string, TerraformFile] | undefined,
  options: CallOptions,
  skipped: string[],
): Promise<Call[]> {
  const others: [string, TerraformFile][] = [];
  for (const file of await terraformFilesIn(path)) {
    if (!named || resolve(file) !== resolve(named[0]))
      others.push([file, await parseTerraform(file, await readText(file))]);
  }
  const all = named ? [...others, named] : others;
  const folder = await readFolder(
    path,
    all.map(([, file]) => file),
    options.varFile ?? [],
  );

  const calls: Call[] = [];
  for (const [name, file] of named ? [named] : all) {
    for (const [label, body] of file.modules) {
      const place = `${nameOfFile(name)}:${file.lineOf([label])}`;
      const source = String(body.source);
      const kind =
        kindOfSource(source) ?? (isRegistryAddress(source) ? undefined : (kindOfInputs(body) ?? options.kind));
      if (!kind || kind !== (options.kind ?? kind)) {
        skipped.push(`${place}: module.${label}`);
        continue;
      }
      const inFileOrder = Object.entries(withoutMetaArguments(body)).sort(
        ([a], [b]) => (file.lineOf([label, a]) ?? 0) - (file.lineOf([label, b]) ?? 0),
      );
      const inputs = (await resolveValue(Object.fromEntries(inFileOrder), folder)) as Record<string, unknown>;
      const repeatedBy = REPEATERS.find((argument) => argument in body);
      calls.push({ kind, place, label, inputs, folder: path, sensitive: folder.sensitive, repeatedBy });
    }
  }
  return calls;
}

function withoutMetaArguments(body: Record<string, unknown>): Record<string, unknown> {
  return Object.fromEntries(Object.entries(body).filter(([name]) => !META_ARGUMENTS.includes(name)));
}
