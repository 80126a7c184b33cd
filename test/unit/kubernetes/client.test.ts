import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { gzipSync } from 'node:zlib';
import { apiPath } from '../../../activities/kubernetes/client';
import { createConnector } from '../../../activities/kubernetes/connect';
import { GarboardError } from '../../../shared/errors';
import { accessTo, hangingUpPort, reply, scope, silentPort, testCluster, tunnels, type Handler } from './servers';

let ours: Awaited<ReturnType<typeof testCluster>>;
let theirs: typeof ours;
beforeAll(async () => {
  [ours, theirs] = await Promise.all([testCluster(), testCluster()]);
});

const ok: Handler = (_request, response) => reply(response, 200, { ok: true });
const starting: Handler = (_request, response) => reply(response, 503, { message: 'apiserver not ready' });
const connect = (ports: number[], ssh = tunnels(), target = {}) =>
  createConnector(ssh)(accessTo(ours.files, ports, target), scope);
const clientOf = async (handle: Handler) => connect([(await ours.serve(handle)).port]);

describe('choosing a server', () => {
  it.each<[string, () => Promise<number>]>([
    ['hangs up', hangingUpPort],
    ['never shakes hands', silentPort],
    ['never answers', async () => (await ours.serve(() => {})).port],
    ['is starting', async () => (await ours.serve(starting)).port],
    ['belongs to another cluster', async () => (await theirs.serve(ok)).port],
  ])('skips one that %s, for reads and for writes', async (_name, bad) => {
    const good = await ours.serve(ok);
    const ports = [await bad(), good.port];
    expect(await (await connect(ports)).get('/a')).toEqual({ ok: true });
    expect(await (await connect(ports)).patch('/a', {})).toEqual({ ok: true });
    expect(good.requests.filter((request) => request === 'PATCH /a')).toHaveLength(1);
  });

  it('remembers the one that answered for the next activity, and keeps the connection', async () => {
    const [bad, good] = [await ours.serve(starting), await ours.serve(ok)];
    const connected = jest.fn();
    good.server.on('connection', connected);
    const connector = createConnector(tunnels());
    for (const path of ['/a', '/b'])
      await (await connector(accessTo(ours.files, [bad.port, good.port]), scope)).get(path);
    expect(bad.requests).not.toContain('GET /b');
    expect(connected).toHaveBeenCalledTimes(1);
  });

  it('takes a write elsewhere when the chosen server stops taking it', async () => {
    const stopping = await ours.serve((request, response) =>
      (request.method === 'GET' ? ok : starting)(request, response),
    );
    const client = await connect([stopping.port, (await ours.serve(ok)).port]);
    expect(await client.patch('/a', {})).toEqual({ ok: true });
  });

  it('reconnects when a kept connection turns out to be closed', async () => {
    let count = 0;
    const client = await clientOf((request, response) =>
      ++count === 2 ? request.socket.destroy() : ok(request, response),
    );
    await client.get('/a');
    expect(await client.get('/a')).toEqual({ ok: true });
  });

  it('says why each route failed, as an error worth retrying', async () => {
    const port = await hangingUpPort();
    await expect((await connect([port])).get('/a')).rejects.toMatchObject({
      transient: true,
      message: expect.stringContaining(`127.0.0.1:${port} over SSH: connect failed`),
    });
  });

  it('gives up on a silent server when its caller does', async () => {
    const client = await connect([await silentPort()], { tunnel: () => new Promise(() => {}) });
    await expect(client.until(AbortSignal.timeout(300)).get('/a')).rejects.toThrow('no answer in time');
  });

  it.each<[string, () => ReturnType<typeof ours.serve>]>([
    ['another cluster', () => theirs.serve(ok)],
    ["a kubelet's certificate from the same CA", () => ours.serve(ok, { name: 'localhost' })],
  ])('sends nothing to %s, directly or through a tunnel', async (_name, serve) => {
    const { port, requests } = await serve();
    await expect((await connect([port], tunnels({ [port]: port }))).get('/a')).rejects.toMatchObject({
      transient: false,
      failure: { code: 'kubernetes-untrusted' },
    });
    expect(requests).toEqual([]);
  });
});

