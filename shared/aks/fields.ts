// One list of fields gives a resource's first body, its differences from the document, and the edits that mend them.
import type { FieldChange } from '../api';
import { isRecord, mapStrings, sameJson } from '../json';
import { sortedSet } from '../lists';
import { keyIn } from './resources';

export interface Field {
  /** The input that it comes from. */
  input: string;
  /** In the resource's body. */
  path: string[];
  /** Unset: whatever Azure has is right. Null: it must be absent. */
  wanted: unknown;
  /** For a new resource, where nothing is wanted. */
  initial?: unknown;
  /** It cannot be changed in place. */
  fixed?: boolean;
  /** In place of the loose comparison. */
  matches?(live: unknown): boolean;
}

/** Null removes. */
export interface Edit {
  path: string[];
  value: unknown;
}

export type Difference = Field & { live: unknown };

/** `path` has dots between its keys. */
export function field(input: string, path: string, wanted: unknown, rest: Partial<Field> = {}): Field {
  return { input, path: path.split('.'), wanted, ...rest };
}

export function fixedField(input: string, path: string, wanted: unknown, rest: Partial<Field> = {}): Field {
  return field(input, path, wanted, { fixed: true, ...rest });
}

/** A field for each entry of a map, and for each of the `former` keys that it no longer has. */
export function entryFields(input: string, path: string, wanted: Record<string, string>, former: string[]): Field[] {
  const entries = { ...Object.fromEntries(former.map((key) => [key, null])), ...wanted };
  return Object.entries(entries).map(([key, value]) => ({
    input: `${input}.${key}`,
    path: [...path.split('.'), key],
    wanted: value,
    matches: (live) => sameJson(live, value),
  }));
}

/** Only the tags that Garboard set are ever removed: Azure Policy and people add their own. */
export function tagFields(
  [input, path]: [string, string],
  wanted: Record<string, string> = {},
  { live, former = [] }: { live?: Record<string, string>; former?: string[] },
): Field[] {
  const spelt = Object.fromEntries(Object.entries(wanted).map(([key, value]) => [keyIn(live, key), value]));
  return entryFields(
    input,
    path,
    spelt,
    former.map((key) => keyIn(live, key)),
  );
}

export function valueAt(root: unknown, path: string[]): unknown {
  return path.reduce((value, key) => (isRecord(value) && Object.hasOwn(value, key) ? value[key] : undefined), root);
}

/** Azure changes case and order, and leaves out what is empty or off. */
export function loosely(value: unknown): unknown {
  const lower = mapStrings(value, (text) => text.toLowerCase());
  if (Array.isArray(lower)) return lower.length > 0 ? sortedSet(lower) : null;
  return lower || null;
}

export function differencesOf(fields: Field[], resource: object): Difference[] {
  return fields
    .map((it) => ({ ...it, live: valueAt(resource, it.path) }))
    .filter(
      ({ wanted, live, matches }) =>
        wanted !== undefined && !(matches?.(live) ?? sameJson(loosely(live), loosely(wanted))),
    );
}

export function editsOf(fields: Field[]): Edit[] {
  return fields.flatMap(({ path, wanted }) => (wanted === undefined ? [] : [{ path, value: wanted }]));
}

/** An input that sets several fields is shown by its first. */
export function describeDifferences(differences: Difference[]): FieldChange[] {
  return differences
    .filter((it) => differences.find(({ input }) => input === it.input) === it)
    .map(({ input, live, wanted }) => ({ path: input, from: live ?? undefined, to: wanted ?? undefined }));
}

export function edited<T extends object>(resource: T, edits: Edit[]): T {
  const set = (node: unknown, [key, ...rest]: string[], value: unknown): unknown => {
    if (key === undefined) return value;
    if (value === null && !isRecord(node)) return node;
    const entries = { ...(node as object), [key]: set(valueAt(node, [key]), rest, value) };
    return Object.fromEntries(Object.entries(entries).filter(([name, item]) => name !== key || item != null));
  };
  return edits.reduce((result, { path, value }) => set(result, path, value) as T, resource);
}

export function bodyOf(fields: Field[], base: object = {}): object {
  return edited(base, editsOf(fields.map((it) => ({ ...it, wanted: it.wanted ?? it.initial }))));
}
