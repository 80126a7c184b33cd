import * as df from 'durable-functions';
import { runActivity } from '../../infra/local';
import { withActivities } from '../support/host';
import { aroundActivities, combine, delayMessages, deliverTwice, record, staleReads } from '../support/host-controls';
import { appOf, caught, counter, finish, hostOf } from './harness';

const once = { main: (flow: df.DurableOrchestrationContext) => caught(flow.callActivity('work', 1)) };

test("delays reorder activities, but not one entity's operations", async () => {
  const order: number[] = [];
  const values = [...Array(12).keys()];
  const main = function* (flow: df.DurableOrchestrationContext) {
    yield flow.Task.all(values.map((value) => flow.callActivity('note', value)));
    return yield flow.Task.all(values.map(() => flow.callEntity(counter, 'add', 1)));
  };
  const functions = { flows: { main }, activities: { note: (value: number) => order.push(value) } };
  const { output } = await finish(await hostOf(functions, { interceptor: combine(delayMessages(1, 30)) }));
  expect(output).toEqual(values.map((value) => value + 1));
  expect(order).toHaveLength(12);
  expect(order).not.toEqual(values);
});

test.each([
  ['in turn', ['begin', 'end', 'begin', 'end']],
  ['at once', ['begin', 'begin', 'end', 'end']],
] as const)('an activity can be delivered twice %s', async (when, expected) => {
  const events: string[] = [];
  const work = async () => {
    events.push('begin');
    await new Promise(setImmediate);
    events.push('end');
    return 'done';
  };
  const host = await hostOf({ flows: once, activities: { work } }, { interceptor: deliverTwice(when) });
  expect([(await finish(host)).output, events]).toEqual(['done', expected]);
});

test('reads of an entity can lag behind', async () => {
  const { client, idle } = await hostOf({}, { interceptor: staleReads() });
  const seen = [];
  for (const amount of [1, 2]) {
    await client.signalEntity(counter, 'add', amount);
    await idle();
    seen.push((await client.readEntityState(counter)).entityState, (await client.readEntityState(counter)).entityState);
  }
  expect(seen).toEqual([undefined, 1, 1, 3]);
});

test.each([
  ['before', 1],
  ['after', 2],
])('a host stopped %s an activity makes it run %d times in all', async (moment, runs) => {
  const work = jest.fn(() => 'done');
  const app = await appOf({ flows: once, activities: { work } });
  const first = await hostOf({}, { app, interceptor: aroundActivities({ [moment]: () => first.stop() }) });
  await expect(finish(first)).rejects.toThrow();
  const second = await hostOf({}, { app, database: first.database });
  await second.idle();
  expect((await second.client.getStatus('run')).output).toBe('done');
  expect(work).toHaveBeenCalledTimes(runs);
});

test('activities can run in another copy of the app, from plain data, and still reach the client', async () => {
  const app = await appOf({ flows: once, activities: { work: () => 'here' } });
  const work = (_: unknown, context: any) =>
    df
      .getClient(context)
      .getStatus('run')
      .then(({ name }) => `elsewhere, for ${name}`);
  const elsewhere = withActivities(app, { work });
  const activity = (call: unknown) => runActivity(elsewhere, JSON.parse(JSON.stringify(call)), () => {});
  expect((await finish(await hostOf({}, { app, interceptor: { activity } }))).output).toBe('elsewhere, for main');
});

test('a recorder sees every payload, and counts the hops of the longest chain', async () => {
  const seen = record();
  const flows = {
    *main(flow: df.DurableOrchestrationContext) {
      flow.setCustomStatus('a-status');
      flow.signalEntity(counter, 'add', 'a-signal');
      yield flow.Task.all([1, 3, 2].map((length) => flow.callSubOrchestrator('chain', length)));
      yield flow.callEntity(counter, 'add', 1);
      return 'an-output';
    },
    *chain(flow: df.DurableOrchestrationContext) {
      for (let i = 0; i < flow.getInput<number>(); i++) yield flow.callActivity('work', 'an-argument');
    },
  };
  await finish(await hostOf({ flows, activities: { work: () => 'a-result' } }, { interceptor: seen }), 'an-input');
  expect(seen.hops('run')).toBe(5);
  for (const text of ['an-input', 'a-status', 'a-signal', 'an-argument', 'a-result', '0a-signal1', 'an-output']) {
    expect(seen.payloads.join()).toContain(text);
  }
});