it('lets the process end by itself once its requests have', async () => {
  const { port, server } = await ours.serve(ok);
  server.keepAliveTimeout = 0;
  const script = `
    const { createConnector } = require('./activities/kubernetes/connect');
    const scope = { cluster: 'prod', secrets: { reveal: async (value) => value } };
    createConnector({ tunnel: () => new Promise(() => {}) })(JSON.parse(process.env.ACCESS), scope)
      .then((client) => client.get('/a'))
      .then(() => { console.log('answered'); setTimeout(() => console.log('held open'), 10_000).unref(); });`;
  const env = { ...process.env, ACCESS: JSON.stringify(accessTo(ours.files, [await silentPort(), port])) };
  const { stdout } = await promisify(execFile)(process.execPath, ['--import', 'tsx', '-e', script], { env });
  expect(stdout).toBe('answered\n');
});

describe('the SSH tunnel', () => {
  it('takes over when a firewall drops the direct connection, and is shared', async () => {
    const port = await silentPort();
    const ssh = tunnels({ [port]: (await ours.serve(ok)).port });
    const client = await connect([port], ssh);
    expect([await client.get('/a'), await client.patch('/a', {})]).toEqual([{ ok: true }, { ok: true }]);
    expect(ssh.tunnel).toHaveBeenCalledTimes(1);
  });

  it('is the only way to a server behind a bastion', async () => {
    const neighbour = await ours.serve(ok);
    const client = await connect([neighbour.port], tunnels(), { bastion: {} });
    await expect(client.get('/a')).rejects.toThrow('connect failed');
    expect(neighbour.requests).toEqual([]);
  });

  it.each([
    ['is the error where there is no other way', { bastion: {} }, false],
    ['leaves the direct way to try again', {}, true],
  ])('is not tried again after a refused login, which %s', async (_name, target, transient) => {
    const refusal = new GarboardError({ code: 'ssh-refused', subject: 'one', cause: 'the key was refused' });
    const tunnel = jest.fn().mockRejectedValue(refusal);
    const client = await connect([await hangingUpPort()], { tunnel }, target);
    for (const path of ['/a', '/b']) {
      await expect(client.get(path)).rejects.toMatchObject({
        transient,
        message: expect.stringContaining('key was refused'),
      });
    }
    await expect(client.until(AbortSignal.abort()).get('/c')).rejects.toMatchObject({ transient });
    expect(tunnel).toHaveBeenCalledTimes(1);
  });

  it("is believed over a stranger at the server's private address", async () => {
    const client = await connect([(await theirs.serve(ok)).port], tunnels(), { host: 'public.test' });
    await expect(client.get('/a')).rejects.toMatchObject({ transient: true });
  });
});

