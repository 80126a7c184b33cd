import { k3sDocument, startWithFleet } from '../fakes';
import { ApiClient } from '../support/api-client';
import { Cli } from '../support/cli';
import { byDepth, onlyWhenLong } from './depth';

jest.setTimeout(900_000);

const cli = new Cli({ env: { NODE_OPTIONS: '--max-old-space-size=400' } });
const nested = (depth: number) => `{"kind":"k3s","name":"prod","spec":${'['.repeat(depth)}${']'.repeat(depth)}}`;
const wide = `{"kind":"k3s","name":"prod","spec":[${'{},'.repeat(2_000_000)}{}]}`;
const nodes = (count: number) => ['s1', ...Array.from({ length: count - 1 }, (_, at) => `a${at + 1}`)].join(' ');
const cidr = { pods: '10.0.0.0/12' };

afterAll(() => cli.dispose());

describe('with 400 MB of heap', () => {
  const bomb = [...'bcdefghijk'].map((name, at) => `${name}: &${name} [${`*${'abcdefghij'[at]},`.repeat(9)}]`);

  test.each([
    ['an alias bomb', ['a: &a [lol]', ...bomb].join('\n'), /aliases/],
    ['a file of 40 MB', `kind: ${'x'.repeat(40e6)}`, /8 MB/],
    ['three million levels', nested(3e6), /limit of/],
    ['two million values', wide, /limit of/],
    ...onlyWhenLong<[string, string, RegExp]>(
      ['seven million lines', `a: 1${'\n'.repeat(7e6)}`, /limit of/],
      ['lists in lists on one line', '- '.repeat(90_000), /limit of/],
      ['a flood of commas', `[${','.repeat(900_000)}]`, /limit of/],
    ),
  ])('the CLI refuses %s', async (_what, input, limit) => {
    const { code, stderr } = await cli.run(['validate', '-f', '-'], { input });
    expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringMatching(limit) });
  });

  test('the service refuses what is too large, deep or wide, and lives on', async () => {
    const { url, key } = await cli.serve();
    const api = new ApiClient(url, key);
    const cases: [unknown, number, RegExp][] = [
      [JSON.stringify('x'.repeat(9e6)), 413, /8 MB/],
      [nested(3e6), 422, /64 levels/],
      [wide, 422, /200000 values/],
      [k3sDocument(nodes(1001), { cidr }), 422, /1,?000/],
    ];
    for (const [body, status, limit] of cases) {
      const answer = await api.request('PUT', 'clusters/prod', body);
      expect(answer).toMatchObject({ status, body: { detail: expect.stringMatching(limit) } });
    }
    expect((await api.request('GET', 'health')).status).toBe(200);
  });

  test('1,000 nodes are valid', async () => {
    const input = JSON.stringify(k3sDocument(nodes(1000), { cidr }));
    expect(await cli.json(['validate', '-f', '-'], { input })).toMatchObject({ valid: true });
  });
});

for (const count of byDepth([], [1000])) {
  test('1,000 nodes are created, upgraded and destroyed within the limits of payloads and entities', async () => {
    const { service, fleet } = await startWithFleet();
    const connection = { user: 'ops', private_key: 'a key', sudo_password: 'another', bastion_host: '192.0.2.200' };
    const spec = { cidr, connection, max_unavailable: '50%' };
    await service.apply(k3sDocument(nodes(count), spec));
    await service.apply(k3sDocument(nodes(count), { ...spec, k3s_version: 'v1.34.4+k3s1' }));
    expect([...fleet.hosts.values()].filter(({ k3s }) => k3s?.version === 'v1.34.4+k3s1')).toHaveLength(count);

    await service.destroy('prod');

    expect([...fleet.hosts.values()].filter(({ k3s }) => k3s)).toEqual([]);
  });
}
