// Runs the built CLI (`npm run build`) as a user would, in an environment that holds only what the test gives it.
import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { quote } from 'shlex';

export const CLI = fileURLToPath(new URL('../../dist/cli/garboard.js', import.meta.url));

export interface CliOptions {
  /** Added to PATH, and to HOME and GARBOARD_HOME inside the CLI's folder. `undefined` removes one. */
  env?: Record<string, string | undefined>;
  /** Standard input. */
  input?: string | Buffer;
  /** Gives it a terminal, through util-linux's `script`. All its output then arrives as `stdout`. */
  terminal?: boolean;
  /** A command that runs it, such as one that enters the lab's network. */
  prefix?: string[];
}

export interface CliResult {
  code: number | null;
  stdout: string;
  stderr: string;
}

export interface RunningCli {
  process: ChildProcessWithoutNullStreams;
  ended: Promise<CliResult>;
  /** Resolves once stdout or stderr matches, and rejects if the command ends first. */
  waitFor(pattern: RegExp): Promise<RegExpMatchArray>;
}

export class Cli {
  /** Its working directory and HOME. */
  readonly folder = mkdtempSync(join(tmpdir(), 'garboard-cli-'));
  readonly home = join(this.folder, 'state');
  private readonly started: RunningCli[] = [];

  constructor(private readonly defaults: CliOptions = {}) {}

  start(args: string[], options: CliOptions = {}): RunningCli {
    const { input, terminal, prefix = [] } = { ...this.defaults, ...options };
    const base = { PATH: process.env.PATH, HOME: this.folder, GARBOARD_HOME: this.home, TERM: 'xterm' };
    const words = [...prefix, process.execPath, CLI, ...args];
    const [program, ...rest] = terminal ? ['script', '-qec', `exec ${words.map(quote).join(' ')}`, '/dev/null'] : words;
    const child = spawn(program, rest, { cwd: this.folder, env: { ...base, ...this.defaults.env, ...options.env } });
    // The command may end without reading all of it.
    child.stdin.on('error', () => {});
    if (!terminal) child.stdin.end(input);

    const output = { stdout: '', stderr: '' };
    const watchers: (() => void)[] = [];
    for (const stream of ['stdout', 'stderr'] as const) {
      child[stream].setEncoding('utf8').on('data', (text) => {
        output[stream] += text;
        for (const look of watchers) look();
      });
    }
    const ended = new Promise<CliResult>((done, fail) => {
      child.on('error', fail).on('close', (code) => done({ code, ...output }));
    });
    const waitFor = (pattern: RegExp) =>
      new Promise<RegExpMatchArray>((found, fail) => {
        const look = () => {
          const match = output.stdout.match(pattern) ?? output.stderr.match(pattern);
          if (match) found(match);
        };
        watchers.push(look);
        look();
        ended.then(() => fail(new Error(`Ended without ${pattern}:\n${output.stdout}${output.stderr}`)), fail);
      });
    const running = { process: child, ended, waitFor };
    this.started.push(running);
    return running;
  }

  run(args: string[], options?: CliOptions): Promise<CliResult> {
    return this.start(args, options).ended;
  }

  /** Runs a command that must succeed, and resolves to its stdout. */
  async ok(args: string[], options?: CliOptions): Promise<string> {
    const { code, stdout, stderr } = await this.run(args, options);
    if (code !== 0) throw new Error(`garboard ${args.join(' ')} exited with ${code}:\n${stdout}${stderr}`);
    return stdout;
  }

  async json(args: string[], options?: CliOptions): Promise<any> {
    return JSON.parse(await this.ok([...args, '-o', 'json'], options));
  }

  /** Starts `garboard serve` on a free port. Further commands of this CLI find it through their home. */
  async serve(options: CliOptions = {}): Promise<RunningCli & { url: string; key: string }> {
    const running = this.start(['serve', '--port', '0'], options);
    const [, url] = await running.waitFor(/GARBOARD_URL=(\S+)\n/);
    const given = options.env?.GARBOARD_API_KEY ?? this.defaults.env?.GARBOARD_API_KEY;
    return { ...running, url, key: given ?? (await running.waitFor(/GARBOARD_API_KEY=(\S+)\n/))[1] };
  }

  /** Ends the commands that still run, and removes the folder. */
  async dispose(): Promise<void> {
    for (const { process } of this.started) process.kill('SIGKILL');
    await Promise.allSettled(this.started.map(({ ended }) => ended));
    rmSync(this.folder, { recursive: true, force: true });
  }
}
