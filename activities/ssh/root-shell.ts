import type { ClientChannel } from 'ssh2';
import { GarboardError } from '../../shared/errors';
import type { Connection } from './connection';
import { seconds } from './deadline';
import { Dropped, refused, subjectOf, unreachable } from './failures';
import { MarkedOutput } from './marked-output';
import { payloadOf } from './root-command';
import type { Script, ScriptResult } from './ssh';

const MAX_OUTPUT_MB = 4;
const LOG_LINES = 8;

export type Output = Pick<ScriptResult, 'exitCode' | 'stdout' | 'stderr'>;

/** Our side of a root command: it sends the password, each script and the input, each only when the host asks. */
export class RootShell {
  /** Settles when the host first says `ready`. */
  readonly started: Promise<void>;
  private readonly stdout: MarkedOutput;
  private readonly stderr: MarkedOutput;
  /** These and the next three start afresh for each script. */
  private steps = new Set<string>();
  private output: Partial<Output> = {};
  private received = 0;
  private input?: Uint8Array;
  private awaited?: { resolve(): void; reject(error: Error): void };
  private closed = false;

  constructor(
    private readonly connection: Connection,
    private readonly channel: ClientChannel,
    private readonly mark: string,
    readonly sudoPassword: string | undefined,
  ) {
    this.started = this.answer();
    this.stdout = this.listen('stdout');
    this.stderr = this.listen('stderr');
    // Writing to a channel that the host has closed fails; the close tells why.
    channel.on('error', () => undefined);
    const closed = new Promise<number | null | undefined>((resolve) => channel.once('close', resolve));
    const drained = new Promise((resolve) => channel.stderr.once('end', resolve));
    void Promise.all([closed, drained]).then(([status]) => {
      this.closed = true;
      this.awaited?.reject(this.endedEarly(status));
    });
  }

  async run({ text, input }: Script): Promise<Output> {
    await this.started;
    if (this.closed) throw new Dropped(this.connection.hop, 'the connection was lost');
    this.input = input;
    this.channel.write(payloadOf(text, this.mark, input !== undefined));
    await this.answer();
    return this.output as Output;
  }

  /** Makes it ready for another script. False if the shell has ended meanwhile. */
  async wake(): Promise<boolean> {
    if (this.closed) return false;
    [this.steps, this.output, this.received] = [new Set(), {}, 0];
    this.channel.write('\n');
    return this.answer().then(
      () => true,
      () => false,
    );
  }

  close(): void {
    this.channel.close();
  }

  timedOut(timeoutMs: number): GarboardError {
    // Its session stays taken for as long as the script runs.
    this.connection.retire();
    const what = this.steps.has('ready')
      ? 'the script did not finish'
      : 'the login shell and sudo did not start a script';
    const [subject, cause] = [subjectOf(this.connection.hop), `${what} within ${seconds(timeoutMs)}`];
    return new GarboardError({
      code: 'ssh-timeout',
      subject,
      cause,
      log: lastLines(this.stderr.text),
      transient: true,
    });
  }

  private answer(): Promise<void> {
    return new Promise((resolve, reject) => (this.awaited = { resolve, reject }));
  }

  private listen(name: 'stdout' | 'stderr'): MarkedOutput {
    const output = new MarkedOutput(this.mark, (step, before) => this.onStep(name, step, before));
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
    if (step === 'ready') this.awaited?.resolve();
    if (step === 'begin' && !repeated && this.input) this.channel.end(this.input);
    if (step.startsWith('end')) {
      Object.assign(this.output, { [name]: before, exitCode: Number(step.slice('end'.length)) });
      // Not at the channel's close, which a daemon that the script started could put off.
      if (repeated) this.awaited?.resolve();
    }
  }

  private sendPassword(again: boolean): void {
    // A second try would only bring the account closer to a lockout.
    if (again || /[\r\n]/.test(this.sudoPassword ?? '')) {
      const cause = again ? 'sudo refused the password' : "sudo's password contains a line break";
      return this.awaited?.reject(this.sudoFailure(cause, 'Correct sudo_password'));
    }
    this.channel.write(`${this.sudoPassword}\n`);
  }

  private flooded(): void {
    this.connection.retire();
    const [subject, cause] = [
      subjectOf(this.connection.hop),
      `it printed more than ${MAX_OUTPUT_MB} MB for one command`,
    ];
    this.awaited?.reject(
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
