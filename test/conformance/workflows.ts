// Workflows whose activities log in to SSH servers on loopback. Those run none of the scripts that they are sent.
import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { ApiClient } from '../support/api-client';
import { afterTest, folder, until } from '../support/ssh-fixture';
import { startSshServer } from '../support/ssh-server';
import { importCluster, newName } from './clusters';

const password = `password-${randomUUID()}`;

/** Each login gets its answer once `open` is called. */
async function gatedServer() {
  const gate = join(folder(), 'open');
  const profile = `until [ -e '${gate}' ]; do sleep 0.05; done; echo 'closed to ${password}' >&2; exit 1`;
  const server = await startSshServer({ password, profile, forwarding: false });
  afterTest(server.stop);
  return { ...server, open: () => writeFileSync(gate, '') };
}

function documentFor(servers: { port: number }[]) {
  const [first, ...agents] = servers.map(({ port }, index) => [
    `node-${index}`,
    { ip: `192.0.2.${index + 1}`, connection: { host: '127.0.0.1', port } },
  ]);
  const nodes = { servers: Object.fromEntries([first]), agents: Object.fromEntries(agents) };
  return {
    kind: 'k3s',
    name: newName(),
    spec: { k3s_version: 'v1.34.3+k3s1', connection: { user: 'root', password }, ...nodes },
  };
}

export function describeWorkflows(service: () => ApiClient) {
  describe('workflows', () => {
    test("fan out to all hosts at once with the request's secret, and report each failure without it", async () => {
      // More than one parent's children, so that they run in groups.
      const servers = await Promise.all(Array.from({ length: 34 }, gatedServer));
      const document = documentFor(servers);
      const id = await service().begin('PUT', `clusters/${document.name}`, document);
      await until(() => servers.every(({ seen }) => seen.commands.length > 0));
      for (const server of servers) server.open();

      const events = await service().follow(id);
      const operation = await service().get(`operations/${id}`);
      expect(operation.status).toBe('failed');
      expect(new Set(events.filter(({ state }) => state === 'failed').map(({ subject }) => subject)).size).toBe(34);
      expect(events.map(({ seq }) => seq)).toEqual(events.map((_event, index) => index + 1));
      expect(operation.problem.detail).toContain('closed to (secret)');
      expect(JSON.stringify([operation, events])).not.toContain(password);
    });

    test('retry an activity after a durable timer', async () => {
      const server = await gatedServer();
      const document = documentFor([server]);
      const id = await service().begin('POST', `clusters/${document.name}/plan`, document);
      await until(() => server.seen.commands.length === 1);
      // The transport itself tries once more.
      for (const count of [2, 3]) {
        server.disconnect();
        await until(() => server.seen.commands.length === count);
      }
      server.open();
      expect((await service().ended(id)).problem?.detail).toContain('closed to');
    });

    test('admit one of several racing requests, join its repeats and refuse its rivals', async () => {
      const server = await gatedServer();
      const document = documentFor([server]);
      const path = `clusters/${document.name}`;
      const ids = await Promise.all([1, 2, 3].map(() => service().begin('PUT', path, document)));
      expect(new Set(ids).size).toBe(1);
      const rival = await service().request('PUT', `${path}?approve=all`, document);
      expect(rival.body).toMatchObject({ status: 409, operation: `/api/operations/${ids[0]}` });
      server.open();
      await service().ended(ids[0]);
      expect((await service().operate('PUT', `${path}?approve=all`, document)).id).not.toBe(ids[0]);
    });

    test('stop at a safe step when they are cancelled', async () => {
      const [server, name] = [await gatedServer(), newName()];
      await importCluster(service(), name, { server, password });
      afterTest(() => service().succeed('POST', `clusters/${name}/forget`));
      const id = await service().begin('DELETE', `clusters/${name}?approve=all`);
      await service().begin('POST', `operations/${id}/cancel`);
      server.open();
      expect(await service().ended(id)).toMatchObject({ status: 'cancelled' });
      expect((await service().get(`clusters/${name}`)).status.phase).toBe('ready');
    });
  });
}
