import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { createSsh, type Script, type SshOptions } from '../../activities/ssh/ssh';
import type { GarboardError } from '../../shared/errors';
import type { SshTarget } from '../../shared/ssh/target';
import { memoryScope } from './memory-secret-store';
import { newKey, type SshServerOptions, startSshServer } from './ssh-server';

export const userKey = newKey();
export const scope = memoryScope();

const cleanups: (() => unknown)[] = [];
export const afterTest = (cleanup: () => unknown) => cleanups.unshift(cleanup);
afterEach(async () => {
  for (const cleanup of cleanups.splice(0)) await cleanup();
});

export async function host(options: SshServerOptions = {}) {
  const server = await startSshServer({ authorized: [userKey], ...options });
  afterTest(server.stop);
  const privateKey = await scope.secrets.keep(userKey);
  const target: SshTarget = { host: server.host, port: server.port, user: 'root', privateKey };
  return { ...server, target };
}

export function client(options: SshOptions = {}) {
  const ssh = createSsh(options);
  afterTest(ssh.close);
  const run = (target: SshTarget, text = 'echo hello', more: Partial<Script> = {}) =>
    ssh.run(target, { text, timeoutMs: 30_000, ...more }, scope);
  return { ssh, run };
}

export function folder(): string {
  const path = mkdtempSync(join(tmpdir(), 'garboard-ssh-'));
  afterTest(() => rmSync(path, { recursive: true, force: true }));
  return path;
}

export async function failureOf(work: Promise<unknown>) {
  const error: GarboardError = await work.then(
    () => Promise.reject(new Error('it succeeded')),
    (thrown) => thrown,
  );
  if (!error.failure) throw error;
  return { ...error.failure, transient: error.transient };
}

export async function until(condition: () => boolean): Promise<void> {
  const deadline = Date.now() + 30_000;
  while (!condition()) {
    if (Date.now() > deadline) throw new Error(`never held: ${condition}`);
    await sleep(10);
  }
}
