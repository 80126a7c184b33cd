// k3s's own routes on port 6443.
import { randomBytes } from 'node:crypto';
import { type EventEmitter, once } from 'node:events';
import { Config } from '../config';
import { type Client, hostPort, HttpError } from '../http';
import { every } from '../system';
import { parseToken } from '../token';
import { admit, checkNodePassword } from './admission';
import { bootstrapOnDisk, saveBootstrap } from './bootstrap';
import { addressOf } from './etcd';
import type { Route } from './listener';
import type { Server } from './server';
import { criticalValues } from './settings';
import { Snapshots } from './snapshots';

const soon = (events: EventEmitter, name: string, ms: number): Promise<unknown> =>
  once(events, name, { signal: AbortSignal.timeout(ms) }).catch(() => {});

export function routesOf(server: Server): Record<string, Route> {
  const { settings, pki, etcd } = server;

  function ready(): Client {
    if (!server.api) throw new HttpError(503, 'runtime core not ready');
    return server.api;
  }

  function needEtcd(): void {
    if (!etcd.embedded) throw new HttpError(400, 'etcd datastore disabled');
  }

  let addresses: string[] = [];
  every(1000, async () => {
    const voters = etcd.embedded ? (await etcd.members()).filter(({ isLearner }) => !isLearner) : [];
    const found = voters.map((member) => hostPort(addressOf(member), settings.port)).sort();
    if (found.join() === addresses.join()) return;
    addresses = found;
    server.events.emit('members');
  });

  const routes: [string, Route['role'], Route['answer']][] = [
    ['/ping', 'anyone', () => 'pong'],
    ['/cacerts', 'anyone', () => pki.read('server-ca.crt')],
    ['/v1-k3s/readyz', 'node', () => ready() && 'ok'],
    [
      '/v1-k3s/config',
      'node',
      async (node) => {
        if (!node.name) return { CriticalControlArgs: criticalValues(settings) };
        // Holding the answer spares a starting server the retries of a hundred agents.
        if (!server.api) await soon(server.events, 'ready', 5000);
        await checkNodePassword(ready(), node);
        return admit(settings, pki, node, node.light);
      },
    ],
    [
      '/v1-k3s/apiservers',
      'node',
      async (_, query) => {
        ready();
        if (query.get('known') !== addresses.join()) return addresses;
        await soon(server.events, 'members', Number(query.get('hold')));
        return addresses;
      },
    ],
    [
      '/v1-k3s/server-bootstrap',
      'server',
      () => {
        needEtcd();
        return bootstrapOnDisk(pki);
      },
    ],
    [
      '/v1-k3s/token',
      'server',
      async ({ newToken }) => {
        ready();
        const { password } = parseToken(newToken || randomBytes(16).toString('hex'));
        await saveBootstrap(etcd, bootstrapOnDisk(pki), password, server.password);
        server.password = password;
        server.writeTokens();
      },
    ],
    ['/db/info', 'server', async () => ({ members: await etcd.members() })],
    ['/db/members', 'server', (member) => etcd.call('cluster/member/add', member)],
    [
      '/db/snapshot',
      'server',
      ({ operation, names, values }) => {
        needEtcd();
        const snapshots = new Snapshots(settings, new Config(values), etcd, ready(), () => server.password);
        if (operation === 'list') return snapshots.list();
        return operation === 'delete' ? snapshots.delete(names) : snapshots[operation as 'save' | 'prune'](names[0]);
      },
    ],
  ];
  return Object.fromEntries(routes.map(([path, role, answer]) => [path, { role, answer }]));
}
