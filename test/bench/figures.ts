/** One line of the report. A key ends in its unit, and `null` is a figure that was not taken. */
export interface Row {
  name: string;
  garboard_s: number | null;
  peer_s: number | null;
  floor_s: number | null;
  [figure: string]: unknown;
}

export interface Options {
  /** How many runs each median is taken from. */
  runs: number;
  /** The rows that were asked for. */
  names: string[];
}

export interface Benchmark {
  inLab?: boolean;
  measure(options: Options): Promise<object>;
  /** Each target in words, and its test. */
  targets?: Record<string, (row: any) => boolean>;
}

export async function seconds(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return (performance.now() - start) / 1000;
}

export function percentile(values: number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1];
}

export const median = (values: number[]): number => percentile(values, 0.5);

export async function repeat<T>(times: number, run: () => Promise<T>): Promise<T[]> {
  const results: T[] = [];
  while (results.length < times) results.push(await run());
  return results;
}

/** The median of each figure. */
export function medians<Figures extends Record<string, number>>(runs: Figures[]): Figures {
  const entries = Object.keys(runs[0]).map((key) => [key, median(runs.map((run) => run[key]))]);
  return Object.fromEntries(entries);
}
