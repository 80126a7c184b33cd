import { once } from 'node:events';
import { connect } from 'node:net';
import type { Duplex } from 'node:stream';
import pLimit, { type LimitFunction } from 'p-limit';
import type { ServerHostKeyAlgorithm } from 'ssh2';
import { GarboardError, messageOf } from '../../shared/errors';
import type { HostKeyPin } from '../../shared/ssh/target';
import type { Scope } from '../scope';
import { ChannelRefused, Connection, type Timing } from './connection';
import { Keyring } from './credentials';
import { seconds, within } from './deadline';
import { forwardingProhibited, type Hop, subjectOf, unreachable } from './failures';
import { algorithmsFor, fingerprintIn } from './host-key';
import { logIn } from './login';

/** By default, sshd starts to drop connections when 10 have not yet logged in. */
const LOGINS_AT_ONE_ADDRESS = 8;
/** More would only share the processor until all of them time out. */
const LOGINS_AT_ONCE = 32;

export interface Attempt {
  scope: Scope;
  timeoutMs: number;
  bastion?: Connection;
}

/** Makes connections, a few at a time. */
export class Dialer {
  private readonly keyring: Keyring;
  private readonly logins = pLimit(LOGINS_AT_ONCE);
  private readonly addresses = new Map<string, { limit: LimitFunction; callers: number }>();

  constructor(
    agentSocket: string | undefined,
    private readonly timing: Timing,
  ) {
    this.keyring = new Keyring(agentSocket);
  }

  async dial(hop: Hop, { scope, timeoutMs, bastion }: Attempt): Promise<Connection> {
    const credentials = await this.keyring.credentialsFor(hop, scope);
    const attempt = async (hostKeyAlgorithms: ServerHostKeyAlgorithm[]): Promise<Connection> => {
      const socket = await (bastion ? openThrough(bastion, hop, timeoutMs) : openDirectly(hop, timeoutMs));
      const login = await this.logins(() => logIn(socket, hop, { credentials, hostKeyAlgorithms, stepMs: timeoutMs }));
      return new Connection(hop, login, this.timing, bastion);
    };
    return this.inTurnAt(`${hop.host} ${hop.port}`, () => tryKeyTypes(hop.hostKey, attempt));
  }

  private inTurnAt<T>(address: string, work: () => Promise<T>): Promise<T> {
    const queue = this.addresses.get(address) ?? { limit: pLimit(LOGINS_AT_ONE_ADDRESS), callers: 0 };
    this.addresses.set(address, queue);
    queue.callers++;
    return queue.limit(work).finally(() => --queue.callers === 0 && this.addresses.delete(address));
  }
}

/** A bare fingerprint does not tell its key's type, and a host shows one key to each connection. */
async function tryKeyTypes(
  pin: HostKeyPin | undefined,
  attempt: (algorithms: ServerHostKeyAlgorithm[]) => Promise<Connection>,
): Promise<Connection> {
  const seen: HostKeyPin[] = [];
  let changed: GarboardError | undefined;
  for (;;) {
    try {
      return await attempt(algorithmsFor(pin, seen));
    } catch (error) {
      if (!(error instanceof GarboardError) || !pin || pin !== fingerprintIn(pin)) throw error;
      const presented = error.failure.facts?.presented;
      if (!presented) throw error.failure.code === 'ssh-algorithms' ? (changed ?? error) : error;
      changed ??= error;
      if (seen.includes(presented)) throw changed;
      seen.push(presented);
      if (algorithmsFor(pin, seen).length === 0) throw changed;
    }
  }
}

async function openDirectly(hop: Hop, timeoutMs: number): Promise<Duplex> {
  const socket = connect({ host: hop.host, port: hop.port, noDelay: true }).unref();
  // A reset while it waits its turn shows as a closed socket.
  socket.on('error', () => undefined);
  try {
    await within(timeoutMs, once(socket, 'connect'), () => new Error(`no answer within ${seconds(timeoutMs)}`));
    return socket;
  } catch (error) {
    socket.destroy();
    // A name with several addresses fails with a code and no message.
    throw unreachable(hop, `cannot connect (${messageOf(error) || (error as NodeJS.ErrnoException).code})`);
  }
}

async function openThrough(bastion: Connection, hop: Hop, timeoutMs: number): Promise<Duplex> {
  try {
    return await bastion.forward(hop, timeoutMs);
  } catch (error) {
    if (!(error instanceof ChannelRefused)) throw error;
    if (error.prohibited) throw forwardingProhibited(bastion.hop, hop);
    throw unreachable(hop, `the ${subjectOf(bastion.hop)} cannot connect to it (${error.message})`);
  }
}
