import { parseDocument } from '../../shared/document/parse';
import { unmark } from '../../shared/secrets';
import { Cli } from '../support/cli';
import { k3sDocument, save } from './documents';
import { eventOf, planOf, problemOf, ScriptedService } from './scripted-service';

const creation = planOf([{ action: 'create', resource: 'cluster', name: 'prod' }]);
const loss = planOf(
  [
    {
      action: 'update',
      resource: 'server',
      name: 'one',
      fields: [
        { path: 'version', from: 'v1', to: 'v2' },
        { path: 'labels.a', to: 'b' },
        { path: 'token', from: `secret:${'0'.repeat(32)}` },
      ],
    },
    { action: 'delete', resource: 'agent', name: 'two', effects: ['drains it'], needsApproval: true },
  ],
  { notes: ['a newer release exists'] },
);

let cli: Cli;
let service: ScriptedService;

beforeEach(async () => {
  service = await new ScriptedService().start();
  cli = new Cli({ env: service.env });
  save(cli, 'prod.yaml', k3sDocument());
});
afterEach(async () => {
  await cli.dispose();
  service.stop();
});

const routes = () => service.requests.map(({ route }) => route);

describe('plan', () => {
  it('prints changes, values, effects, notes, counts and the digest', async () => {
    service.operation('POST /clusters/prod/plan', { plan: loss });
    expect((await cli.ok(['plan', '-f', 'prod.yaml'])).split('\n')).toEqual([
      '~ server one',
      '    ~ version: "v1" -> "v2"',
      '    + labels.a: "b"',
      '    - token: "(secret)"',
      '- agent two  (delete: needs approval)',
      '    ! drains it',
      '',
      'note: a newer release exists',
      'Plan for prod: 1 to change, 1 to remove.',
      'Digest: d1gest',
      '',
    ]);
  });

  it.each([
    [0, { plan: planOf([]) }],
    [2, { plan: loss }],
    [1, { problem: problemOf('unreachable', 422, 'one: no answer') }],
  ])('exits %i with --detailed-exitcode', async (code, end) => {
    service.operation('POST /clusters/prod/plan', end);
    expect((await cli.run(['plan', '-f', 'prod.yaml', '--detailed-exitcode'])).code).toBe(code);
  });
});

