import type { Duplex } from 'node:stream';
import { GarboardError } from '../../shared/errors';
import type { HostKeys, SshTarget } from '../../shared/ssh/target';
import type { Scope } from '../scope';
import { ChannelRefused, type Timing } from './connection';
import { asTyped } from './credentials';
import { Dialer } from './dialer';
import { forwardingProhibited, subjectOf } from './failures';
import { ATTEMPT_MS, Pool } from './pool';
import { runScript } from './run-script';

export interface Script {
  /** POSIX shell. It travels on standard input, never on a command line, so it may hold secrets. */
  text: string;
  /** Bytes that the script finds on its own standard input. A lost connection cuts them short, so check them. */
  input?: Uint8Array;
  /** Counted from the login. Past it the call fails, but the script is left to finish on the host. */
  timeoutMs: number;
}

export interface ScriptResult extends HostKeys {
  exitCode: number;
  /** What the script wrote, without the login shell's noise. */
  stdout: string;
  stderr: string;
}

export interface Ssh {
  /** Runs the script as root, in a subshell of its own. */
  run(target: SshTarget, script: Script, scope: Scope): Promise<ScriptResult>;
  /** A TCP connection made from the host. */
  tunnel(target: SshTarget, to: { host: string; port: number }, scope: Scope): Promise<Duplex>;
  /** Ends every pooled connection. */
  close(): void;
}

export interface SshOptions extends Partial<Timing> {
  /** Unset: no agent is used. */
  agentSocket?: string;
}

export function createSsh({ agentSocket, idleMs = 120_000, keepaliveMs = 5000 }: SshOptions = {}): Ssh {
  const pool = new Pool(new Dialer(agentSocket, { idleMs, keepaliveMs }));
  return {
    async run(target, script, scope) {
      const sudoPassword = asTyped(await scope.secrets.reveal(target.sudoPassword ?? target.password));
      return pool.use(target, scope, async (connection) => ({
        ...(await runScript(connection, script, sudoPassword)),
        hostKey: connection.hostKey,
        ...(connection.bastion && { bastionHostKey: connection.bastion.hostKey }),
      }));
    },

    tunnel: (target, to, scope) =>
      pool.use(target, scope, (connection) =>
        connection.forward(to, ATTEMPT_MS).catch((error: unknown) => {
          if (!(error instanceof ChannelRefused)) throw error;
          if (error.prohibited) throw forwardingProhibited(connection.hop, to);
          const cause = `it cannot connect to ${to.host} port ${to.port} (${error.message})`;
          throw new GarboardError({ code: 'ssh-tunnel', subject: subjectOf(connection.hop), cause, transient: true });
        }),
      ),

    close: () => pool.close(),
  };
}
