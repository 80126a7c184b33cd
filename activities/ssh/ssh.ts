import type { Duplex } from 'node:stream';
import type { HostKeys, SshTarget } from '../../shared/ssh/target';
import type { Scope } from '../scope';

export interface Script {
  /** POSIX shell. It travels on standard input, never on a command line, so it may hold secrets. */
  text: string;
  /** Bytes that the script finds on its own standard input. */
  input?: Uint8Array;
  timeoutMs: number;
}

export interface ScriptResult extends HostKeys {
  exitCode: number;
  /** What the script wrote, without the login shell's noise. */
  stdout: string;
  stderr: string;
}

export interface Ssh {
  /** Runs the script as root, in one SSH command. */
  run(target: SshTarget, script: Script, scope: Scope): Promise<ScriptResult>;
  /** A TCP connection made from the host. */
  tunnel(target: SshTarget, to: { host: string; port: number }, scope: Scope): Promise<Duplex>;
  /** Ends every pooled connection. */
  close(): void;
}
