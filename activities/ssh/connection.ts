import type { Duplex } from 'node:stream';
import { promisify } from 'node:util';
import pLimit from 'p-limit';
import type { Client, ClientCallback, ClientChannel } from 'ssh2';
import type { HostKeyPin } from '../../shared/ssh/target';
import { streamOf } from './channel-stream';
import { seconds, within } from './deadline';
import { Dropped, type Hop } from './failures';
import type { Login } from './login';

/** sshd's MaxSessions is 10 by default, and it frees a session a moment after the command ends. */
const SESSIONS_AT_ONCE = 8;
/** Unanswered keepalives after which new work goes to a new connection, and after which running work fails. */
const MISSED_TO_DOUBT = 2;
const MISSED_TO_CLOSE = 6;
/** SSH_OPEN_ADMINISTRATIVELY_PROHIBITED */
const PROHIBITED = 1;

export interface Timing {
  /** An unused connection is closed after this long. */
  idleMs: number;
  /** How often a quiet peer is asked for a sign of life. */
  keepaliveMs: number;
}

/** The server is there, but will not open the channel. */
export class ChannelRefused extends Error {
  constructor(
    message: string,
    readonly prohibited: boolean,
  ) {
    super(message);
  }
}

/** A logged-in connection. It closes itself when it is idle or its peer falls silent. */
export class Connection {
  readonly hostKey: HostKeyPin;
  readonly sessions = pLimit(SESSIONS_AT_ONCE);
  private readonly client: Client;
  private readonly socket: Duplex;
  private readonly idle: NodeJS.Timeout;
  private readonly onSilence = new Set<() => void>();
  private users = 0;
  private retired = false;
  private missed = 0;

  constructor(
    readonly hop: Hop,
    { client, socket, hostKey }: Login,
    private readonly timing: Timing,
    readonly bastion?: Connection,
  ) {
    [this.client, this.socket, this.hostKey] = [client, socket, hostKey];
    this.idle = setTimeout(() => this.users === 0 && this.close(), timing.idleMs).unref();
    const keepalive = setInterval(() => this.checkAlive(), timing.keepaliveMs).unref();
    socket.on('data', () => (this.missed = 0)).on('end', () => socket.destroy());
    this.onClose(() => {
      clearTimeout(this.idle);
      clearInterval(keepalive);
    });
  }

  get closed(): boolean {
    return this.socket.destroyed || Boolean(this.bastion?.closed);
  }

  get usable(): boolean {
    return !this.closed && !this.retired;
  }

  onClose(listener: () => void): void {
    this.socket.once('close', listener);
  }

  /** Keeps the connection open until the returned function is called. */
  hold(): () => void {
    this.users++;
    return () => {
      if (--this.users > 0 || this.closed) return;
      if (this.retired) this.close();
      else this.idle.refresh();
    };
  }

  /** Takes no new work, and closes when the work that it has is done. */
  retire(): void {
    this.retired = true;
    if (this.users === 0) this.close();
  }

  close(): void {
    this.client.end();
    this.socket.destroy();
  }

  exec(command: string, timeoutMs: number): Promise<ClientChannel> {
    return this.open((opened) => this.client.exec(command, opened), timeoutMs);
  }

  async forward({ host, port }: { host: string; port: number }, timeoutMs: number): Promise<Duplex> {
    const release = this.hold();
    try {
      const channel = await this.open(
        (opened) => this.client.forwardOut('127.0.0.1', 0, host, port, opened),
        timeoutMs,
      );
      return streamOf(channel).once('close', release);
    } catch (error) {
      release();
      throw error;
    }
  }

  /** Waits for the answer to a request that has no effect yet. Throws `Dropped` as soon as the peer is in doubt. */
  async answerTo<T>(request: Promise<T>, timeoutMs: number): Promise<T> {
    let giveUp!: () => void;
    const silence = new Promise<never>((_resolve, reject) => (giveUp = () => reject(new Error('silent'))));
    this.onSilence.add(giveUp);
    try {
      const timedOut = (): Error => new Error(`no answer within ${seconds(timeoutMs)}`);
      return await within(timeoutMs, Promise.race([request, silence]), timedOut);
    } catch (error) {
      if (this.closed || this.missed >= MISSED_TO_DOUBT) {
        this.retire();
        throw new Dropped(this.hop, 'the connection was lost');
      }
      const { message, reason } = error as Error & { reason?: number };
      throw new ChannelRefused(message.replace('(SSH) Channel open failure: ', ''), reason === PROHIBITED);
    } finally {
      this.onSilence.delete(giveUp);
    }
  }

  private open(request: (opened: ClientCallback) => void, timeoutMs: number): Promise<ClientChannel> {
    const opening = promisify(request)();
    return this.answerTo(opening, timeoutMs).catch((error: unknown) => {
      opening.then((late) => late.resume().close()).catch(() => undefined);
      throw error;
    });
  }

  /** ssh2's own keepalive would hold the process open, and counts only replies, which an upload delays. */
  private checkAlive(): void {
    if (this.closed || this.missed >= MISSED_TO_CLOSE) return this.close();
    // Behind a busy bastion, this connection's bytes may still be waiting their turn.
    if (this.bastion?.socket.writableLength && this.bastion.missed === 0) return;
    if (this.missed++ >= MISSED_TO_DOUBT) for (const giveUp of this.onSilence) giveUp();
    // Cancels a forwarding that does not exist. Every server answers that, and nothing changes.
    if (this.socket.writable) this.client.unforwardIn('127.0.0.1', 0, () => undefined);
  }
}
