// Defects and surprises of Microsoft's host and SDK. This host shows them too, so that an app cannot lean on their absence.
import * as df from 'durable-functions';
import { skipTime, virtualTime } from '../support/host-controls';
import { caught, counter, finish, gate, hostOf, run, steppedHost, until } from './harness';

test('after a caught Task.all with a member still retrying, the next step gets the wrong result', async () => {
  let attempts = 0;
  const failed = gate();
  const { output } = await run(
    function* (flow) {
      yield* caught(
        flow.Task.all([flow.callActivity('first'), flow.callActivityWithRetry('flaky', new df.RetryOptions(10, 2))]),
      );
      return { cleanup: (yield flow.callActivity('echo', 'cleaned')) ?? 'nothing' };
    },
    {
      activities: {
        first: () => Promise.reject(new Error('first')).finally(() => setImmediate(failed.open)),
        flaky: () => failed.opened.then(() => (attempts++ ? 'ok' : Promise.reject(new Error('second')))),
      },
    },
  );
  expect(output).toEqual({ cleanup: 'nothing' });
});

test('Task.all throws its first error only, and nothing follows until all members have settled', async () => {
  const order: string[] = [];
  const thrown = gate();
  const { output } = await run(
    function* (flow) {
      const result = yield* caught(flow.Task.all([flow.callActivity('fail', 'first'), flow.callActivity('slow')]));
      thrown.open();
      yield flow.callActivity('next');
      return result;
    },
    {
      activities: {
        async slow() {
          await thrown.opened;
          await new Promise((resolve) => setTimeout(resolve, 20));
          order.push('slow');
          throw new Error('second');
        },
        next: () => order.push('next'),
      },
    },
  );
  expect(output).toEqual({ error: expect.stringContaining('first') });
  expect(order).toEqual(['slow', 'next']);
});

test('a pending task in a second Task.any runs again', async () => {
  const slow = jest.fn(() => gate().opened);
  const main = function* (flow: df.DurableOrchestrationContext) {
    const pending = flow.callActivity('slow');
    yield flow.Task.any([pending, flow.callActivity('echo')]);
    yield flow.Task.any([pending, flow.callActivity('echo')]);
  };
  const { client } = await hostOf({ flows: { main }, activities: { slow } });
  await client.startNew('main');
  await until(() => slow.mock.calls.length > 1);
  expect(slow).toHaveBeenCalledTimes(2);
});

test('an exceeded retry timeout leaves the orchestration running', async () => {
  const time = virtualTime();
  const retry = Object.assign(new df.RetryOptions(1000, 5), { retryTimeoutInMilliseconds: 500 });
  const fail = jest.fn(() => Promise.reject(new Error('down')));
  const functions = {
    flows: { main: (flow: any) => caught(flow.callActivityWithRetry('fail', retry)) },
    activities: { fail },
  };
  const { client, step } = await steppedHost(functions, { clock: time.clock });
  await step(() => client.startNew('main', { instanceId: 'run' }));
  await step(() => time.advance(1000));
  time.advance(1e9);
  expect((await client.getStatus('run')).runtimeStatus).toBe('Running');
  expect(fail).toHaveBeenCalledTimes(2);
});

test("an activity's error loses its class and its code", async () => {
  const { output } = await run(function* (flow) {
    try {
      yield flow.callActivity('fail', 'boom');
    } catch (error: any) {
      return [error.name, error.code, error.message];
    }
  });
  expect(output).toEqual(['Error', null, expect.stringMatching(/^Activity function 'fail' failed: boom \n /)]);
});

test("an entity's error arrives as [object Object], and the state set before it stays", async () => {
  const entities = {
    counter(entity: df.DurableEntityContext<any>) {
      entity.setState(1);
      throw new Error('lost');
    },
  };
  const host = await hostOf({ flows: { main: (flow) => caught(flow.callEntity(counter, 'add')) }, entities });
  expect((await finish(host)).output).toEqual({ error: '[object Object]' });
  expect((await host.client.readEntityState(counter)).entityState).toBe(1);
});

