import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect, type AddressInfo } from 'node:net';
import { binaryOf, fetchBinary, resolveRelease } from '../../../activities/k3s/releases';
import { sha256 } from '../../../shared/json';

const TAG = 'v1.34.3+k3s1';
const FOLDER = '/assets/v1.34.3%2Bk3s1';
const scope: any = { secrets: { reveal: async (value: unknown) => value } };

let answers: Record<string, { status?: number; location?: string; body?: string }>;
let requests: { url?: string; authorization?: string }[];
let host: string;
const server = createServer(({ url, headers }, response) => {
  requests.push({ url, authorization: headers.authorization });
  const { location, status = location ? 302 : 200, body } = answers[url!] ?? { status: 404 };
  response.writeHead(status, location ? { location } : {}).end(body);
});

beforeAll(async () => {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
});
afterAll(() => void server.close().closeAllConnections());
beforeEach(() => {
  requests = [];
  answers = {
    '/channels/stable': { location: '/tag/v1.34.3%2Bk3s1' },
    [`${FOLDER}/sha256sum-amd64.txt`]: { body: `${sha256('images')}  k3s-images.txt\r\n${sha256('binary')}  k3s\r\n` },
    [`${FOLDER}/k3s`]: { body: 'binary' },
  };
});

function resolve(version: string, login = '') {
  const base = `http://${login}${host}`;
  const source = { version, assets: `${base}/assets/`, channels: `${base}/channels`, delivery: 'auto' as const };
  return resolveRelease({ source, architectures: ['amd64', 'amd64'] }, scope);
}

test("a channel gives its tag, and the checksum of the binary's whole name", async () => {
  expect(await resolve('stable')).toMatchObject({ tag: TAG, checksums: { amd64: sha256('binary') } });
});

test('a tag needs no channel', async () => {
  await resolve(TAG);
  expect(requests.map(({ url }) => url)).toEqual([`${FOLDER}/sha256sum-amd64.txt`]);
});

test.each([
  [{ status: 503 }, 'release-unavailable', true],
  [{ status: 404 }, 'release-unavailable', false],
  [{ body: 'welcome' }, 'unknown-channel', false],
  [{ location: '/channels/stable' }, 'unknown-channel', false],
])('a channel that answers %j never becomes the version', async (answer, code, transient) => {
  answers['/channels/stable'] = answer;
  await expect(resolve('stable')).rejects.toMatchObject({ failure: { code }, transient });
});

test.each([
  [{ status: 404 }, false],
  [{ body: `${sha256('other')}  k3s-arm64\n` }, false],
  [{ body: 'x'.repeat(2 ** 21) }, false],
  [{ status: 502 }, true],
])('a release without a checksum is refused (%#)', async (answer, transient) => {
  answers[`${FOLDER}/sha256sum-amd64.txt`] = answer;
  await expect(resolve(TAG)).rejects.toMatchObject({ failure: { code: 'release-unavailable' }, transient });
});

test("a mirror's password is sent as a header, and is in no error", async () => {
  const error = await resolve('v1.0.0+k3s1', 'me:p%40ss@').catch((thrown) => thrown);
  expect(requests[0]?.authorization).toBe(`Basic ${btoa('me:p@ss')}`);
  expect(error.message).toMatch(new RegExp(`^http://${host}/assets/`));
});

test('a bad download is refused and forgotten, and a good one is shared', async () => {
  const binary = await binaryOf(await resolve(TAG), 'amd64', scope);
  answers[`${FOLDER}/k3s`] = { body: 'damaged' };
  await expect(fetchBinary(binary)).rejects.toThrow('does not match its published checksum');
  answers[`${FOLDER}/k3s`] = { body: 'binary' };
  requests = [];
  expect((await Promise.all([fetchBinary(binary), fetchBinary(binary)])).join()).toBe('binary,binary');
  expect(requests).toHaveLength(1);
});

test("the service's proxy settings are honoured", async () => {
  const tunnels: string[] = [];
  const proxy = createServer().on('connect', ({ url }, client) => {
    tunnels.push(url!);
    client.write('HTTP/1.1 200 OK\r\n\r\n');
    client.pipe(connect((server.address() as AddressInfo).port, '127.0.0.1').unref()).pipe(client.unref());
  });
  await once(proxy.listen(0, '127.0.0.1').unref(), 'listening');
  const settings = jest.replaceProperty(process, 'env', {
    http_proxy: `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`,
  });

  await resolve(TAG).finally(() => settings.restore());

  expect(tunnels).toEqual([host]);
});
