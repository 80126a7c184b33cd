import { type Line, neutraliseData, print } from './terminal';

export interface OutputOptions {
  output?: 'text' | 'json' | 'yaml';
}

export function wantsData({ output = 'text' }: OutputOptions): boolean {
  return output !== 'text';
}

/** Prints `value` as JSON if that was asked for, and otherwise as YAML. */
export async function printData(value: unknown, { output }: OutputOptions): Promise<void> {
  const text = output === 'json' ? `${JSON.stringify(value, null, 2)}\n` : (await import('./yaml')).toYaml(value);
  process.stdout.write(neutraliseData(text));
}

export async function printResult(value: unknown, options: OutputOptions, asText: () => Line[]): Promise<void> {
  if (wantsData(options)) await printData(value, options);
  else print(asText());
}

/** A value that a program may read from a pipe, where it stays exactly as it is. */
export function printVerbatim(text: string): void {
  const line = text.endsWith('\n') ? text : `${text}\n`;
  process.stdout.write(process.stdout.isTTY ? neutraliseData(line) : line);
}

/** One document gives one result, and several give a list. */
export function oneOrList<T>(results: T[], documents: number): T | T[] | undefined {
  return documents === 1 ? results[0] : results;
}
