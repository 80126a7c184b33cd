import { setTimeout as sleep } from 'node:timers/promises';
import { ChannelRefused, type Connection } from './connection';
import { within } from './deadline';
import { unreachable } from './failures';
import { rootCommand } from './root-command';
import { RootShell, type Output } from './root-shell';
import type { Script } from './ssh';

/** Long enough for the keepalives to show that a pooled connection is dead. */
const MIN_OPEN_MS = 20_000;

/** Each connection keeps one shell for its next script, which then waits for no login shell and no sudo. */
const idleShells = new WeakMap<Connection, RootShell>();

export function runScript(connection: Connection, script: Script, sudoPassword: string | undefined): Promise<Output> {
  const { timeoutMs, input } = script;
  return connection.sessions(async () => {
    const shell = await obtainShell(connection, sudoPassword, Date.now() + timeoutMs);
    try {
      const output = await within(timeoutMs, shell.run(script), () => shell.timedOut(timeoutMs));
      if (!input && !idleShells.has(connection)) idleShells.set(connection, shell);
      return output;
    } finally {
      if (idleShells.get(connection) !== shell) shell.close();
    }
  });
}

/** A hardened sshd allows fewer sessions than are asked of it here, so a script may have to wait for another. */
async function obtainShell(
  connection: Connection,
  sudoPassword: string | undefined,
  deadline: number,
): Promise<RootShell> {
  const { line, mark } = rootCommand({ user: connection.hop.user, hasPassword: Boolean(sudoPassword) });
  for (let tries = 1; ; tries++) {
    const timeoutMs = Math.max(deadline - Date.now(), MIN_OPEN_MS);
    try {
      const idle = await takeIdleShell(connection, sudoPassword);
      return idle ?? new RootShell(connection, await connection.exec(line, timeoutMs), mark, sudoPassword);
    } catch (error) {
      if (!(error instanceof ChannelRefused)) throw error;
      const mayFree = connection.sessions.activeCount > 1 || idleShells.has(connection) || tries < 6;
      if (!mayFree || Date.now() > deadline) {
        connection.retire();
        throw unreachable(connection.hop, `the server will not start a command (${error.message})`);
      }
      await sleep(Math.min(10 * 2 ** tries, 500));
    }
  }
}

/** It must answer before it is given a script, so that a dead connection is replaced with nothing half done. */
async function takeIdleShell(connection: Connection, sudoPassword: string | undefined): Promise<RootShell | undefined> {
  const shell = idleShells.get(connection);
  if (!shell) return undefined;
  idleShells.delete(connection);
  let isAwake = false;
  try {
    isAwake = shell.sudoPassword === sudoPassword && (await connection.answerTo(shell.wake(), MIN_OPEN_MS));
    return isAwake ? shell : undefined;
  } finally {
    if (!isAwake) shell.close();
  }
}
