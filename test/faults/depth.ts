import fc from 'fast-check';

const isLong = process.env.GARBOARD_FAULTS === 'long';

/** The same on every run, unless GARBOARD_FAULTS_SEED says otherwise. */
export const seed = Number(process.env.GARBOARD_FAULTS_SEED ?? 2027);

export const byDepth = <T>(quick: T, long: T): T => (isLong ? long : quick);

export const onlyWhenLong = <T>(...cases: T[]): T[] => byDepth([], cases);

/** Seeded whole numbers from 0 to `max`. */
export const dice = (count: number, max: number): number[] =>
  fc.sample(fc.noBias(fc.nat(max)), { seed, numRuns: count });

/** A long run says how much it tried. */
export function tally(what: string, count: number): void {
  if (isLong) process.stderr.write(`${what}: ${count}\n`);
}
