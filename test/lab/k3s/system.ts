// Logging, files and child processes.
import { type ChildProcess, execFile, spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, openSync, readFileSync, renameSync, writeFileSync, writeSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

export { sleep };
export const version = process.env.LAB_K3S_VERSION!;
export const light = existsSync('/run/lab-light');

const notifySocket = process.env.NOTIFY_SOCKET;
delete process.env.NOTIFY_SOCKET;
process.env.PATH = '/usr/lib/lab:/opt/lab/bin:/usr/sbin:/usr/bin';

export function log(level: 'info' | 'warning' | 'error' | 'fatal', message: string): void {
  writeSync(2, `time="${new Date().toISOString().slice(0, 19)}Z" level=${level} msg=${JSON.stringify(message)}\n`);
}

export function fatal(error: Error): never {
  log('fatal', error.message);
  process.exit(1);
}

export const sha256 = (data: string | Buffer): string => createHash('sha256').update(data).digest('hex');
export const unixTime = (): number => Math.floor(Date.now() / 1000);
export const read = (file: string): string => readFileSync(file, 'utf8');
export const readIfThere = (file: string): string | undefined => (existsSync(file) ? read(file) : undefined);

export function write(file: string, content: string | Buffer, mode = 0o600): string {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(`${file}.tmp`, content, { mode });
  renameSync(`${file}.tmp`, file);
  return file;
}

export function execute(program: string, args: string[], input?: string): Promise<string> {
  return new Promise((resolve, reject) => {
    const child = execFile(program, args, (error, stdout, stderr) =>
      error ? reject(new Error(`${program}: ${lastLines(stderr) || error.message}`)) : resolve(stdout),
    );
    child.stdin!.on('error', () => {}).end(input);
  });
}

/** The end of a program's output, or the line that names a bad flag, which its usage text would bury. */
function lastLines(text: string): string {
  const complaint = /^.*(unknown flag|flag provided but not defined|invalid (argument|value)).*$/m.exec(text);
  return complaint?.[0] ?? text.trim().split('\n').slice(-3).join('\n');
}

/** Tries for ever. A failure is logged after `prefix`, once in a while, if a prefix is given. */
export async function retry<T>(everyMs: number, attempt: () => T | Promise<T>, prefix?: string): Promise<T> {
  let last = { message: '', at: 0 };
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      const { message } = error as Error;
      if (prefix && (message !== last.message || Date.now() - last.at > 900)) {
        log('info', `${prefix}: ${message}`);
        last = { message, at: Date.now() };
      }
      await sleep(everyMs);
    }
  }
}

/** Repeats a task in the background, whatever it throws. */
export function every(ms: number, task: () => unknown, prefix?: string): void {
  void (async () => {
    for (;;) {
      await retry(ms, task, prefix);
      await sleep(ms);
    }
  })();
}

export async function notifyReady(): Promise<void> {
  if (!notifySocket) return;
  spawn('systemd-notify', ['--ready'], { env: { ...process.env, NOTIFY_SOCKET: notifySocket } });
}

type Flags = Record<string, string | number | boolean | undefined>;

/** A component's arguments: ours, overridden by the user's `name=value` ones. */
export function argumentsOf(flags: Flags, extra: string[] = []): string[] {
  const given = extra.map((argument) => argument.replace(/^-+/, ''));
  const overridden = new Set(given.map((argument) => argument.split('=')[0]));
  const ours = Object.entries(flags).filter(([name, value]) => value !== undefined && !overridden.has(name));
  return [
    ...ours.map(([name, value]) => `--${name}=${value}`),
    ...given.map((argument) => (argument.includes('=') ? `--${argument}` : `--${argument}=true`)),
  ];
}

/** Has a component that will not run check the user's arguments all the same. */
export async function checkArguments(program: string, extra: string[]): Promise<void> {
  if (extra.length > 0) await execute(program, [...argumentsOf({}, extra), '--version']);
}

const children = new Map<ChildProcess, string>();

/** Starts a part that real k3s has built in: it ends with this process, and this process with it. */
export function startComponent(program: string, args: string[], onExit?: (output: string) => void): ChildProcess {
  const file = write(`/run/k3s/logs/${basename(program)}.log`, '');
  const output = openSync(file, 'a');
  const child = spawn('setpriv', ['--pdeathsig', 'KILL', program, ...args], { stdio: ['ignore', output, output] });
  children.set(child, program);
  child.on('exit', () => {
    if (!children.delete(child)) return;
    const text = readIfThere(file) ?? '';
    onExit?.(text);
    fatal(new Error(`${program} exited: ${lastLines(text)}`));
  });
  return child;
}

/** Only etcd is asked nicely, so that it hands over the leadership. */
export async function stopComponents(): Promise<void> {
  const ended = [...children].map(([child, program]) => {
    child.kill(program === 'etcd' ? 'SIGTERM' : 'SIGKILL');
    return new Promise((resolve) => child.once('exit', resolve));
  });
  children.clear();
  await Promise.race([Promise.all(ended), sleep(2000)]);
}

for (const signal of ['SIGTERM', 'SIGINT']) {
  process.on(signal, () => void stopComponents().then(() => process.exit(0)));
}
