import { k3sDocument, startWithFleet } from '../fakes';
import { once } from 'node:events';
import { request } from 'node:http';
import { json } from 'node:stream/consumers';
import { routes } from '../../functions/http/routes';
import { ApiClient } from '../support/api-client';
import { ADMIN_KEY, type TestService } from '../support/service';

let service: TestService;
const document = k3sDocument('s1');

beforeAll(async () => {
  ({ service } = await startWithFleet());
  await service.apply(document);
});
afterEach(() => {
  process.env.GARBOARD_API_KEY = ADMIN_KEY;
  delete process.env.GARBOARD_READ_KEY_DASHBOARD;
  delete process.env.GARBOARD_ADMIN_KEY_CI;
});

const guarded = routes.filter(({ access }) => access !== 'public');
const pathOf = ({ path }: { path: string }) => path.replace('{name}', 'prod').replace(/\{\w+\}/g, 'k3s');
const statuses = (client: ApiClient, some: typeof routes) =>
  Promise.all(some.map(async (route) => (await client.request(route.method, pathOf(route))).status));

describe('keys', () => {
  test.each(['', 'wrong', `${ADMIN_KEY}x`])('every route but the public ones refuses the key "%s"', async (key) => {
    expect(new Set(await statuses(new ApiClient(service.url, key), guarded))).toEqual(new Set([401]));
  });

  test('health needs none', async () => {
    expect(await (await fetch(`${service.url}/api/health`)).json()).toEqual({ status: 'ok' });
  });

  test.each(['', '@Microsoft.KeyVault(VaultName=v;SecretName=key)'])(
    'with the setting "%s", nothing gets in',
    async (key) => {
      process.env.GARBOARD_API_KEY = key;
      const { status, body } = await new ApiClient(service.url, key).request('GET', 'clusters');
      expect([status, body.detail]).toEqual([401, expect.stringContaining('Set GARBOARD_API_KEY')]);
    },
  );

  test('a read key reads, starts nothing and gets no credential', async () => {
    process.env.GARBOARD_READ_KEY_DASHBOARD = 'reader-key';
    const reader = new ApiClient(service.url, 'reader-key');
    const forbidden = routes.filter(
      ({ method, path }) => method !== 'GET' || /kubeconfig|outputs|snapshots/.test(path),
    );

    expect(new Set(await statuses(reader, forbidden))).toEqual(new Set([403]));
    expect(JSON.stringify(await reader.get('clusters/prod'))).not.toContain('a-planted-ssh-password');
  });

  test('an operation records the name of its key', async () => {
    process.env.GARBOARD_ADMIN_KEY_CI = 'pipeline-key';
    expect((await new ApiClient(service.url, 'pipeline-key').apply(document)).key).toBe('ci');
  });
});

describe('bad requests', () => {
  test.each([
    ['a body that does not parse', 'clusters/prod', '{"password": hunter2}', 400, /not JSON/],
    ['no body', 'clusters/prod', undefined, 400, /no body/],
    ['a body over 8 MB', 'clusters/prod', JSON.stringify('x'.repeat(8 * 1024 * 1024)), 413, /8 MB/],
    ['a name that differs from the URL', 'clusters/other', document, 422, /named prod, and the URL names other/],
    ['a malformed name', 'clusters/a%23b', document, 400, /lower-case letters/],
    ['an unknown parameter', 'clusters/prod?aprove=all', document, 400, /aprove.*approve/],
    ['a path to read', 'clusters/prod', k3sDocument('s1', { connection: { password: { file: '/x' } } }), 422, /CLI/],
  ])('%s is a problem that names the cause', async (_name, path, body, status, detail) => {
    const answer = await service.request('PUT', path, body);
    expect(answer.headers.get('content-type')).toContain('application/problem+json');
    expect(answer).toMatchObject({ status, body: { status, detail: expect.stringMatching(detail) } });
    expect(answer.body.detail).not.toContain('hunter2');
  });

  test('a chunked body, which the host drops, is not taken for no body', async () => {
    const headers = { authorization: `Bearer ${ADMIN_KEY}`, 'transfer-encoding': 'chunked' };
    const sent = request(`${service.url}/api/clusters/prod/plan`, { method: 'POST', headers, agent: false });
    sent.end(JSON.stringify(k3sDocument('s1')));
    const [answer] = await once(sent, 'response');
    expect(await json(answer)).toMatchObject({ status: 400, detail: expect.stringContaining('Content-Length') });
  });

  test('all errors of a document come at once, each with a pointer', async () => {
    const { body } = await service.request('PUT', 'clusters/prod', k3sDocument('s1 s2', { drain_timout: '1s' }));
    expect(body.errors.map(({ pointer }: any) => pointer).sort()).toEqual(['/spec/drain_timout', '/spec/servers']);
  });

  test.each([
    'GET clusters/nope',
    'DELETE clusters/nope',
    'GET clusters/nope/kubeconfig',
    'GET operations/prod.0123456789abcdef',
  ])('%s is not found', async (line) => {
    const [method, path] = line.split(' ');
    expect((await service.request(method, path)).status).toBe(404);
  });
});

describe('documents', () => {
  test('the stored one has references, and can be sent back', async () => {
    const stored = (await service.get('clusters/prod')).document;
    expect(stored.spec.connection.password).toMatch(/^secret:[0-9a-f]{32}$/);
    expect((await service.apply(stored)).plan!.changes).toEqual([]);
  });

  test("one cluster's document cannot name another's secret", async () => {
    const stored = (await service.get('clusters/prod')).document;
    const { status, body } = await service.request('PUT', 'clusters/other', { ...stored, name: 'other' });
    expect([status, body.detail]).toEqual([422, expect.stringContaining('no such secret')]);
  });

  test('If-Match and If-None-Match guard it', async () => {
    const etag = (await service.request('GET', 'clusters/prod')).headers.get('etag')!;
    const put = (headers: Record<string, string>) => service.request('PUT', 'clusters/prod', document, headers);

    expect((await put({ 'if-match': '"stale"' })).status).toBe(412);
    expect((await put({ 'if-none-match': '*' })).status).toBe(412);
    const accepted = await put({ 'if-match': etag });
    expect(accepted.headers.get('location')).toBe(`/api/operations/${accepted.body.id}`);
    expect((await service.ended(accepted.body.id)).status).toBe('succeeded');
  });
});

test('OpenAPI lists every route, and no two templates overlap', async () => {
  const { paths } = await service.get('openapi.json');
  expect(Object.values(paths).flatMap((methods) => Object.keys(methods as object))).toHaveLength(routes.length);
  const templates = Object.keys(paths);
  const matches = (template: string) => new RegExp(`^${template.replace(/\{\w+\}/g, '[^/]+')}$`);
  expect(templates.filter((a) => templates.some((b) => a !== b && matches(b).test(a)))).toEqual([]);
});
