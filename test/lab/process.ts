import { spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

export interface Result {
  code: number;
  stdout: string;
  stderr: string;
}

export interface RunOptions {
  input?: string | Buffer;
  env?: NodeJS.ProcessEnv;
}

/** Runs a program to its end, whatever its exit code. */
export function run(program: string, args: string[], { input, env }: RunOptions = {}): Promise<Result> {
  return new Promise((resolve, reject) => {
    const child = spawn(program, args, { env: { ...process.env, ...env } });
    const result = { stdout: '', stderr: '' };
    child.stdout.setEncoding('utf8').on('data', (text) => (result.stdout += text));
    child.stderr.setEncoding('utf8').on('data', (text) => (result.stderr += text));
    child.on('error', reject).on('close', (code) => resolve({ ...result, code: code ?? 137 }));
    // A program may end without reading its input.
    child.stdin.on('error', () => {}).end(input);
  });
}

/** Runs a program and gives what it printed, or throws its errors. */
export async function output(program: string, args: string[], options?: RunOptions): Promise<string> {
  const { code, stdout, stderr } = await run(program, args, options);
  if (code !== 0) throw new Error(`${program} exited with ${code}: ${(stderr || stdout).trim()}`);
  return stdout;
}

/** Tries until `probe` gives something truthy. What it throws counts as "not yet", and is shown at the deadline. */
export async function until<T>(
  what: string,
  probe: () => T | Promise<T>,
  { seconds = 120, everyMs = 100 } = {},
): Promise<NonNullable<T>> {
  const deadline = Date.now() + seconds * 1000;
  for (;;) {
    let cause = '';
    try {
      const value = await probe();
      if (value) return value;
    } catch (error) {
      cause = `: ${(error as Error).message}`;
    }
    if (Date.now() > deadline) throw new Error(`Timed out waiting for ${what}${cause}`);
    await sleep(everyMs);
  }
}

/** The first child of a process, or 0. */
export function childOf(pid: number): number {
  return Number(readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').split(' ')[0]);
}
