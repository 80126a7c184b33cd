import { createConnector } from '../../../activities/kubernetes/connect';
import { nodeActivities } from '../../../activities/kubernetes/nodes';
import { NO_KEYS } from '../../../shared/kubernetes/fields';
import { node } from './objects';
import { accessTo, hangingUpPort, reply, scope, testCluster, tunnels, type Handler } from './servers';

let cluster: Awaited<ReturnType<typeof testCluster>>;
beforeAll(async () => {
  cluster = await testCluster();
});

const activities = () => nodeActivities(createConnector(tunnels()));
const serving = async (handle: Handler) => accessTo(cluster.files, [(await cluster.serve(handle)).port]);
const list = (items: object[]) => ({ items, metadata: { resourceVersion: '1' } });
const ready = node('one', { conditions: { Ready: { status: 'True' } } });
const nodes = [{ name: 'one', ready: true }];
const done = { done: true, waitingFor: {} };

describe('awaitNodes', () => {
  it('ends on the event that meets its goal', async () => {
    const access = await serving(({ query }, response) =>
      query.has('watch')
        ? response.write(`${JSON.stringify({ type: 'ADDED', object: ready })}\n`)
        : reply(response, 200, list([])),
    );
    expect(await activities().awaitNodes({ access, nodes }, scope)).toEqual({ ...done, pending: [] });
  });

  it.each<[string, Handler]>([
    ['has expired', (_request, response) => response.write('{"type":"ERROR","object":{"code":410}}\n')],
    ['breaks off', (request, response) => response.write('{"type":', () => request.socket.destroy())],
    ['is turned away', (_request, response) => reply(response, 429, {})],
  ])('lists again when its watch %s', async (_name, watch) => {
    let lists = 0;
    const access = await serving((request, response) =>
      request.query.has('watch') ? watch(request, response) : reply(response, 200, list(lists++ ? [ready] : [])),
    );
    expect(await activities().awaitNodes({ access, nodes }, scope)).toMatchObject(done);
  });

  it.each([0, 50])('says what it last saw after %i ms, even if the first look takes longer', async (waitMs) => {
    const access = await serving(
      ({ query }, response) => query.has('watch') || setTimeout(reply, 100, response, 200, list([ready])),
    );
    expect(
      await activities().awaitNodes({ access, nodes: [...nodes, { name: 'two', ready: true }], waitMs }, scope),
    ).toEqual({ done: false, waitingFor: { two: 'the node to register' }, pending: ['two'] });
  });

  it('takes an unreachable API for "not yet"', async () => {
    const access = accessTo(cluster.files, [await hangingUpPort()]);
    expect(await activities().awaitNodes({ access, nodes, waitMs: 100 }, scope)).toEqual({
      done: false,
      waitingFor: { one: expect.stringMatching(/^the Kubernetes API \(127\.0\.0\.1:/) },
      pending: ['one'],
    });
  });

  it('fails at once when it is forbidden to look', async () => {
    const access = await serving((_request, response) => reply(response, 403, { message: 'nodes is forbidden' }));
    await expect(activities().awaitNodes({ access, nodes }, scope)).rejects.toThrow('nodes is forbidden');
  });
});

it('an unreachable API never counts as a drained node or a removed member', async () => {
  const input = { access: accessTo(cluster.files, [await hangingUpPort()]), node: 'one', graceSeconds: 1, waitMs: 0 };
  for (const wait of ['drainNode', 'awaitEtcdRemoval', 'endPods'] as const) {
    expect(await activities()[wait](input, scope)).toMatchObject({ done: false });
  }
});

it('writes fields only to nodes that differ, and names a node that is missing', async () => {
  const fields = { annotations: {}, labels: { pool: 'db' }, taints: [] };
  const live = list([node('same', { metadata: fields }), node('differs')]);
  const { port, requests } = await cluster.serve((_request, response) => reply(response, 200, live));
  const wanted = ['same', 'differs', 'absent'].map((name) => ({ name, fields, owned: NO_KEYS }));
  await expect(
    activities().applyNodeFields({ access: accessTo(cluster.files, [port]), nodes: wanted }, scope),
  ).rejects.toThrow('absent: the cluster has no such node');
  expect(requests.filter((request) => !request.startsWith('GET'))).toEqual(['PATCH /api/v1/nodes/differs']);
});

describe('awaitApi', () => {
  const supervisor =
    ({ failingChecks = 0, ca = cluster.files['server-ca.crt'] }): Handler =>
    ({ url, headers }, response) => {
      if (url === '/readyz' && failingChecks-- > 0) response.writeHead(500).end('[+]ping ok\n[-]etcd failed\n');
      else if (url === '/v1-k3s/readyz' && headers.authorization !== `Basic ${btoa('node:right')}`)
        reply(response, 401, {});
      else response.end(url === '/cacerts' ? ca : 'ok');
    };

  it('waits for a server that is starting, and names the failing check meanwhile', async () => {
    const access = await serving(supervisor({ failingChecks: 4 }));
    expect(await activities().awaitApi({ access, waitMs: 0 }, scope)).toEqual({
      done: false,
      waitingFor: { prod: 'the Kubernetes API ([-]etcd failed (HTTP 500))' },
    });
    expect(await activities().awaitApi({ access, token: 'K10ab::node:right' }, scope)).toEqual({
      ...done,
      certificateExpiresAt: cluster.expiresAt,
    });
  });

  it('lets servers join as soon as the CA is offered, though the API answers nothing yet', async () => {
    const access = await serving(({ url }, response) =>
      url === '/cacerts' ? response.end(cluster.files['server-ca.crt']) : reply(response, 503, {}),
    );
    expect(await activities().awaitApi({ access, waitMs: 0, forServers: true }, scope)).toEqual(done);
    expect(await activities().awaitApi({ access, waitMs: 0 }, scope)).toMatchObject({ done: false });
  });

  it.each([
    ['kubernetes-untrusted', { ca: 'another' }, 'right'],
    ['token-refused', {}, 'wrong'],
  ])('fails for good with %s where no node could join', async (code, behaviour, token) => {
    const access = await serving(supervisor(behaviour));
    await expect(activities().awaitApi({ access, token }, scope)).rejects.toMatchObject({
      transient: false,
      failure: { code },
    });
  });
});
