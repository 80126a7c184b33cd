// Holds real requests and answers against what the service says of itself in openapi.json.
import Ajv from 'ajv/dist/2020';
import { k3sDocument, startWithFleet } from '../fakes';
import { createServices } from '../../activities/services';
import { instantApps } from '../fakes/instant-apps';
import type { TestService } from '../support/service';

let service: TestService;
let openapi: any;
const ajv = new Ajv({
  strict: false,
  validateSchema: false,
  inlineRefs: false,
  code: { optimize: false },
  formats: { 'date-time': (text) => new Date(text).toISOString() === text },
});
const called = new Set<string>();

beforeAll(async () => {
  ({ service } = await startWithFleet({ activities: instantApps() }));
  openapi = JSON.parse(
    JSON.stringify(await service.get('openapi.json')).replaceAll('#/components/schemas/', 'component:'),
  );
  for (const [name, schema] of Object.entries<any>(openapi.components.schemas))
    ajv.addSchema(schema, `component:${name}`);
});

function expectToFit(schema: object, value: unknown): void {
  const fits = ajv.compile(schema);
  expect(fits(value) ? [] : fits.errors).toEqual([]);
}

async function expectAnswer(status: number, method: string, path: string, body?: unknown, headers = {}): Promise<any> {
  const url = new URL(path, 'http://base/');
  const template = Object.keys(openapi.paths).find((it) =>
    new RegExp(`^${it.replace(/\{\w+\}/g, '[^/]+')}$`).test(url.pathname),
  );
  const { operationId, parameters, requestBody, responses } = openapi.paths[template!][method.toLowerCase()];
  called.add(operationId);
  const answer = await service.request(method, path, body, headers);
  expect([path, answer.status]).toEqual([path, status]);

  if (status < 300) {
    expect(parameters.map(({ name }: any) => name)).toEqual(
      expect.arrayContaining([...url.searchParams.keys(), ...Object.keys(headers)]),
    );
    if (body) expectToFit(requestBody.content['application/json'].schema, body);
  }
  const response = responses[status < 300 ? status : 'default'];
  for (const name of Object.keys(response.headers ?? {})) expect(answer.headers.get(name)).toBeTruthy();
  expectToFit(response.content[answer.headers.get('content-type')!.split(';')[0]].schema, answer.body);
  return answer.body;
}

async function expectOperation(end: string, ...request: [string, string, unknown?, object?]): Promise<any> {
  const { id } = await expectAnswer(202, ...request);
  await service.follow(id);
  await expectAnswer(200, 'GET', `operations/${id}/events?after=0&wait=1`);
  const operation = await expectAnswer(200, 'GET', `operations/${id}`);
  expect([operation.status, operation.problem?.detail]).toEqual([
    end,
    end === 'succeeded' ? undefined : expect.any(String),
  ]);
  return operation;
}

test("every route answers as described, through a cluster's life", async () => {
  const [document, prod] = [k3sDocument('s1 a1', { nodes: { a1: { labels: { pool: 'a' } } } }), 'clusters/prod'];
  for (const path of ['health', 'ui', 'openapi.json', 'schemas/k3s']) await expectAnswer(200, 'GET', path);
  await expectOperation('succeeded', 'POST', `${prod}/plan`, document);
  const { id } = await expectOperation('succeeded', 'PUT', prod, document, { 'If-None-Match': '*' });
  await expectAnswer(202, 'POST', `operations/${id}/cancel`);
  const [app, web] = [
    { kind: 'app', name: 'web', spec: { namespace: 'shop', image: 'nginx:1.29' } },
    `${prod}/apps/web`,
  ];
  await expectOperation('succeeded', 'POST', `${web}/plan`, app);
  await expectOperation('succeeded', 'PUT', web, app);
  for (const path of ['', '/prod/apps/web', '/prod', '/prod/operations']) {
    await expectAnswer(200, 'GET', `clusters${path}`);
  }
  await expectOperation('succeeded', 'DELETE', `${web}?approve=all`);
  await expectOperation('failed', 'PUT', prod, k3sDocument('s1'));
  await expectOperation('succeeded', 'POST', `${prod}/snapshots?name=first`);
  const { snapshots } = await expectAnswer(200, 'GET', `${prod}/snapshots`);
  await expectOperation('succeeded', 'POST', `${prod}/restore?snapshot=${snapshots[0].name}&approve=all`);
  await expectOperation('succeeded', 'POST', `${prod}/rotate?what=certificates`);
  const passphrase = 'correct horse battery staple';
  const exported = await expectAnswer(200, 'POST', `${prod}/export`, { passphrase });
  await expectOperation('succeeded', 'POST', `${prod}/forget`);
  await expectAnswer(200, 'POST', `${prod}/import`, { passphrase, export: exported });
  await expectOperation('succeeded', 'DELETE', `${prod}?approve=all`);

  // A kubeconfig is signed by real CAs, which the fleet does without.
  const { createCredentials } = createServices({}).activities;
  ({ service } = await startWithFleet({ activities: { createCredentials } }));
  await service.apply(k3sDocument('s1'));
  for (const path of ['outputs', 'kubeconfig?ttl=1h']) await expectAnswer(200, 'GET', `${prod}/${path}`);

  const described = Object.values<any>(openapi.paths).flatMap((path) => Object.values<any>(path));
  expect(described.map(({ operationId }) => operationId).filter((it) => !called.has(it))).toEqual([]);
});

test('refusals are the problems that it describes', async () => {
  await expectAnswer(400, 'PUT', 'clusters/other', '{');
  await expectAnswer(401, 'GET', 'clusters', undefined, { authorization: 'Bearer wrong' });
  await expectAnswer(404, 'GET', 'clusters/other');
  await expectAnswer(412, 'PUT', 'clusters/other', { ...k3sDocument('s1'), name: 'other' }, { 'If-Match': '"old"' });
  await expectAnswer(422, 'PUT', 'clusters/other', { kind: 'k3s', spec: { server: {} } });
});