test("an entity's second return goes to the next operation of the batch", async () => {
  const entities = {
    counter: (entity: df.DurableEntityContext<any>) =>
      [1, 2].forEach((n) => entity.return(`${entity.operationName}${n}`)),
  };
  const { output } = await run(
    (flow) => caught(flow.Task.all(['a', 'b'].map((name) => flow.callEntity(counter, name)))),
    { entities },
  );
  expect(output).toEqual(['a1', 'a2']);
});

test('terminating a child fails its parent despite a catch', async () => {
  const { client, step } = await steppedHost({
    flows: {
      main: (flow) => caught(flow.callSubOrchestrator('child', null, 'kid')),
      child: (flow) => caught(flow.waitForExternalEvent('never')),
    },
  });
  await step(() => client.startNew('main', { instanceId: 'run' }));
  await step(() => client.terminate('kid', 'cut&off'));
  expect(await client.getStatus('kid')).toMatchObject({ runtimeStatus: 'Terminated', output: 'cut' });
  expect((await client.getStatus('run')).runtimeStatus).toBe('Failed');
});

test.each([['a string'], [new Error('')]])('an orchestrator that throws %p stays running', async (thrown) => {
  const main = () => {
    throw thrown;
  };
  const { client, step } = await steppedHost({ flows: { main } });
  await step(() => client.startNew('main', { instanceId: 'run' }));
  expect((await client.getStatus('run')).runtimeStatus).toBe('Running');
});

test('Task.all of nothing throws', async () => {
  expect((await run((flow) => caught(flow.Task.all([])))).output).toContain('at least one Task');
});

test('the client cuts an id at #, throws on an unknown one, and says nothing of an ended one', async () => {
  const { client, idle } = await hostOf({ flows: { main: () => 1 } });
  expect(await client.startNew('main', { instanceId: 'a#b' })).toBe('a');
  await idle();
  await expect(client.getStatus('b')).rejects.toThrow('404');
  await expect(client.raiseEvent('b', 'go', 1)).rejects.toThrow('No instance');
  await client.raiseEvent('a', 'go', 1);
  await client.terminate('a', 'late');
  expect((await client.getStatus('a')).runtimeStatus).toBe('Completed');
});

test('an event wait that lost a race swallows the next event', async () => {
  const { client, step } = await steppedHost({
    flows: {
      *main(flow) {
        yield flow.Task.any([flow.waitForExternalEvent('go'), flow.callActivity('echo')]);
        yield flow.waitForExternalEvent('gate');
        return yield flow.waitForExternalEvent('go');
      },
    },
  });
  await step(() => client.startNew('main', { instanceId: 'run' }));
  for (const [name, value] of [
    ['go', 'swallowed'],
    ['gate', 1],
    ['go', 'second'],
  ] as const) {
    await step(() => client.raiseEvent('run', name, value));
  }
  expect((await client.getStatus('run')).output).toBe('second');
});

test('an event whose name differs in case is not seen by the orchestrator', async () => {
  const { client, step } = await steppedHost({ flows: { main: (flow) => caught(flow.waitForExternalEvent('go')) } });
  await step(() => client.startNew('main', { instanceId: 'run' }));
  await step(() => client.raiseEvent('run', 'GO', 1));
  expect((await client.getStatus('run')).runtimeStatus).toBe('Running');
});

test('an input property named Timestamp becomes a date', async () => {
  const { output } = await run((flow) => typeof flow.getInput<any>().Timestamp, {}, { Timestamp: 'text' });
  expect(output).toBe('object');
});

test('a string given to continueAsNew comes back in quotes', async () => {
  const main = (flow: any) => (flow.getInput() === 1 ? flow.continueAsNew('text') : flow.getInput());
  expect((await finish(await hostOf({ flows: { main } }, skipTime()), 1)).output).toBe('"text"');
});

test('a falsy custom status is dropped', async () => {
  const { customStatus } = await run(function* (flow) {
    flow.setCustomStatus('busy');
    yield flow.callActivity('echo');
    flow.setCustomStatus('');
  });
  expect(customStatus).toBe('busy');
});
