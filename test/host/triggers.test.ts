import { once } from 'node:events';
import { request as send } from 'node:http';
import { app, type HttpRequest } from '@azure/functions';
import Database from 'libsql';
import { captureApp, startTestHost, type TestHost } from '../support/host';
import { until } from './harness';

describe('HTTP routes', () => {
  const log = jest.fn();
  let host: TestHost;
  const get = async (path: string) => (await fetch(host.url + path)).json();

  beforeAll(async () => {
    const show = (request: HttpRequest) => ({ jsonBody: { ...request.params, ...Object.fromEntries(request.query) } });
    const register = () => {
      app.get('item', { route: 'items/{name}/parts/{part?}', handler: show });
      app.get('files', { route: 'v1.0/{*path}', handler: show });
      app.get('broken', () => Promise.reject(new Error('private cause')));
      app.put('echo', async (request, context) => {
        context.warn('echoing %d', 1);
        return {
          status: 201,
          headers: { 'x-seen': request.headers.get('x-sent') ?? '' },
          body: await request.arrayBuffer(),
        };
      });
    };
    host = await startTestHost({ app: await captureApp(register), log });
  });

  test.each([
    ['/api/items/a%20b/parts/c?after=1%262', { name: 'a b', part: 'c', after: '1&2' }],
    ['/API/Items/A%2Fb/parts/', { name: 'A%2Fb' }],
    ['/api/v1.0/a/b.css', { path: 'a/b.css' }],
    ['/api/v1.0', {}],
  ])('%s yields its parameters', async (path, expected) => {
    expect(await get(path)).toEqual(expected);
  });

  test.each([
    ['/api/items/a', 404],
    ['/api/v1x0/a', 404],
    ['/api/echo', 404],
    ['/items/a/parts', 404],
    ['/api/items/%E0/parts', 400],
  ])('%s is a %d problem', async (path, status) => {
    expect(await get(path)).toMatchObject({ status });
  });

  test('bytes, headers, the status and log lines pass through', async () => {
    const body = new Uint8Array([0, 255, 128]);
    const response = await fetch(`${host.url}/api/echo`, { method: 'PUT', headers: { 'x-sent': 'yes' }, body });
    expect([response.status, response.headers.get('x-seen')]).toEqual([201, 'yes']);
    expect([...new Uint8Array(await response.arrayBuffer())]).toEqual([...body]);
    expect(log).toHaveBeenCalledWith('warning', 'echoing 1');
  });

  test("a handler's error goes to the log, not to the caller", async () => {
    expect(await get('/api/broken')).toMatchObject({ status: 500, detail: expect.not.stringContaining('private') });
    expect(log).toHaveBeenCalledWith('error', "Function 'broken' failed: private cause");
  });

  test.each([
    ['announced', { 'content-length': 2 ** 30 }, 1],
    ['streamed', {}, 16 * 2 ** 20 + 1],
  ])('a body over the limit, %s, is refused before it ends', async (_, headers, bytes) => {
    const request = send(`${host.url}/api/echo`, { method: 'PUT', headers });
    request.write(Buffer.alloc(bytes));
    const [response] = await once(request, 'response');
    request.destroy();
    expect(response.statusCode).toBe(413);
  });
});

describe('timer functions', () => {
  const timerApp = (schedule: string, handler: (timer: any) => unknown, runOnStartup = false) =>
    captureApp(() => app.timer('tick', { schedule, handler, runOnStartup }));

  test('fire on their schedule, also after a failure', async () => {
    const tick = jest.fn(() => Promise.reject(new Error('oops')));
    const log = jest.fn();
    const host = await startTestHost({ app: await timerApp('* * * * * *', tick, true), timers: true, log });
    await until(() => tick.mock.calls.length > 1);
    await host.stop();
    expect(log).toHaveBeenCalledWith('error', "Function 'tick' failed: oops");
  });

  test('make up for a missed run once, and only with timers on', async () => {
    const tick = jest.fn();
    const options = { app: await timerApp('0 0 0 29 2 *', tick), timers: true };
    const runOnce = async (more: object) => {
      const host = await startTestHost({ ...options, ...more });
      await host.idle();
      await host.stop();
      return host.database;
    };
    const database = await runOnce({});
    new Database(database).exec('UPDATE schedules SET lastRun = 0');
    await runOnce({ database, timers: false });
    expect(tick).not.toHaveBeenCalled();
    await runOnce({ database });
    await runOnce({ database });
    expect(tick.mock.calls.map(([timer]) => timer.isPastDue)).toEqual([true]);
  });
});
