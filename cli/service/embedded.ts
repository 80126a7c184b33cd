import { randomBytes } from 'node:crypto';
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { DatabaseInUse, loadApp, type LogLevel, startHost } from '../../infra/local';
import { GarboardError } from '../../shared/errors';
import { clusterOfOperation } from '../../shared/operation';
import { exit, isExiting, onExit } from '../exit';
import { systemCause } from '../input/text';
import { inform, linesOf } from '../output/terminal';
import type { Endpoint, Release } from './endpoint';
import type { ServeOptions } from './local';
import { announce } from './presence';

/** This file runs from `dist/cli`. */
const PACKAGE_ROOT = join(__dirname, '..', '..');

/**
 * Runs the app in this process until it exits, unless another process has the database. A command's host runs no
 * timers, and keeps the operations that it finds paused: `garboard get` must not carry on with an upgrade.
 */
export async function startEmbedded(home: string, serve?: ServeOptions): Promise<Endpoint | undefined> {
  const key = serve?.key ?? randomBytes(32).toString('base64url');
  await mkdir(home, { recursive: true, mode: 0o700 }).catch((error: unknown) => {
    throw new GarboardError({
      code: 'invalid-setting',
      subject: 'GARBOARD_HOME',
      cause: `${home}: ${systemCause(error)}`,
    });
  });
  process.env.GARBOARD_HOME = home;
  process.env.GARBOARD_API_KEY = key;
  if (process.env.SSH_AUTH_SOCK) process.env.GARBOARD_SSH_AGENT = process.env.SSH_AUTH_SOCK;

  const host = await startHost({
    app: await loadApp(PACKAGE_ROOT),
    database: join(home, 'state.db'),
    port: serve?.port ?? 0,
    hold: () => !serve,
    log: serve ? logTrouble : logBesideCommand,
    timers: Boolean(serve),
  }).catch((error: unknown) => {
    if (error instanceof DatabaseInUse) return undefined;
    if ((error as NodeJS.ErrnoException).syscall !== 'listen') throw error;
    const remedy = 'Choose another with --port.';
    throw new GarboardError({ code: 'usage', subject: `port ${serve?.port}`, cause: systemCause(error), remedy });
  });
  if (!host) return undefined;
  onExit(() => host.stop());
  void host.failure.then(({ message }) => {
    inform(linesOf(`error: ${message}`, 'red'));
    return exit(1);
  });

  const release = (what: Release): Promise<boolean> => {
    const matches = (id: string): boolean =>
      'cluster' in what ? clusterOfOperation(id) === what.cluster : id === what.operation;
    const paused = host.held().some(matches);
    host.release(matches);
    return Promise.resolve(paused);
  };
  const endpoint: Endpoint = serve
    ? { url: host.url, key, host: 'serve' }
    : { url: host.url, key, host: 'this-command', release };
  onExit(await announce(home, endpoint));
  return endpoint;
}

function logTrouble(level: LogLevel, message: string): void {
  if (level === 'warning' || level === 'error') inform(linesOf(`${new Date().toISOString()} ${level}: ${message}`));
}

/** A command reports failed operations itself, and the requests that its exit cuts off are no fault. */
function logBesideCommand(level: LogLevel, message: string): void {
  if (level === 'error' && !isExiting()) inform(linesOf(`service log: ${message}`, 'red'));
}
