import type { Change, FieldChange, Plan } from './api';
import { GarboardError } from './errors';
import { digestOf, isRecord, sameJson } from './json';
import { someOf, sortedSet } from './lists';
import { maskSecrets } from './secrets';

/** `basis` names the cluster and the document, so that a digest approves these losses there and nowhere else. */
export function toPlan(changes: Change[], notes: string[], basis: unknown): Plan {
  const losses = changes.filter((change) => change.needsApproval);
  return { ...maskSecrets({ changes, notes }), needsApproval: losses.length > 0, digest: digestOf([basis, losses]) };
}

export function requireApproval(plan: Plan, approve: string | undefined, subject: string): void {
  if (!plan.needsApproval || approve === 'all' || approve === plan.digest) return;
  const losses = someOf(plan.changes.filter((change) => change.needsApproval).map(describeChange));
  throw new GarboardError({
    code: 'approval-required',
    subject,
    cause: `${approve ? `${approve} is the digest of another plan. This one` : 'the plan'} needs approval to ${losses}`,
    remedy: `Nothing was changed. Read the plan, and approve its digest: ${plan.digest}.`,
  });
}

export function describeChange({ action, resource, name }: Change): string {
  return `${action} ${resource} ${name}`;
}

/** The leaves that differ between two values. Lists count as leaves. */
export function differences(from: unknown, to: unknown, path = ''): FieldChange[] {
  const isTable = (value: unknown): boolean => value === undefined || isRecord(value);
  if (!isTable(from) || !isTable(to)) return sameJson(from, to) ? [] : [{ path, from, to }];
  const [before, after] = [new Map(Object.entries(from ?? {})), new Map(Object.entries(to ?? {}))];
  const keys = sortedSet([...before.keys(), ...after.keys()]);
  return keys.flatMap((key) => differences(before.get(key), after.get(key), path ? `${path}.${key}` : key));
}