describe('answers', () => {
  it.each([
    [429, 'slow down', true],
    [500, 'etcdserver: leader changed', true],
    [503, 'not ready', true],
    [500, 'failed to create typed patch object: duplicate entries', false],
    [403, 'forbidden by a webhook', false],
    [422, 'spec.taints[0].key: Invalid value', false],
  ])("passes on the API's own words for %i %s", async (status, message, transient) => {
    const client = await clientOf((request, response) =>
      reply(response, request.method === 'GET' ? 200 : status, { message }),
    );
    await expect(client.apply('/a', {})).rejects.toMatchObject({
      status,
      transient,
      message: expect.stringContaining(message),
    });
  });

  it('takes 404 for absent, but not 403', async () => {
    const client = await clientOf((request, response) => reply(response, Number(request.url!.slice(1)), {}));
    expect(await client.get('/404')).toBeUndefined();
    await client.delete('/404');
    await expect(client.get('/403')).rejects.toThrow('HTTP 403');
  });

  it('collects warnings', async () => {
    const client = await clientOf((_request, response) =>
      response.setHeader('warning', ['299 - "use \\"b\\", not a"', '299 - "old"']).end('{}'),
    );
    await client.get('/a');
    expect([...client.warnings]).toEqual(['use "b", not a', 'old']);
  });

  it('reads every page of a compressed list', async () => {
    const client = await clientOf(({ query }, response) => {
      const page = Number(query.get('continue'));
      const list = { items: [page], metadata: { resourceVersion: '7', continue: page < 2 ? `${page + 1}` : '' } };
      response.setHeader('content-encoding', 'gzip').end(gzipSync(JSON.stringify(list)));
    });
    expect(await client.list({ path: '/a' })).toEqual({ items: [0, 1, 2], resourceVersion: '7' });
  });

  it('treats an answer that breaks off as worth retrying', async () => {
    const client = await clientOf((request, response) => response.write('{"items":', () => request.socket.destroy()));
    await expect(client.get('/a')).rejects.toMatchObject({ transient: true });
  });

  it('keeps a name inside its path segment', () => {
    expect(apiPath`/nodes/${'a/../b?c'}`).toBe('/nodes/a%2F..%2Fb%3Fc');
    expect(() => apiPath`/nodes/${''}`).toThrow('empty');
  });
});

describe('a kubeconfig', () => {
  const kubeconfig = (cluster: object, user: object = { token: 'hunter2' }) =>
    JSON.stringify({
      'current-context': 'here',
      contexts: [{ name: 'here', context: { cluster: 'c', user: 'u' } }],
      clusters: [{ name: 'c', cluster: { server: 'https://127.0.0.1:1', ...cluster } }],
      users: [
        { name: 'unused', user: { 'token-file': '/no/such/file' } },
        { name: 'u', user },
      ],
    });
  const connectWith = (kubeconfig: string) => createConnector(tunnels())({ via: 'kubeconfig', kubeconfig }, scope);
  const trusting = (files: any) => ({ 'certificate-authority-data': btoa(files['server-ca.crt']) });

  it("gives the current context's server, path prefix, CA and token", async () => {
    const echo: Handler = ({ url, headers }, response) => reply(response, 200, [url, headers.authorization]);
    const server = `https://127.0.0.1:${(await ours.serve(echo, { clientCertificate: false })).port}/k8s/`;
    const client = await connectWith(kubeconfig({ server, ...trusting(ours.files) }));
    expect(await client.get('/version')).toEqual(['/k8s/version', 'Bearer hunter2']);

    const mistaken = await connectWith(kubeconfig({ server, ...trusting(theirs.files) }));
    await expect(mistaken.get('/version')).rejects.toMatchObject({ failure: { code: 'kubernetes-untrusted' } });
  });

  it.each([
    ['`exec` would run a program', kubeconfig({}, { exec: { command: 'true' } })],
    ['`auth-provider` would run', kubeconfig({}, { 'auth-provider': { name: 'oidc' } })],
    ['`tokenFile` would read a file', kubeconfig({}, { tokenFile: 'token' })],
    ['`client-key` would read a file', kubeconfig({}, { 'client-key': 'key.pem' })],
    ['`certificate-authority` would read a file', kubeconfig({ 'certificate-authority': 'ca.pem' })],
    ['unverified server', kubeconfig({ 'insecure-skip-tls-verify': true })],
    ['not an https URL', kubeconfig({ server: 'http://127.0.0.1:1' })],
    ['not valid YAML (line 2)', 'a: b\ntoken: hunter2: x'],
    ['not a kubeconfig', '~/.kube/config'],
    ['no `current-context`', 'kind: Config'],
    ['no context named "gone"', 'current-context: gone'],
  ])('is refused: %s', async (cause, text) => {
    const error = await connectWith(text).catch((error) => error);
    expect(error.message).toContain(cause);
    expect(error.message).not.toContain('hunter2');
  });
});
