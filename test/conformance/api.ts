// What any host must do for the app, seen through the API alone. The service reaches nothing outside for these.
import { randomBytes } from 'node:crypto';
import type { ApiClient } from '../support/api-client';
import { importCluster, newName, PASSPHRASE } from './clusters';

export function describeApi(service: () => ApiClient) {
  describe('requests', () => {
    test('only the health check is answered without a key', async () => {
      const anonymous = { authorization: '' };
      expect((await service().request('GET', 'health', undefined, anonymous)).body).toEqual({ status: 'ok' });
      const { status, headers } = await service().request('GET', 'clusters', undefined, anonymous);
      expect([status, headers.get('www-authenticate')]).toEqual([401, 'Bearer']);
      expect(headers.get('content-type')).toMatch(/^application\/problem\+json/);
    });

    test('each route of the OpenAPI document reaches a function of its own', async () => {
      const routes = Object.entries<any>((await service().get('openapi.json')).paths).flatMap(([path, methods]) =>
        Object.entries<any>(methods).flatMap(([method, { security }]) => (security.length ? [[method, path]] : [])),
      );
      expect(routes.length).toBeGreaterThan(15);
      for (const [method, path] of routes) {
        const url = `${path.slice(1).replace(/\{\w+\}/g, newName())}?unknown=1`;
        const { body } = await service().request(method.toUpperCase(), url);
        expect([method, path, body.detail]).toEqual([method, path, expect.stringContaining('no such parameter')]);
      }
    });

    test.each([
      ['text that is not JSON', '{"kind":', 400],
      ['an invalid document', { kind: 'k3s', spec: { servers: 1 } }, 422],
      ['a body over 8 MB', JSON.stringify('x'.repeat(8 * 2 ** 20)), 413],
    ])('%s is a problem', async (_case, body, status) => {
      const answer = await service().request('PUT', `clusters/${newName()}`, body, {
        'content-type': 'application/json',
      });
      expect([answer.status, answer.body.status]).toEqual([status, status]);
    });

    test.each(['node=', 'node=a&node=b'])('the query %s is refused', async (query) => {
      expect((await service().request('POST', `clusters/${newName()}/forget?${query}`)).status).toBe(400);
    });

    test('an unknown cluster or operation is not found', async () => {
      expect((await service().request('GET', `clusters/${newName()}`)).status).toBe(404);
      expect((await service().request('GET', `operations/${newName()}.${'0'.repeat(16)}`)).status).toBe(404);
    });
  });

  describe('a stored cluster', () => {
    // Past the sizes at which Azure Storage moves a message or a row into a blob, and Key Vault needs parts.
    const notes = {
      date: '2027-01-02T03:04:05.000Z',
      text: 'é😀"\\\u2028',
      long: randomBytes(100_000).toString('hex'),
    };
    const password = randomBytes(30_000).toString('hex');
    const name = newName();
    const path = `clusters/${name}`;
    beforeAll(() => importCluster(service(), name, { outputs: notes, password }));
    afterAll(() => service().request('POST', `${path}/forget`));

    test('comes back exactly, with its dates and its size', async () => {
      expect((await service().get(path)).outputs).toMatchObject(notes);
    });

    test('is listed', async () => {
      await expectSoon(async () =>
        expect((await service().get('clusters')).clusters).toContainEqual(expect.objectContaining({ name })),
      );
    });

    test('shows its secrets to no cache, and none in its document', async () => {
      const { headers, body } = await service().request('GET', `${path}/kubeconfig`);
      expect([headers.get('cache-control'), body]).toEqual(['no-store', expect.stringContaining('client-key-data')]);
      expect((await service().get(path)).document.spec.connection.password).toMatch(/^secret:/);
    });

    test('refuses a change under an old ETag', async () => {
      const { status } = await service().request('POST', `${path}/forget`, undefined, { 'if-match': '"old"' });
      expect(status).toBe(412);
    });

    test('is exported, forgotten by an operation, and imported again', async () => {
      const { body: file } = await service().request('POST', `${path}/export`, { passphrase: PASSPHRASE });
      const { etag } = await service().get(path);
      const { status, headers, body } = await service().request('POST', `${path}/forget`, undefined, {
        'if-match': `"${etag}"`,
      });
      expect([status, headers.get('location')]).toEqual([202, expect.stringContaining(`/api/operations/${body.id}`)]);
      expect(JSON.stringify(body)).not.toMatch(/webhooks|durabletask/);
      expect(await service().follow(body.id)).toContainEqual(
        expect.objectContaining({ step: 'delete the secrets', state: 'done' }),
      );
      expect((await service().get(`${path}/operations`)).operations).toMatchObject([
        { id: body.id, status: 'succeeded' },
      ]);
      await expectSoon(async () => expect((await service().request('GET', path)).status).toBe(404));

      const imported = await service().request('POST', `${path}/import`, { passphrase: PASSPHRASE, export: file });
      expect([imported.status, (await service().get(path)).etag]).toEqual([200, etag]);
    });
  });
}

/** A distributed host's reads lag behind its writes. */
async function expectSoon(check: () => Promise<void>): Promise<void> {
  const deadline = Date.now() + 30_000;
  while (Date.now() < deadline) {
    if (
      await check().then(
        () => true,
        () => false,
      )
    )
      return;
    await new Promise((resolve) => setTimeout(resolve, 100));
  }
  await check();
}
