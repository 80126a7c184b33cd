import { setTimeout as sleep } from 'node:timers/promises';
import { GarboardError } from '../../shared/errors';
import { digestOf } from '../../shared/json';
import type { SshTarget } from '../../shared/ssh/target';
import type { Scope } from '../scope';
import type { Connection } from './connection';
import type { Attempt, Dialer } from './dialer';
import { Dropped, type Hop } from './failures';
import { fingerprintIn } from './host-key';

export const ATTEMPT_MS = 10_000;
const MIN_RETRIES = 3;

interface Slot {
  dialing: Promise<Connection>;
  connection?: Connection;
}

/** One connection for each cluster, way, credential and host key. */
export class Pool {
  private readonly slots = new Map<string, Slot>();
  private readonly open = new Set<Connection>();
  private closings = 0;

  constructor(private readonly dialer: Dialer) {}

  /** `work` may throw `Dropped` while it has had no effect. It is then given a new connection. */
  async use<T>(target: SshTarget, scope: Scope, work: (connection: Connection) => Promise<T>): Promise<T> {
    for (let replaced = false; ; replaced = true) {
      const connection = await this.connect(target, scope);
      const release = connection.hold();
      try {
        return await work(connection);
      } catch (error) {
        if (replaced || !(error instanceof Dropped)) throw error;
      } finally {
        release();
      }
    }
  }

  close(): void {
    this.closings++;
    this.slots.clear();
    for (const connection of [...this.open].reverse()) connection.close();
  }

  private async connect({ bastion, timeoutMs, ...host }: SshTarget, scope: Scope): Promise<Connection> {
    const closings = this.closings;
    const deadline = Date.now() + (timeoutMs ?? ATTEMPT_MS);
    const attempt = { scope, timeoutMs: Math.min(timeoutMs || ATTEMPT_MS, ATTEMPT_MS) };
    let refusal: GarboardError | undefined;
    for (let failures = 0, refusals = 0; ;) {
      try {
        const via = bastion && (await this.shared({ ...bastion, role: 'bastion' }, attempt));
        return await this.shared({ ...host, role: 'host' }, { ...attempt, bastion: via });
      } catch (error) {
        if (!(error instanceof GarboardError)) throw error;
        const refused = error.failure.code === 'ssh-refused';
        // A new machine accepts connections before its keys are in.
        const mayPass = timeoutMs ? error.transient || refused : error instanceof Dropped;
        if (!mayPass) throw error;
        if (refused) refusal = error;
        // Among many hosts, the whole time may have gone on waiting for a turn.
        const spent = Date.now() >= deadline && !(error instanceof Dropped && failures < MIN_RETRIES);
        // sshd hangs up on an address whose logins keep failing, which would hide the cause.
        if (spent || closings !== this.closings) throw error instanceof Dropped ? (refusal ?? error) : error;
        await pause(refused ? Math.min(500 * 2 ** refusals++, 4000) : Math.min(125 * 2 ** failures++, 1000), deadline);
      }
    }
  }

  private shared(hop: Hop, attempt: Attempt): Promise<Connection> {
    const keyFor = (pin: string | undefined): string =>
      digestOf([
        attempt.scope.cluster,
        identityOf(hop),
        pin && fingerprintIn(pin),
        attempt.bastion && wayThrough(attempt.bastion),
      ]);
    const key = keyFor(hop.hostKey);
    const known = this.slots.get(key);
    if (known && (known.connection?.usable ?? true)) return known.dialing;

    const closings = this.closings;
    const slot: Slot = { dialing: this.dialer.dial(hop, attempt) };
    const vacate = (name: string): boolean => this.slots.get(name) === slot && this.slots.delete(name);
    this.slots.set(key, slot);
    slot.dialing.then(
      (connection) => {
        if (closings !== this.closings) return connection.close();
        // The call after a first contact names the key that was presented.
        const keys = [keyFor(connection.hostKey), keyFor(undefined)];
        slot.connection = connection;
        for (const name of keys) if (!this.slots.get(name)?.connection?.usable) this.slots.set(name, slot);
        this.open.add(connection);
        connection.onClose(() => {
          keys.forEach(vacate);
          this.open.delete(connection);
        });
      },
      () => vacate(key),
    );
    return slot.dialing;
  }
}

function identityOf({ role, host, port, user, password, privateKey, passphrase, agent, agentIdentity }: Hop): unknown {
  return { role, host, port, user, password, privateKey, passphrase, agent, agentIdentity };
}

function wayThrough(bastion: Connection): unknown {
  return [identityOf(bastion.hop), bastion.hostKey];
}

/** Until the next multiple of `stepMs`, so that the hosts behind one bastion wake together and share an attempt. */
function pause(stepMs: number, deadline: number): Promise<void> {
  return sleep(Math.min(stepMs - (Date.now() % stepMs), Math.max(deadline - Date.now(), 125)));
}
