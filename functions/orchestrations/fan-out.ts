import { failuresOf, GarboardError, unwrap, type Outcome } from '../../shared/errors';
import { inGroups } from '../../shared/lists';
import type { Call, Flow, Run } from './run';
import { workflow } from './workflow';

/** A parent is replayed for each child that ends, so no parent gets more children than this. */
export const GROUP_SIZE = 32;

export const childGroup = workflow('childGroup', (run, calls: Call[]) => run.all(calls));

/** Runs any number of children side by side, at a cost that grows in line with their number. */
export function* fanOut<Output>(run: Run, calls: Call<Output>[]): Flow<Outcome<Output>[]> {
  if (calls.length <= GROUP_SIZE) return yield* run.all(calls);
  const groups = yield* run.all(inGroups(calls, GROUP_SIZE).map((group) => childGroup(group)));
  return groups.flatMap(unwrap) as Outcome<Output>[];
}

/** The values, or every failure in one error. */
export function requireAll<T>(outcomes: Outcome<T>[], subject: string): T[] {
  const all = failuresOf(outcomes).flatMap((failure) => (failure.code === 'several' ? (failure.parts ?? []) : failure));
  const causes = all.some(({ code }) => code !== 'halted') ? all.filter(({ code }) => code !== 'halted') : all;
  const failures = [...new Map(causes.map((failure) => [`${failure.subject}: ${failure.cause}`, failure])).values()];
  const only = failures.length === 1 ? failures[0] : failures.find(({ code }) => code === 'cancelled');
  if (only) throw new GarboardError(only);
  if (failures.length === 0) return outcomes.map(unwrap);
  throw new GarboardError({ code: 'several', subject, cause: `${failures.length} steps failed`, parts: failures });
}

export function* allOrFail<Output>(run: Run, calls: Call<Output>[]): Flow<Output[]> {
  return requireAll(yield* fanOut(run, calls), run.identity.cluster);
}

type OutcomesByKey<Lists> = {
  [Key in keyof Lists]: Lists[Key] extends Call<infer Output>[] ? Outcome<Output>[] : never;
};

/** A fan-out of unlike children, which start in the order given. */
export function* sideBySide<Lists extends Record<string, Call[]>>(run: Run, lists: Lists): Flow<OutcomesByKey<Lists>> {
  const outcomes = yield* fanOut(run, Object.values(lists).flat());
  const entries = Object.entries(lists).map(([key, calls]) => [key, outcomes.splice(0, calls.length)]);
  return Object.fromEntries(entries) as OutcomesByKey<Lists>;
}
