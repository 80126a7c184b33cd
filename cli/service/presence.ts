// How commands that share a home find the one that runs the embedded host, and ask it to release paused operations.
import { createHmac, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { readFile, rm } from 'node:fs/promises';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { writePrivateFile } from '../private-file';
import type { Endpoint, Release } from './endpoint';
import { send } from './http';

interface Presence {
  url: string;
  key: string;
  serving: boolean;
  controlUrl: string;
  /** Never sent. The host shows that it knows it, as another program may have got the ports of one that was killed. */
  secret: string;
}

function presenceFile(home: string): string {
  return join(home, 'host.json');
}

function proof(secret: string, challenge: string): string {
  return createHmac('sha256', secret).update(challenge).digest('hex');
}

/** Tells other commands of `endpoint`. Resolves to the function that takes it back. */
export async function announce(home: string, endpoint: Endpoint): Promise<() => Promise<void>> {
  const { url, key, host, release } = endpoint;
  const secret = randomUUID();
  const control = createServer((request, response) => {
    const query = new URLSearchParams(request.url?.split('?')[1]);
    const what = query.get('release');
    if (what === null) response.end(proof(secret, query.get('challenge') ?? ''));
    else if (request.headers.authorization !== `Bearer ${key}` || !release) response.writeHead(403).end();
    else void release(JSON.parse(what) as Release).then((paused) => response.end(String(paused)));
  });
  await once(control.listen(0, '127.0.0.1'), 'listening');
  const controlUrl = `http://127.0.0.1:${(control.address() as AddressInfo).port}`;
  const presence: Presence = { url, key, serving: host === 'serve', controlUrl, secret };
  await writePrivateFile(presenceFile(home), JSON.stringify(presence));
  return async () => {
    control.close().closeAllConnections();
    await rm(presenceFile(home), { force: true });
  };
}

export async function findAnnounced(home: string): Promise<Endpoint | undefined> {
  const presence = await livePresence(home).catch(() => undefined);
  if (!presence) return undefined;
  const { url, key, serving, controlUrl } = presence;
  if (serving) return { url, key, host: 'serve' };
  const release = async (what: Release): Promise<boolean> => {
    const target = new URL(`?release=${encodeURIComponent(JSON.stringify(what))}`, controlUrl);
    return (await send(target, { method: 'POST', headers: { authorization: `Bearer ${key}` } })).text === 'true';
  };
  return { url, key, host: 'other-command', release };
}

async function livePresence(home: string): Promise<Presence | undefined> {
  const presence = JSON.parse(await readFile(presenceFile(home), 'utf8')) as Presence;
  const challenge = randomUUID();
  const { text } = await send(new URL(`?challenge=${challenge}`, presence.controlUrl), { method: 'GET' });
  return text === proof(presence.secret, challenge) ? presence : undefined;
}
