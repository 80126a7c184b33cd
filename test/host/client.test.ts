import { statSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import * as df from 'durable-functions';
import { virtualTime } from '../support/host-controls';
import { caught, counter, finish, hostOf, steppedHost } from './harness';

const { Completed, Running } = df.OrchestrationRuntimeStatus;
const flows = {
  main: (flow: df.DurableOrchestrationContext) => flow.getInput(),
  wait: (flow: df.DurableOrchestrationContext) => caught(flow.waitForExternalEvent('go')),
  *family(flow: df.DurableOrchestrationContext) {
    yield flow.Task.all(Array.from({ length: 230 }, (_, index) => flow.callSubOrchestrator('main', index)));
  },
};

test('of simultaneous starts under one id, one wins, and the id is free once it has ended', async () => {
  const { client, idle } = await hostOf({ flows });
  const starts = await Promise.allSettled([1, 2, 3, 4].map(() => client.startNew('wait', { instanceId: 'one' })));
  expect(starts.filter(({ status }) => status === 'fulfilled')).toHaveLength(1);
  await client.raiseEvent('one', 'go', 1);
  await idle();
  await client.startNew('main', { instanceId: 'one', input: 'again', version: '2' });
  await idle();
  expect(await client.getStatus('one')).toMatchObject({ name: 'main', version: '2', input: 'again', output: 'again' });
});

test('a list filters by status and time, spans pages and includes entities', async () => {
  const time = virtualTime(Date.UTC(2027, 0, 1));
  const { client, step } = await steppedHost({ flows }, { clock: time.clock });
  await step(() => client.startNew('family'));
  time.advance(60_000);
  await step(() => client.startNew('wait', { instanceId: 'waiting' }));
  await step(() => client.signalEntity(counter, 'add', 1));
  const ids = async (filter: df.OrchestrationFilter) => (await client.getStatusBy(filter)).map((one) => one.instanceId);
  const between = new Date(Date.UTC(2027, 0, 1, 0, 0, 30));
  expect(new Set(await ids({})).size).toBe(233);
  expect(await ids({ runtimeStatus: [Completed], createdTimeTo: between })).toHaveLength(231);
  expect(await ids({ runtimeStatus: [Running] })).toEqual(['@counter@one', 'waiting']);
  expect(await ids({ runtimeStatus: [Completed], createdTimeFrom: between })).toEqual([]);
});

test('a purge removes what has ended, and leaves children, live orchestrations and entities', async () => {
  const { client, step } = await steppedHost({ flows });
  await step(() => client.startNew('family', { instanceId: 'parent' }));
  await step(() => client.startNew('wait', { instanceId: 'waiting' }));
  await step(() => client.signalEntity(counter, 'add', 1));
  await expect(client.purgeInstanceHistory('waiting')).rejects.toThrow('has not ended');
  expect((await client.purgeInstanceHistory('parent')).instancesDeleted).toBe(1);
  expect((await client.purgeInstanceHistory('parent')).instancesDeleted).toBe(0);
  expect((await client.purgeInstanceHistoryBy({ createdTimeFrom: new Date(0) })).instancesDeleted).toBe(230);
  expect(await client.getStatusAll()).toHaveLength(2);
});

test('a purge gives the space back', async () => {
  const first = await hostOf({ flows });
  await finish(first, 'x'.repeat(900_000));
  await first.stop();
  expect(statSync(first.database).size).toBeGreaterThan(2_000_000);
  const second = await hostOf({ flows }, { database: first.database });
  await second.client.purgeInstanceHistory('run');
  await second.stop();
  expect(statSync(first.database).size).toBeLessThan(100_000);
});

test("the client's endpoint needs this host's secret", async () => {
  const [host, other] = [await hostOf({ flows }), await hostOf({ flows })];
  const paths = ['/durabletask/', new URL(other.rpcUrl).pathname, '/runtime/webhooks/durabletask/'];
  for (const path of paths) expect((await fetch(`${host.url}${path}instances`)).status).toBe(404);
  expect((await fetch(`${host.rpcUrl}instances`)).status).toBe(200);
});

test("the client's calls do not go to a proxy that the environment names", async () => {
  const proxied = jest.fn((_request, response) => response.writeHead(502).end());
  const proxy = createServer(proxied);
  await new Promise<void>((resolve) => proxy.listen(0, '127.0.0.1', resolve));
  const http_proxy = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`;
  const environment = jest.replaceProperty(process, 'env', { http_proxy, NO_PROXY: 'example.test' });
  try {
    expect((await finish(await hostOf({ flows }), 5)).output).toBe(5);
    expect(proxied).not.toHaveBeenCalled();
    expect(process.env.no_proxy).toContain('example.test');
  } finally {
    environment.restore();
    proxy.close();
  }
});
