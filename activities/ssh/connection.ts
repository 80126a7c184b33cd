import type { Duplex } from 'node:stream';
import pLimit from 'p-limit';
import type { Client, ClientChannel } from 'ssh2';
import type { HostKeyPin } from '../../shared/ssh/target';
import { streamOf } from './channel-stream';
import { seconds, within } from './deadline';
import { Dropped, type Hop } from './failures';
import type { Login } from './login';

/** sshd's MaxSessions is 10 by default, and it frees a session a moment after the command ends. */
const SESSIONS_AT_ONCE = 8;
const KEEPALIVES_MISSED = 6;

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

  exec(command: string): Promise<ClientChannel> {
    const opening = this.open((opened) => this.client.exec(command, opened));
    return within(this.timing.keepaliveMs * 2, opening, () => {
      this.retire();
      return new Dropped(this.hop, `SSH did not answer within ${seconds(this.timing.keepaliveMs * 2)}`);
    });
  }

  async forward(to: { host: string; port: number }, timeoutMs: number): Promise<Duplex> {
    const release = this.hold();
    const opening = this.open((opened) => this.client.forwardOut('127.0.0.1', 0, to.host, to.port, opened));
    try {
      const channel = await within(timeoutMs, opening, () => {
        opening.then((late) => late.resume().close()).catch(() => undefined);
        // A live peer has answered a keepalive by now, so the silence is that of the address beyond it.
        if (this.missed < 2) return new ChannelRefused(`no answer within ${seconds(timeoutMs)}`, false);
        this.retire();
        return new Dropped(this.hop, `SSH did not answer within ${seconds(timeoutMs)}`);
      });
      return streamOf(channel).once('close', release);
    } catch (error) {
      release();
      throw error;
    }
  }

  private async open(
    request: (opened: (error: Error | undefined, channel: ClientChannel) => void) => void,
  ): Promise<ClientChannel> {
    try {
      return await new Promise((resolve, reject) =>
        request((error, channel) => (error ? reject(error) : resolve(channel))),
      );
    } catch (error) {
      if (this.closed) throw new Dropped(this.hop, 'the connection was lost');
      const { message, reason } = error as Error & { reason?: number };
      // 1 is SSH_OPEN_ADMINISTRATIVELY_PROHIBITED.
      throw new ChannelRefused(message.replace('(SSH) Channel open failure: ', ''), reason === 1);
    }
  }

  /** ssh2's own keepalive would hold the process open, and counts only replies, which an upload delays. */
  private checkAlive(): void {
    if (this.closed || this.missed >= KEEPALIVES_MISSED) return this.close();
    // Behind a busy bastion, this connection's bytes may still be waiting their turn.
    if (this.bastion?.socket.writableLength && this.bastion.missed === 0) return;
    this.missed++;
    // Cancels a forwarding that does not exist. Every server answers that, and nothing changes.
    if (this.socket.writable) this.client.unforwardIn('127.0.0.1', 0, () => undefined);
  }
}