describe('apply with no terminal', () => {
  it('sends the document at once, with progress on stderr and the result on stdout', async () => {
    service.operation('PUT /clusters/prod', { plan: creation, events: [eventOf('one', 'start', 'waiting', 'etcd')] });
    const { code, stdout, stderr } = await cli.run(['apply', '-f', 'prod.yaml', '--replace', 'a', '--replace', 'b']);
    expect(service.requests).toMatchObject([{ route: 'PUT /clusters/prod', body: { name: 'prod' } }]);
    expect(service.requests[0].query).toEqual({ replace: 'a,b' });
    expect([code, stdout]).toEqual([0, 'prod: applied in 0s (1 added).\n']);
    expect(stderr).toContain('2026-03-01T10:00:00Z one start waiting: etcd\n');
    expect(stderr).toContain('garboard kubeconfig prod');
  });

  it.each(['plan', 'apply'])('%s refuses --replace for several documents, or an app', async (command) => {
    const app = 'kind: app\nname: web\ncluster: prod\nspec: { namespace: shop, image: nginx }\n';
    for (const input of [app, `${k3sDocument()}---\n${app}`]) {
      const { stderr } = await cli.run([command, '-f', '-', '--replace', 'one'], { input });
      expect(stderr).toContain("--replace: takes one document, a cluster's");
    }
    expect(service.requests).toEqual([]);
  });

  it('shows the plan and the approving command when a loss is refused', async () => {
    service.operation('PUT /clusters/prod', { plan: loss, problem: problemOf('approval-required', 409, 'no') });
    save(cli, 'my cluster.yaml', k3sDocument());
    const { code, stdout, stderr } = await cli.run(['apply', '--approve', 'stale', '-f', 'my cluster.yaml', '-ojson']);
    expect([code, JSON.parse(stdout).plan]).toEqual([1, loss]);
    expect(stderr).toContain('- agent two');
    expect(stderr).toContain("Approve it with: garboard apply -f 'my cluster.yaml' -ojson --approve d1gest\n");
  });

  it('sends nothing if any document is invalid, and nothing after one that fails', async () => {
    const apply = (input) => cli.run(['apply', '-f', 'prod.yaml', '-f', '-'], { input });
    service.operation('PUT /clusters/prod', { problem: problemOf('preflight', 422, 'one: no sudo') });
    expect(await apply('kind: k3s\nname: next')).toMatchObject({ code: 1 });
    expect(routes()).toEqual([]);
    expect(await apply(k3sDocument('next'))).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('one: no sudo'),
    });
    expect(routes()).toEqual(['PUT /clusters/prod']);
  });

  it("gives the service's objections their lines", async () => {
    const errors = [{ code: 'x', subject: 'ip', detail: 'ip: is taken', pointer: '/spec/servers/one/ip' }];
    service.on('PUT /clusters/prod', problemOf('invalid-document', 422, 'invalid', { errors }));
    expect((await cli.run(['apply', '-f', 'prod.yaml'])).stderr).toContain('prod.yaml:8: ip: is taken');
  });

  it('reads secrets beside the document, from home and from the environment', async () => {
    service.operation('PUT /clusters/prod');
    save(cli, 'clusters/near', '\ufeffnear it \r\n');
    save(cli, 'far', 'at home\n');
    const agents = `  agents:
    a: { ip: 192.0.2.1, connection: { password: { file: near } } }
    b: { ip: 192.0.2.2, connection: { password: { file: ~/far } } }
    c: { ip: 192.0.2.3, connection: { password: { env: PASSWORD } } }`;
    save(cli, 'clusters/prod.yaml', k3sDocument() + agents);
    await cli.ok(['apply', '-f', 'clusters/prod.yaml'], { env: { PASSWORD: 'in the air' } });
    const sent: any[] = Object.values(unmark(parseDocument(service.requests[0].body).document).spec.agents);
    expect(sent.map(({ connection }) => connection.password)).toEqual(['near it ', 'at home', 'in the air']);

    const { code, stderr } = await cli.run(['apply', '-f', 'clusters/prod.yaml']);
    expect([code, service.requests.length]).toEqual([1, 1]);
    expect(stderr).toMatch(/prod.yaml:13: .*PASSWORD is not set/);
  });

  it('puts bare inputs into the stored document, unless that changed meanwhile', async () => {
    const document = { kind: 'k3s', name: 'prod', adopt: true, spec: { old: 1 } };
    const spec = { connection: { user: 'root', password: 'hunter2' }, servers: { one: { ip: '192.0.2.10' } } };
    service.on('GET /clusters/prod', { kind: 'k3s', etag: 'e7', document });
    service.operation('PUT /clusters/prod');
    await cli.ok(['apply', '--kind', 'k3s', '--name', 'prod', '-f', '-'], { input: JSON.stringify(spec) });
    expect(service.requests[1].body).toEqual({ ...document, spec });
    expect(service.requests[1].ifMatch).toBe('"e7"');
  });

  it('prints the id and returns with --no-wait', async () => {
    const id = service.operation('PUT /clusters/prod');
    service.on(`GET /operations/${id}/events`, () => new Promise(() => {}));
    expect(await cli.ok(['apply', '-f', 'prod.yaml', '--no-wait'])).toBe(`${id}\n`);
  });

  it('keeps following through a restart of the service', async () => {
    const id = service.operation('PUT /clusters/prod');
    const answers = [undefined, { status: 503 }, { events: [], next: 0, status: 'succeeded' }];
    service.on(`GET /operations/${id}/events`, () => answers.shift());
    expect(await cli.json(['apply', '-f', 'prod.yaml'])).toMatchObject({ id, status: 'succeeded' });
  });
});

describe('on a terminal', () => {
  async function answer(args, text, env = {}) {
    const running = cli.start(args, { terminal: true, env });
    await running.waitFor(/Go ahead/);
    running.process.stdin.write(`${text}\n`);
    return running.ended;
  }

  it('shows the plan, asks, and approves that plan alone', async () => {
    service.operation('POST /clusters/prod/plan', { plan: loss });
    service.operation('PUT /clusters/prod', { plan: loss, events: [eventOf('two', 'drain', 'done')] });
    const { code, stdout } = await answer(['apply', '-f', 'prod.yaml'], 'yes');
    expect([code, service.requests[1].query]).toEqual([0, { approve: 'd1gest' }]);
    expect(stdout).toContain('\x1b[31m- agent two');
    expect(stdout).toContain('✓ two  drain');
  });

  it('destroys nothing without the whole word, and obeys NO_COLOR', async () => {
    service.operation('POST /clusters/prod/plan', { plan: loss });
    const { code, stdout } = await answer(['destroy', 'prod'], 'y', { NO_COLOR: '1' });
    expect(code).toBe(1);
    expect(service.requests).toMatchObject([{ route: 'POST /clusters/prod/plan', query: { action: 'destroy' } }]);
    expect(stdout).not.toContain('\x1b[31m');
  });

  it('neither plans nor approves with --yes', async () => {
    service.operation('PUT /clusters/prod', { plan: creation });
    await cli.ok(['apply', '-f', 'prod.yaml', '--yes'], { terminal: true });
    expect(service.requests.map(({ route, query }) => [route, query])).toEqual([['PUT /clusters/prod', {}]]);
  });
});

