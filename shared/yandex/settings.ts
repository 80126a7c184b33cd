// Wanted and live resources are compared as settings: flat, under the names of the inputs, with every set in order.
import type { FieldChange } from '../api';
import { sortedSet } from '../lists';
import { differences } from '../plan';

/** For each setting, the path that updates it. `NEW`: only a new resource can have another value. */
export type UpdatePaths<Settings> = Record<keyof Settings, string | typeof NEW>;
export const NEW = null;

export interface Difference {
  fields: FieldChange[];
  /** Those of `fields` that need a new resource. */
  fixed: FieldChange[];
  /** The update mask for the rest. */
  paths: string[];
}

/** A setting that is undefined on either side is not known, or not asked for, and so makes no difference. */
export function compare<Settings extends object>(
  live: Settings,
  wanted: Settings,
  paths: UpdatePaths<Settings>,
): Difference {
  const changed = (Object.keys(paths) as (keyof Settings & string)[])
    .filter((key) => live[key] !== undefined && wanted[key] !== undefined)
    .map((key) => ({ path: paths[key], fields: differences(live[key], wanted[key], key) }))
    .filter(({ fields }) => fields.length > 0);
  return {
    fields: changed.flatMap(({ fields }) => fields),
    fixed: changed.flatMap(({ path, fields }) => (path === NEW ? fields : [])),
    paths: sortedSet(changed.flatMap(({ path }) => path ?? [])),
  };
}

/** An enum's name, or nothing for the zero value. */
export function specified(name: string | undefined): string {
  return !name || name.endsWith('_UNSPECIFIED') ? '' : name;
}
