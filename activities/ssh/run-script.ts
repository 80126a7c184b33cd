import { setTimeout as sleep } from 'node:timers/promises';
import type { ClientChannel } from 'ssh2';
import { GarboardError } from '../../shared/errors';
import { ChannelRefused, type Connection } from './connection';
import { seconds, within } from './deadline';
import { Dropped, refused, subjectOf, unreachable } from './failures';
import { MarkedOutput } from './marked-output';
import { type RootCommand, rootCommand } from './root-command';
import type { Script, ScriptResult } from './ssh';

const MAX_OUTPUT_MB = 4;
const LOG_LINES = 8;
/** Long enough for the keepalives to show that a pooled connection is dead. */
const MIN_OPEN_MS = 20_000;

type Output = Pick<ScriptResult, 'exitCode' | 'stdout' | 'stderr'>;

export function runScript(connection: Connection, script: Script, sudoPassword: string | undefined): Promise<Output> {
  const command = rootCommand(script.text, { user: connection.hop.user, hasPassword: Boolean(sudoPassword) });
  return connection.sessions(async () => {
    const channel = await openSession(connection, command.line, Date.now() + script.timeoutMs);
    const run = new Run(connection, channel, command, script, sudoPassword);
    try {
      return await within(script.timeoutMs, run.result, () => run.timedOut());
    } finally {
      channel.close();
    }
  });
}

/** A hardened sshd allows fewer sessions than are asked of it here, so a command may have to wait for another. */
async function openSession(connection: Connection, line: string, deadline: number): Promise<ClientChannel> {
  for (let tries = 1; ; tries++) {
    try {
      return await connection.exec(line, Math.max(deadline - Date.now(), MIN_OPEN_MS));
    } catch (error) {
      if (!(error instanceof ChannelRefused)) throw error;
      const mayFree = connection.sessions.activeCount > 1 || tries < 6;
      if (!mayFree || Date.now() > deadline) {
        connection.retire();
        throw unreachable(connection.hop, `the server will not start a command (${error.message})`);
      }
      await sleep(Math.min(10 * 2 ** tries, 500));
    }
  }
}

/** Our side of a root command: it sends the password, the script and the input, each only when the host asks. */
class Run {
  readonly result: Promise<Output>;
  private readonly stdout: MarkedOutput;
  private readonly stderr: MarkedOutput;
  private readonly steps = new Set<string>();
  private readonly output: Partial<Output> = {};
  private received = 0;
  private resolve!: (output: Output) => void;
  private reject!: (error: Error) => void;

  constructor(
    private readonly connection: Connection,
    private readonly channel: ClientChannel,
    private readonly command: RootCommand,
    private readonly script: Script,
    private readonly sudoPassword: string | undefined,
  ) {
    this.result = new Promise((resolve, reject) => ([this.resolve, this.reject] = [resolve, reject]));
    this.stdout = this.listen('stdout');
    this.stderr = this.listen('stderr');
    // Writing to a channel that the host has closed fails; the close tells why.
    channel.on('error', () => undefined);
    const closed = new Promise<number | null | undefined>((resolve) => channel.once('close', resolve));
    const drained = new Promise((resolve) => channel.stderr.once('end', resolve));
    void Promise.all([closed, drained]).then(([status]) => this.reject(this.endedEarly(status)));
  }

  timedOut(): GarboardError {
    // Its session stays taken for as long as the script runs.
    this.connection.retire();
    const what = this.steps.has('ready')
      ? 'the script did not finish'
      : 'the login shell and sudo did not start a script';
    const [subject, cause] = [subjectOf(this.connection.hop), `${what} within ${seconds(this.script.timeoutMs)}`];
    return new GarboardError({
      code: 'ssh-timeout',
      subject,
      cause,
      log: lastLines(this.stderr.text),
      transient: true,
    });
  }

  private listen(name: 'stdout' | 'stderr'): MarkedOutput {
    const output = new MarkedOutput(this.command.mark, (step, before) => this.onStep(name, step, before));
    this.channel[name].setEncoding('utf8').on('data', (chunk: string) => {
      this.received += chunk.length;
      if (this.received <= MAX_OUTPUT_MB * 1024 * 1024) output.add(chunk);
      else this.flooded();
    });
    return output;
  }

  private onStep(name: 'stdout' | 'stderr', step: string, before: string): void {
    const repeated = this.steps.has(step);
    this.steps.add(step);
    if (step === 'password' && !this.steps.has('ready')) this.sendPassword(repeated);
    if (step === 'ready') this.channel[this.script.input ? 'write' : 'end'](this.command.payload);
    if (step === 'begin' && !repeated && this.script.input) this.channel.end(this.script.input);
    if (step.startsWith('end')) {
      this.output[name] = before;
      // Not at the channel's close, which a daemon that the script started could put off.
      if (repeated) this.resolve({ ...(this.output as Output), exitCode: Number(step.slice('end'.length)) });
    }
  }

  private sendPassword(again: boolean): void {
    // A second try would only bring the account closer to a lockout.
    if (again || /[\r\n]/.test(this.sudoPassword ?? '')) {
      const cause = again ? 'sudo refused the password' : "sudo's password contains a line break";
      return this.reject(this.sudoFailure(cause, 'Correct sudo_password'));
    }
    this.channel.write(`${this.sudoPassword}\n`);
  }

  private flooded(): void {
    this.connection.retire();
    const [subject, cause] = [
      subjectOf(this.connection.hop),
      `it printed more than ${MAX_OUTPUT_MB} MB for one command`,
    ];
    this.reject(
      new GarboardError({ code: 'ssh-output', subject, cause, remedy: "Check the user's shell start-up files" }),
    );
  }

  private endedEarly(status: number | null | undefined): GarboardError {
    const { hop } = this.connection;
    if (this.steps.has('ready')) return unreachable(hop, 'the connection or the shell was lost while a script ran');
    if (typeof status !== 'number') return new Dropped(hop, 'the connection was lost');
    const log = lastLines(this.stderr.text);
    if (!this.steps.has('sudo')) {
      const remedy = 'Use a user who can run commands over SSH';
      return refused(hop, 'the login shell did not run the command', remedy, [...lastLines(this.stdout.text), ...log]);
    }
    if (status === 127) return this.sudoFailure('sudo is not installed', 'Install it, or connect as root');
    if (/(password|authentication) is required/.test(this.stderr.text)) {
      return this.sudoFailure(
        'sudo needs a password',
        'Give sudo_password, allow the user NOPASSWD, or connect as root',
      );
    }
    return this.sudoFailure(
      'sudo does not let this user run a shell as root',
      'Allow it in sudoers, or connect as root',
      log,
    );
  }

  private sudoFailure(cause: string, remedy: string, log?: string[]): GarboardError {
    return new GarboardError({ code: 'sudo', subject: subjectOf(this.connection.hop), cause, remedy, log });
  }
}

/** Whole lines only: part of a secret could not be redacted. */
function lastLines(text: string): string[] {
  return text
    .split('\n')
    .map((line) => line.trim())
    .filter((line) => line !== '' && line.length <= 1000)
    .slice(-LOG_LINES);
}
