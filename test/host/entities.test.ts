import * as df from 'durable-functions';
import { caught, counter, finish, hostOf, run } from './harness';

const box = new df.EntityId('box', 'Key');
const entities = {
  box(entity: df.DurableEntityContext<any>) {
    if (entity.operationName === 'drop') return entity.destructOnExit();
    if (entity.operationName === 'forward') entity.signalEntity(counter, 'add', entity.getInput());
    if (entity.operationName === 'grow') entity.setState('x'.repeat(entity.getInput<number>()!));
    entity.return([entity.entityName, entity.entityKey, entity.isNewlyConstructed, entity.getState()?.length ?? 0]);
  },
};

test('calls and signals from one orchestration arrive in order', async () => {
  const { output } = await run(function* (flow) {
    flow.signalEntity(counter, 'add', 1);
    flow.signalEntity(counter, 'add', 10);
    return yield flow.Task.all([flow.callEntity(counter, 'add', 100), flow.callEntity(counter, 'add', 1000)]);
  });
  expect(output).toEqual([111, 1111]);
});

test('signals from clients and from other entities each count once', async () => {
  const { client, idle } = await hostOf({ entities });
  expect((await client.readEntityState(counter)).entityExists).toBe(false);
  await Promise.all(Array.from({ length: 20 }, (_, i) => client.signalEntity(i % 2 ? counter : box, 'forward', 2)));
  await idle();
  expect((await client.readEntityState(counter)).entityState).toBe(40);
});

test("an entity's name ignores case, and its key does not", async () => {
  const { client, idle } = await hostOf({});
  await client.signalEntity(new df.EntityId('COUNTER', 'one'), 'add', 3);
  await idle();
  expect((await client.readEntityState(new df.EntityId('counter', 'one'))).entityState).toBe(3);
  expect((await client.readEntityState(new df.EntityId('counter', 'ONE'))).entityExists).toBe(false);
});

test('an entity that destructs is gone, and begins anew', async () => {
  const main = function* (flow: df.DurableOrchestrationContext) {
    const results = [];
    for (const operation of ['grow', 'look', 'drop', 'look', 'drop'])
      results.push(yield flow.callEntity(box, operation, 3));
    return results;
  };
  const host = await hostOf({ flows: { main }, entities });
  expect((await finish(host)).output).toEqual([
    ['box', 'Key', true, 3],
    ['box', 'Key', false, 3],
    null,
    ['box', 'Key', true, 0],
    null,
  ]);
  expect((await host.client.readEntityState(box)).entityExists).toBe(false);
});

test('state over 1 MB fails the operation that made it, and no other of its batch', async () => {
  const { output } = await run(
    function* (flow) {
      flow.signalEntity(box, 'grow', 5);
      return [yield* caught(flow.callEntity(box, 'grow', 2 ** 20)), (yield flow.callEntity(box, 'look'))[3]];
    },
    { entities },
  );
  expect(output).toEqual([{ error: 'The state of entity @box@Key is 1048578 bytes, over the limit of 1 MB.' }, 5]);
});

test('a signal that fails is logged', async () => {
  const log = jest.fn();
  const { client, idle } = await hostOf({ entities }, { log });
  await client.signalEntity(box, 'grow', 2 ** 20);
  await idle();
  expect(log).toHaveBeenCalledWith('error', expect.stringContaining("Operation 'grow' of entity @box@Key failed"));
});
