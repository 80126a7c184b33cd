// Annotations, labels and taints: Garboard sets its own keys, removes those that it set before, and keeps the rest.
import type { FieldChange } from '../api';
import { sortedSet } from '../lists';
import type { FieldKeys, NodeFields, Taint } from './node';

export const NO_KEYS: FieldKeys = { annotations: [], labels: [], taints: [] };

const KINDS = ['annotations', 'labels', 'taints'] as const;
type Kind = (typeof KINDS)[number];

export interface FieldsPatch {
  /** `null` removes a key. */
  annotations: Record<string, string | null>;
  labels: Record<string, string | null>;
  /** The whole new list, if it differs. */
  taints?: Taint[];
}

export function keysOf(fields: NodeFields): FieldKeys {
  return forEachKind((kind) => [...valuesOf(fields, kind).keys()]);
}

export function mergeKeys(a: FieldKeys, b: FieldKeys): FieldKeys {
  return forEachKind((kind) => [...a[kind], ...b[kind]]);
}

export function fieldChanges(live: NodeFields, wanted: NodeFields, owned: FieldKeys): FieldChange[] {
  return KINDS.flatMap((kind) =>
    changedKeys(kind, live, wanted, owned).map(({ key, ...values }) => ({ path: `${kind}.${key}`, ...values })),
  );
}

/** What to write to make those changes. Unset when there are none. */
export function fieldsPatch(live: NodeFields, wanted: NodeFields, owned: FieldKeys): FieldsPatch | undefined {
  if (fieldChanges(live, wanted, owned).length === 0) return undefined;
  const writes = (kind: Kind): Record<string, string | null> =>
    Object.fromEntries(changedKeys(kind, live, wanted, owned).map(({ key, to }) => [key, to ?? null]));

  const changedTaints = writes('taints');
  const changes = (taint: Taint): boolean => taintKey(taint) in changedTaints;
  const taints = [...live.taints.filter((taint) => !changes(taint)), ...wanted.taints.filter(changes)];
  return {
    annotations: writes('annotations'),
    labels: writes('labels'),
    ...(Object.keys(changedTaints).length > 0 && { taints }),
  };
}

function changedKeys(
  kind: Kind,
  live: NodeFields,
  wanted: NodeFields,
  owned: FieldKeys,
): { key: string; from?: string; to?: string }[] {
  const [before, after] = [valuesOf(live, kind), valuesOf(wanted, kind)];
  return sortedSet([...after.keys(), ...owned[kind]])
    .filter((key) => before.get(key) !== after.get(key))
    .map((key) => ({
      key,
      ...(before.has(key) && { from: before.get(key) }),
      ...(after.has(key) && { to: after.get(key) }),
    }));
}

function valuesOf(fields: NodeFields, kind: Kind): Map<string, string> {
  if (kind !== 'taints') return new Map(Object.entries(fields[kind]));
  return new Map(fields.taints.map((taint) => [taintKey(taint), taint.value ?? '']));
}

function taintKey({ key, effect }: Taint): string {
  return `${key}:${effect}`;
}

function forEachKind(keys: (kind: Kind) => string[]): FieldKeys {
  return {
    annotations: sortedSet(keys('annotations')),
    labels: sortedSet(keys('labels')),
    taints: sortedSet(keys('taints')),
  };
}