it.each([[[]], [['-o', 'json']], [['-o', 'yaml']]])(
  "lets no host's text steer the terminal, with %j",
  async (format) => {
    const nasty = '\x1b]0;title\x07\x9b2J\rforged';
    service.operation('PUT /clusters/prod', {
      events: [eventOf(nasty, nasty, 'warning', nasty)],
      plan: planOf(
        [{ action: 'delete', resource: nasty, name: nasty, effects: [nasty], fields: [{ path: nasty, to: nasty }] }],
        { notes: [nasty] },
      ),
      problem: problemOf('approval-required', 409, nasty),
    });
    const { stdout, stderr } = await cli.run(['apply', '-f', 'prod.yaml', ...format]);
    expect(stderr).toContain('\\u001b]0;title');
    expect((stdout + stderr).replaceAll('\n', '')).not.toMatch(/\p{Cc}/u);
  },
);

it('destroys several documents in reverse, bringing their credentials', async () => {
  for (const name of ['prod', 'next']) service.operation(`DELETE /clusters/${name}`);
  const input = `${k3sDocument()}---\n${k3sDocument('next')}`;
  expect(await cli.json(['destroy', '-f', '-', '--approve', 'all'], { input })).toHaveLength(2);
  expect(service.requests).toMatchObject([
    { route: 'DELETE /clusters/next', query: { approve: 'all' }, body: { name: 'next' } },
    { route: 'DELETE /clusters/prod', query: { approve: 'all' }, body: { name: 'prod' } },
  ]);
});

it.each([
  ['forget prod --node two', 'forget', { node: 'two' }],
  ['snapshot prod --name before', 'snapshots', { name: 'before' }],
  ['restore prod before --approve all', 'restore', { snapshot: 'before', approve: 'all' }],
  ['rotate prod token', 'rotate', { what: 'token' }],
])('runs `%s` as an operation', async (command, below, query) => {
  const id = service.operation(`POST /clusters/prod/${below}`);
  expect(await cli.json(command.split(' '))).toMatchObject({ id, status: 'succeeded' });
  expect(service.requests).toEqual([{ route: `POST /clusters/prod/${below}`, query }]);
});

it('names the snapshot that it took', async () => {
  const plan = planOf([{ action: 'create', resource: 'snapshot', name: 'before' }]);
  service.operation('POST /clusters/prod/snapshots', { action: 'snapshot', plan, result: { name: 'before-one-17' } });
  expect(await cli.ok(['snapshot', 'prod'])).toBe('prod: snapshot taken in 0s (before-one-17).\n');
});

it('cancels the operation that changes the cluster, not a plan beside it, and waits for its end', async () => {
  const id = service.operation('PUT /clusters/prod', { status: 'cancelled' });
  const running = { id, cluster: 'prod', action: 'apply', status: 'running', startedAt: '2026-03-01T10:00:00Z' };
  service.on('GET /clusters/prod/operations', { operations: [{ ...running, id: 'prod.9', planOnly: true }, running] });
  service.on(`POST /operations/${id}/cancel`, running);
  expect(await cli.ok(['cancel', 'prod'])).toBe('apply prod was cancelled.\n');
  expect(routes()).toContain(`POST /operations/${id}/cancel`);
});

it.each(['', '.', '..'])('sends nothing for the name "%s", which would change the route', async (name) => {
  expect((await cli.run(['destroy', name, '--approve', 'all'])).stderr).toContain('is not a name');
  expect(routes()).toEqual([]);
});

it('lists clusters and snapshots as tables, and prints one output as plain text', async () => {
  const status = { phase: 'ready', version: 'v1.34.3+k3s1', nodes: [{ name: 'one', role: 'server' }] };
  const snapshot = { name: 's', node: 'one', location: 'file:///s', size: 2 ** 21, createdAt: '2026-03-01T10:00:00Z' };
  service.on('GET /clusters', { clusters: [{ name: 'prod', kind: 'k3s', status, runningOperations: [] }] });
  service.on('GET /clusters/prod/snapshots', { snapshots: [snapshot] });
  service.on('GET /clusters/prod/outputs', { endpoint: 'https://192.0.2.10:6443' });
  expect(await cli.ok(['get'])).toMatch(/^NAME .*\nprod +k3s +ready +v1.34.3\+k3s1 +1 +not checked\n$/);
  expect(await cli.ok(['snapshot', 'prod', '--list'])).toMatch(
    /\ns +one +2.0 MB +2026-03-01T10:00:00Z +file:\/\/\/s\n$/,
  );
  expect(await cli.ok(['outputs', 'prod', 'endpoint'])).toBe('https://192.0.2.10:6443\n');
});

it.each([
  [{ GARBOARD_API_KEY: 'other' }, /wrong key/],
  [{ GARBOARD_API_KEY: undefined }, /GARBOARD_API_KEY: is not set/],
  [{ GARBOARD_URL: 'localhost:7071' }, /GARBOARD_URL: is not an http/],
  [{ GARBOARD_URL: undefined, GARBOARD_HOME: undefined, CI: 'true' }, /GARBOARD_HOME: has no default where CI is set/],
])('names what is wrong with the settings %j', async (env, message) => {
  expect(await cli.run(['get'], { env })).toEqual({ code: 1, stdout: '', stderr: expect.stringMatching(message) });
});
