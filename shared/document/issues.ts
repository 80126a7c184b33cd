// Runs a schema, and words what it refuses.
import type * as z from 'zod';
import type { Failure, Path } from '../errors';
import { isRecord } from '../json';
import { invalidAt } from './findings';
import { OTHER_FORM } from './structures';
import { REQUIRED, wrongType } from './values';

const TYPE_NAMES: Record<string, string> = { object: 'a map', record: 'a map', array: 'a list', string: 'text' };

function failuresOfIssue(issue: z.core.$ZodIssue): Failure[] {
  const path = issue.path as Path;
  if (issue.code === 'unrecognized_keys') {
    const remedies = issue.message.split('\n');
    return issue.keys.map((key, index) => invalidAt([...path, key], 'unknown key', remedies[index], 'unknown-key'));
  }
  if (issue.code === 'invalid_union') {
    const meant = issue.errors.filter((issues) => issues[0]?.message !== OTHER_FORM);
    const [inner = []] = meant;
    if (meant.length === 1) return inner.flatMap((it) => failuresOfIssue({ ...it, path: [...path, ...it.path] }));
  }
  const remedy = issue.code === 'custom' ? (issue.params?.remedy as string | undefined) : undefined;
  return [invalidAt(path, issue.message, remedy)];
}

export function runSchema<T>(schema: z.ZodType<T>, raw: unknown): { value?: T; failures: Failure[] } {
  const result = schema.safeParse(raw, {
    // Compiling a parser costs more than the one run that a command makes of it.
    jitless: true,
    error: (issue) =>
      issue.code === 'invalid_type'
        ? wrongType(issue.input, TYPE_NAMES[issue.expected] ?? issue.expected).cause
        : undefined,
  });
  return result.success
    ? { value: result.data, failures: [] }
    : { failures: result.error.issues.flatMap(failuresOfIssue) };
}

/** The value to take out for a fault at `path`: a whole list for one of its items, the parent of a missing key. */
function culprit(root: unknown, path: Path): { parent: Record<string, unknown>; path: Path } | undefined {
  let found;
  let value = root;
  for (const [index, key] of path.entries()) {
    if (!isRecord(value) || !Object.hasOwn(value, key)) break;
    found = { parent: value, path: path.slice(0, index + 1) };
    value = value[key];
  }
  return found;
}

export interface Salvage<T> {
  /** Unset if something that is required had to go. */
  value?: T;
  dropped: Path[];
  /** Those that only showed once others were out of the way. */
  failures: Failure[];
}

/** What is left of `raw` once all that `schema` refuses is taken out, so that the rest can still be checked. */
export function salvage<T>(schema: z.ZodType<T>, raw: unknown): Salvage<T> {
  // Unlike structuredClone, this parts values that YAML aliases share.
  const rest: unknown = JSON.parse(JSON.stringify(raw));
  const dropped: Path[] = [];
  const uncovered: Failure[] = [];
  for (;;) {
    const { value, failures } = runSchema(schema, rest);
    const culprits = failures.flatMap((failure) => {
      const found = culprit(rest, failure.path ?? []);
      return found ? [{ ...found, failure }] : [];
    });
    if (culprits.length === 0) return { value, dropped, failures: uncovered };
    const isFirstPass = dropped.length === 0;
    for (const { parent, path, failure } of culprits) {
      if (!isFirstPass && failure.cause !== REQUIRED) uncovered.push(failure);
      delete parent[String(path.at(-1))];
      dropped.push(path);
    }
  }
}
