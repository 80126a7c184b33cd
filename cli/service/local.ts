import { setTimeout as sleep } from 'node:timers/promises';
import { GarboardError } from '../../shared/errors';
import type { Endpoint } from './endpoint';
import { homeFolder } from './home';
import { findAnnounced } from './presence';

/** How long another process may have the database without answering, as it does while it starts and stops. */
const HANDOVER_MS = 30_000;
const RETRY_MS = 25;

export interface ServeOptions {
  port: number;
  key?: string;
}

/** The host that runs on this home, which this process becomes if there is none. */
export async function localEndpoint(serve?: ServeOptions): Promise<Endpoint & { ours: boolean }> {
  const home = homeFolder();
  const deadline = Date.now() + HANDOVER_MS;
  do {
    const running = await findAnnounced(home);
    if (running) return { ...running, ours: false };
    const started = await (await import('./embedded')).startEmbedded(home, serve);
    if (started) return { ...started, ours: true };
    await sleep(RETRY_MS);
  } while (Date.now() < deadline);
  throw new GarboardError({
    code: 'home-in-use',
    subject: home,
    cause: 'is in use by a Garboard process that does not answer',
    remedy: 'Resume or end that process, or set GARBOARD_HOME to another folder.',
  });
}
