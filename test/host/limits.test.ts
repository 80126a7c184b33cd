import { app } from '@azure/functions';
import * as df from 'durable-functions';
import { rewriteDates } from '../../infra/local/dates';
import { captureApp, startTestHost } from '../support/host';
import { caught, counter, hostOf, run } from './harness';

const huge = { text: 'x'.repeat(2 ** 20) };

test.each<[string, (flow: df.DurableOrchestrationContext) => unknown, RegExp]>([
  ['an activity input over 1 MB', (flow) => caught(flow.callActivity('echo', huge)), /input of 'echo'.*limit of 1 MB/],
  ['a child input over 1 MB', (flow) => caught(flow.callSubOrchestrator('main', huge)), /input of 'main'.*1 MB/],
  ['an entity input over 1 MB', (flow) => flow.signalEntity(counter, 'add', huge), /operation 'add'.*1 MB/],
  ['an output over 1 MB', () => huge, /Its output.*1 MB/],
  ['a next input over 1 MB', (flow) => flow.continueAsNew(huge), /next input.*1 MB/],
  ['a custom status over 16 KB of UTF-16', (flow) => flow.setCustomStatus('x'.repeat(8191)), /limit of 16 KB/],
  ['a long child id', (flow) => caught(flow.callSubOrchestrator('main', 1, 'x'.repeat(101))), /longer than 100/],
  ['a slash in a child id', (flow) => caught(flow.callSubOrchestrator('main', 1, 'a/b')), /printable ASCII without/],
  [
    'a long entity id',
    (flow) => flow.signalEntity(new df.EntityId('counter', 'x'.repeat(92)), 'add'),
    /longer than 100/,
  ],
  ['an unknown activity', (flow) => caught(flow.callActivity('nope')), /no activity function 'nope'/],
  ['an unknown child', (flow) => caught(flow.callSubOrchestrator('echo')), /no orchestration function 'echo'/],
  ['an unknown entity', (flow) => flow.signalEntity(new df.EntityId('nope', 'a'), 'add'), /no entity function 'nope'/],
  ['callHttp', (flow) => caught(flow.callHttp({ method: 'GET', url: 'http://127.0.0.1/' })), /not support callHttp/],
  ['a lock', (flow: any) => caught(flow.lock(counter)), /lock requires/],
])('%s fails the orchestration', async (_, main, message) => {
  expect(await run(main)).toMatchObject({ runtimeStatus: 'Failed', output: expect.stringMatching(message) });
});

test('values at the limits pass', async () => {
  const status = await run(
    function* (flow) {
      flow.setCustomStatus('x'.repeat(8190));
      return (yield flow.callSubOrchestrator('large', null, 'x'.repeat(100))).length;
    },
    { flows: { large: () => 'x'.repeat(2 ** 20 - 2) } },
  );
  expect(status).toMatchObject({ output: 2 ** 20 - 2, customStatus: 'x'.repeat(8190) });
});

test('an activity result over 1 MB fails the activity', async () => {
  const { output } = await run((flow) => caught(flow.callActivity('large')), { activities: { large: () => huge } });
  expect(output).toEqual({ error: expect.stringMatching(/Its result.*limit of 1 MB/) });
});

test('a client is refused bad ids, large payloads and what the host lacks', async () => {
  const { client } = await hostOf({ flows: { main: () => 1 } });
  await expect(client.startNew('main', { instanceId: 'x'.repeat(101) })).rejects.toThrow('longer than 100');
  await expect(client.startNew('main', { instanceId: '@a' })).rejects.toThrow('must not start with @');
  await expect(client.startNew('main', { instanceId: 'é' })).rejects.toThrow('printable ASCII');
  await expect(client.startNew('main', { instanceId: 'a/b' })).rejects.toThrow('printable ASCII');
  await expect(client.startNew('main', { input: huge })).rejects.toThrow('limit of 1 MB');
  await expect(client.startNew('nope')).rejects.toThrow("no orchestration function 'nope'");
  await expect(client.signalEntity(counter, 'add', huge)).rejects.toThrow('limit of 1 MB');
  await expect(client.suspend('a', 'why')).rejects.toThrow('does not support');
  await expect(client.getStatus('a', { showHistory: true })).rejects.toThrow('does not support');
  expect(await client.getStatusAll()).toEqual([]);
});

const handler = () => ({});

test.each<[string, () => unknown, string]>([
  [
    'a queue trigger',
    () => app.storageQueue('f', { queueName: 'q', connection: 'c', handler }),
    'queueTrigger binding',
  ],
  ['a hook', () => app.hook.appStart(() => {}), 'appStart hook'],
  ['function keys', () => app.http('f', { authLevel: 'function', handler }), "auth level 'function'"],
  ['a route constraint', () => app.http('f', { route: 'a/{id:int}', handler }), 'route segment {id:int}'],
  ['a reserved route', () => app.http('f', { route: 'administer', handler }), 'conflicts'],
  ['a dot in a name', () => app.http('a.b', { handler }), 'not a valid function name'],
  ['one name twice', () => ['f', 'F'].forEach((name) => app.http(name, { handler })), 'registered twice'],
  ['a bad schedule', () => app.timer('f', { schedule: '@daily', handler }), 'is not NCRONTAB'],
  ['no functions', () => {}, 'registered no functions'],
])('an app with %s does not start', async (_, register, message) => {
  await expect(captureApp(register).then((app) => startTestHost({ app, timers: true }))).rejects.toThrow(message);
});

describe('date-like strings', () => {
  test.each([
    ['2027-01-02T03:04:05.000Z', '2027-01-02T03:04:05Z'],
    ['2027-01-02T03:04:50.120Z', '2027-01-02T03:04:50.12Z'],
    ['2027-01-02T03:04:05+02:00', '2027-01-02T01:04:05+00:00'],
    ['2027-01-02T03:04:05', '2027-01-02T03:04:05'],
    ['2027-13-02T03:04:05.000Z', '2027-13-02T03:04:05.000Z'],
    ['at 2027-01-02T03:04:05.000Z', 'at 2027-01-02T03:04:05.000Z'],
  ])('%s becomes %s as a value, and stays as a key', (given, rewritten) => {
    expect(JSON.parse(rewriteDates(JSON.stringify({ a: 1, [given]: [given] })))).toEqual({
      a: 1,
      [given]: [rewritten],
    });
  });

  test('are rewritten on their way through the host, unless they travel inside JSON text', async () => {
    const at = '2027-01-02T03:04:05.000Z';
    const text = JSON.stringify({ at });
    const { output } = await run(
      function* (flow) {
        const { input, result } = yield flow.callActivity('look', { at, text });
        return { lengths: [flow.getInput<any>().at.length, input, result.at.length], text: result.text };
      },
      { activities: { look: (input) => ({ input: input.at.length, result: { at, text: input.text } }) } },
      { at },
    );
    expect(output).toEqual({ lengths: [20, 20, 20], text });
  });
});
