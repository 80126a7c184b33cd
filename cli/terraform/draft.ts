// Turns a module's call into a document, and keeps a list of what the user still has to do to it.
import { homedir } from 'node:os';
import { isAbsolute, relative, resolve, sep } from 'node:path';
import * as z from 'zod';
import { formatPath, startsWith } from '../../shared/document/findings';
import { GAP } from '../../shared/document/gaps';
import { runSchema } from '../../shared/document/issues';
import { parseDocument } from '../../shared/document/parse';
import { schemasAt } from '../../shared/document/sources';
import { layersOf } from '../../shared/document/structures';
import { isSecretName } from '../../shared/document/url-secrets';
import { isSource } from '../../shared/document/values';
import { describeFailure, type Failure, type Path, toFailure } from '../../shared/errors';
import { kinds } from '../../shared/kinds';
import { replaceMarks } from '../../shared/secrets';
import { resolveSecrets, setAt } from '../input/secrets';
import { readText } from '../input/text';
import { expandTilde } from '../service/home';
import type { Call } from './calls';
import { FileContent, onOneLine, Unresolved } from './resolve';

export interface Draft {
  call: Call;
  document: Record<string, unknown> & { name: string };
  /** Without an expression, the value is known and withheld. */
  gaps: { path: Path; expression?: string }[];
  /** Environment variables that now stand for secrets. */
  variables: { name: string; path: Path; expression?: string }[];
  errors: string[];
  warnings: string[];
}

type Schemas = z.core.$ZodType[];

/** An entry of a map whose value is a string, a reference, or a call with one of those. */
const SIMPLE_ENTRY =
  /(?<=[{,] *)"?(\w+)"? *[=:] *("(?:\\.|[^"\\])*"|[\w.[\]-]+|\w+\((?:"[^"]*"|[\w.[\]-]+)\))(?= *[,}])/g;

export async function draftOf(call: Call, head: { name: string; cluster?: string }): Promise<Draft> {
  const document = { kind: call.kind, ...head, spec: {} as unknown };
  const draft: Draft = { call, document, gaps: [], variables: [], errors: [], warnings: [] };
  const schemas = schemasAt(layersOf(kinds[call.kind].schema), 'spec');
  document.spec = await new Writer(draft).write(call.inputs, schemas, ['spec'], []);
  await check(draft);
  return draft;
}

class Writer {
  private readonly variableOf = new Map<string, string>();

  constructor(private readonly draft: Draft) {}

  /** `secrets` are those that the schemas above `value` found in their part of the inputs. */
  async write(value: unknown, schemas: Schemas, path: Path, secrets: string[]): Promise<unknown> {
    // Below a key that is unknown, as an old name is, a secret must not be printed either.
    const takesSource = isFlagged(schemas, 'x-source') || schemas.length === 0;
    const key = String(path.at(-1));

    if (value instanceof FileContent) {
      if (takesSource) return { file: portable(value.path) };
      const content = await readText(value.path).catch(() => new Unresolved(value.expression));
      return this.write(content, schemas, path, secrets);
    }
    if (value instanceof Unresolved) {
      const written = onOneLine(value.expression);
      if (takesSource && isSecretName(key)) return this.fromEnvironment(written, path, written);
      const expression = this.withoutSecrets(written, schemas, path);
      this.draft.gaps.push({ path, expression });
      return { [GAP]: expression };
    }
    if (takesSource && isSource(value)) return 'file' in value ? this.fromFile(value.file) : value;
    if (typeof value === 'object' && value !== null) return this.writeAll(value, schemas, path, secrets);
    if (value === null || value === '' || typeof value === 'boolean') return value;

    const text = String(value);
    if (isFlagged(schemas, 'x-path') && !text.includes('PRIVATE KEY')) return this.fromFile(text);
    const known = [...secrets, ...secretsIn(value, schemas), ...this.draft.call.sensitive];
    const isSecret = isSecretName(key) || text.includes('PRIVATE KEY') || known.some((secret) => text.includes(secret));
    if (isSecret && takesSource) return this.fromEnvironment(text, path);
    if (this.draft.call.sensitive.some((secret) => holds(text, secret))) {
      this.draft.gaps.push({ path });
      return { [GAP]: 'sensitive' };
    }
    // An input such as `secret_key` only names a secret. An environment variable of such a name holds one.
    if (isSecret && !(isSecretName(key) && key === key.toLowerCase())) {
      this.draft.warnings.push(`${formatPath(path)}: looks like a secret, but this input is kept as plain text`);
    }
    return value;
  }

  private async writeAll(value: object, schemas: Schemas, path: Path, above: string[]): Promise<unknown> {
    const layers = schemas.flatMap(layersOf);
    const isList = Array.isArray(value);
    const secrets = [...above, ...secretsIn(value, schemas)];
    const entries: [string | number, unknown][] = [];
    for (const [key, item] of isList ? value.entries() : Object.entries(value)) {
      // A fault in one flag would hide the secret in the next.
      const alone = typeof item === 'string' ? secretsIn(isList ? [item] : { [key]: item }, schemas) : [];
      entries.push([key, await this.write(item, schemasAt(layers, key), [...path, key], [...secrets, ...alone])]);
    }
    return isList ? entries.map(([, item]) => item) : Object.fromEntries(entries);
  }

  /** So that what the user pastes in, as from a `for` over hosts, names its secrets and does not hold them. */
  private withoutSecrets(expression: string, schemas: Schemas, path: Path): string {
    const inputs = sourcedInputs(schemas).filter(isSecretName);
    const loopVariables = [...expression.matchAll(/\bfor (\w+)(?:, *(\w+))? in\b/g)].flatMap((match) => match.slice(1));
    return expression.replace(SIMPLE_ENTRY, (entry, name: string, value: string) => {
      const varies = value.split(/\W+/).some((word) => loopVariables.includes(word));
      const isLiteral = /^"(?!.*\$\{)/.test(value);
      if (!inputs.includes(name) || value === 'null' || value === '""' || (varies && !isLiteral)) return entry;
      const [, file] = /^file\("(?:\$\{path\.(?:module|root)\}\/)?([^"$\\]+)"\)$/.exec(value) ?? [];
      const at = [...path, name];
      const source = file ? this.fromFile(file) : this.fromEnvironment(value, at, isLiteral ? undefined : value);
      return `${name} = ${JSON.stringify(source)}`;
    });
  }

  private fromFile(path: string): { file: string } {
    return { file: portable(resolve(this.draft.call.folder, expandTilde(path))) };
  }

  /** Places that share a secret share its variable. */
  private fromEnvironment(secret: string, path: Path, expression?: string): { env: string } {
    const known = this.variableOf.get(secret);
    if (known) return { env: known };
    const { variables, document } = this.draft;
    const words = [document.name, ...path.slice(path.findLastIndex((key) => typeof key === 'string'))];
    const stem = words.join('_').replace(/\W/g, '_').replace(/^\d/, '_$&').toUpperCase();
    const [, variable] = /^var\.(\w+)$/.exec(expression ?? '') ?? [];
    let name = variable ? `TF_VAR_${variable}` : stem;
    for (let number = 2; variables.some((other) => other.name === name); number++) name = `${stem}_${number}`;
    variables.push({ name, path, expression });
    this.variableOf.set(secret, name);
    return { env: name };
  }
}

/** A short secret, such as a port, is part of other text by chance. */
function holds(text: string, secret: string): boolean {
  return secret.length < 8 ? text === secret : text.includes(secret);
}

/** The names of all inputs below `schemas` that take `{ file }` and `{ env }`. */
function sourcedInputs(schemas: Schemas): string[] {
  return schemas.flatMap(layersOf).flatMap(({ _zod: { def } }) => {
    if (def.type === 'record' || def.type === 'array')
      return sourcedInputs(['element' in def ? def.element : def.valueType]);
    return Object.entries(def.type === 'object' ? def.shape : {}).flatMap(([name, schema]) =>
      isFlagged([schema], 'x-source') ? name : sourcedInputs([schema]),
    );
  });
}

function isFlagged(schemas: Schemas, flag: 'x-source' | 'x-path'): boolean {
  return schemas.flatMap(layersOf).some((layer) => z.globalRegistry.get(layer)?.[flag]);
}

/** What the schemas themselves take for secrets in `value`. */
function secretsIn(value: unknown, schemas: Schemas): string[] {
  const found: string[] = [];
  for (const schema of schemas) {
    replaceMarks(runSchema(schema as z.ZodType, value).value, (secret) => String(found.push(secret)));
  }
  return found;
}

/** From the working directory, where the document is meant to be saved, or else from the home folder. */
function portable(path: string): string {
  const [near, inHome] = [relative('.', path), relative(homedir(), path)];
  const leaves = (route: string): boolean => route.startsWith(`..${sep}`) || isAbsolute(route);
  if (!leaves(near)) return near;
  return leaves(inHome) ? path : `~/${inHome}`;
}

/** Validates all that is known. An error counts if it holds both with nothing and with text in the gaps. */
async function check(draft: Draft): Promise<void> {
  const { resolved } = await resolveSecrets({ raw: draft.document, folder: '.' });
  const followsFromGap = ({ code, path = [] }: Failure): boolean =>
    code !== 'unknown-key' && draft.gaps.some((gap) => startsWith(path, gap.path) || isItemOf(gap.path, path));
  const findingsWith = (standIn: unknown): Pick<Draft, 'errors' | 'warnings'> => {
    for (const { path } of draft.gaps) setAt(resolved, path, standIn);
    try {
      return { errors: [], warnings: parseDocument(resolved, { offline: true }).warnings };
    } catch (error) {
      const failure = toFailure(error, 'document');
      return {
        errors: (failure.parts ?? [failure]).filter((it) => !followsFromGap(it)).map(describeFailure),
        warnings: [],
      };
    }
  };
  const [absent, text] = [findingsWith(null), findingsWith('x')];
  draft.errors.push(...absent.errors.filter((error) => text.errors.includes(error)));
  draft.warnings.push(...new Set([...absent.warnings, ...text.warnings]));
}

function isItemOf(item: Path, collection: Path): boolean {
  return item.length === collection.length + 1 && startsWith(item, collection);
}
