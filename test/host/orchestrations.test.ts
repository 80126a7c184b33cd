import * as df from 'durable-functions';
import { record, skipTime, virtualTime } from '../support/host-controls';
import { appOf, caught, finish, gate, hostOf, later, run, steppedHost, until } from './harness';

const day = 86_400_000;

describe('activities', () => {
  test.each([['text'], ['"quoted"'], ['{"a":1}'], ['12'], [''], [0], [1.5], [false], [{ a: [1, null] }], ['é\0😀']])(
    'carry %j there and back',
    async (value) => {
      const { output } = await run(function* (flow) {
        return [yield flow.callActivity('echo', value)];
      });
      expect(output).toEqual([value]);
    },
  );

  test('share no objects with their caller, and return null for nothing', async () => {
    const { output } = await run(function* (flow) {
      return [
        yield flow.callActivity('echo', { gone: undefined, map: new Map([[1, 2]]) }),
        yield flow.callActivity('echo'),
      ];
    });
    expect(output).toEqual([{ map: {} }, null]);
  });

  test('are retried with a growing, capped delay', async () => {
    const options = skipTime();
    const times: number[] = [];
    const retry = Object.assign(new df.RetryOptions(1000, 5), {
      backoffCoefficient: 2,
      maxRetryIntervalInMilliseconds: 3000,
    });
    const functions = {
      flows: { main: (flow: df.DurableOrchestrationContext) => caught(flow.callActivityWithRetry('flaky', retry)) },
      activities: { flaky: () => (times.push(options.clock.now()) < 4 ? Promise.reject(new Error('not yet')) : 'ok') },
    };
    expect((await finish(await hostOf(functions, options))).output).toBe('ok');
    expect(times.map((time) => time - times[0]!)).toEqual([0, 1000, 3000, 6000]);
  });

  test('fail after the last attempt, and the next step gets its own result', async () => {
    const fail = jest.fn(() => Promise.reject(new Error('down')));
    const { output } = await run(
      function* (flow) {
        return [
          yield* caught(flow.callActivityWithRetry('fail', new df.RetryOptions(10, 3))),
          yield flow.callActivity('echo', 7),
        ];
      },
      { activities: { fail } },
    );
    expect(output).toEqual([{ error: expect.stringContaining("Activity function 'fail' failed: down") }, 7]);
    expect(fail).toHaveBeenCalledTimes(3);
  });

  test('can use a durable client', async () => {
    const { output } = await run(
      function* (flow) {
        yield flow.callActivity('notify');
        return yield flow.waitForExternalEvent('done');
      },
      {
        activities: {
          notify: (_, context) =>
            df.getClient(context).raiseEvent(context.triggerMetadata.instanceId, 'done', { a: 1 }),
        },
      },
    );
    expect(output).toEqual({ a: 1 });
  });

  test("run no more at once than host.json's cap", async () => {
    let running = 0;
    let most = 0;
    const full = gate();
    const functions = {
      flows: {
        main: (flow: any) => caught(flow.Task.all(Array.from({ length: 10 }, () => flow.callActivity('slow')))),
      },
      activities: {
        async slow() {
          most = Math.max(most, ++running);
          if (running === 3) setImmediate(full.open);
          await full.opened;
          running--;
        },
      },
    };
    const app = await appOf(functions, { extensions: { durableTask: { maxConcurrentActivityFunctions: 3 } } });
    expect((await finish(await hostOf({}, { app }))).output).toHaveLength(10);
    expect(most).toBe(3);
  });

  test("fail at host.json's functionTimeout", async () => {
    const functions = {
      flows: { main: (flow: any) => caught(flow.callActivity('stuck')) },
      activities: { stuck: () => gate().opened },
    };
    const { output } = await finish(
      await hostOf({}, { app: await appOf(functions, { functionTimeout: '00:00:00.05' }) }),
    );
    expect(output).toEqual({ error: expect.stringContaining('exceeded the timeout of 0.05 s') });
  });
});

describe('children', () => {
  const flows = {
    who: (flow: df.DurableOrchestrationContext) => [
      flow.instanceId,
      flow.parentInstanceId,
      flow.version,
      flow.getInput(),
    ],
    broken() {
      throw new Error('broke');
    },
  };

  test("know their parent and host.json's version, and report failures", async () => {
    const app = await appOf(
      {
        flows: {
          ...flows,
          *main(flow) {
            return [
              flow.version,
              yield flow.callSubOrchestrator('who', 5, 'kid'),
              yield* caught(flow.callSubOrchestrator('broken')),
            ];
          },
        },
      },
      { extensions: { durableTask: { defaultVersion: '7' } } },
    );
    expect((await finish(await hostOf({}, { app }))).output).toEqual([
      '7',
      ['kid', 'run', '7', 5],
      { error: expect.stringContaining("Orchestrator function 'broken' failed: broke") },
    ]);
  });

  test('are retried under the same id', async () => {
    let attempts = 0;
    const { output } = await run(
      (flow) => caught(flow.callSubOrchestratorWithRetry('flaky', new df.RetryOptions(10, 3), null, 'kid')),
      {
        flows: {
          *flaky(flow) {
            return yield flow.callActivity('attempt');
          },
        },
        activities: { attempt: () => (++attempts < 3 ? Promise.reject(new Error('no')) : attempts) },
      },
    );
    expect(output).toBe(3);
  });

  test('cannot take the id of a live orchestration', async () => {
    const { output } = await run((flow) => caught(flow.callSubOrchestrator('who', null, 'run')), { flows });
    expect(output).toEqual({ error: expect.stringContaining("'run' is already running") });
  });

  test('answer their parent after continuing as new, which empties their history', async () => {
    const seen = record();
    const functions = {
      flows: {
        main: (flow: any) => caught(flow.callSubOrchestrator('loop', 0)),
        *loop(flow: any) {
          const round = yield flow.callActivity('echo', flow.getInput());
          return round < 20 ? flow.continueAsNew(round + 1) : [round, flow.version];
        },
      },
    };
    expect((await finish(await hostOf(functions, { interceptor: seen }))).output).toEqual([20, '1']);
    expect(seen.messages.filter((message) => message.kind === 'activity' && message.replyTo.task === 0)).toHaveLength(
      21,
    );
  });
});

describe('timers and events', () => {
  test('a timer fires on the real clock, and never early', async () => {
    const main = function* (flow: any) {
      const began = flow.currentUtcDateTime;
      yield later(flow, 20);
      return flow.currentUtcDateTime - began >= 20;
    };
    expect((await finish(await hostOf({ flows: { main } }))).output).toBe(true);
  });

  test('a timer of a month fires after a month', async () => {
    const { output } = await run(function* (flow) {
      const began = flow.currentUtcDateTime.getTime();
      yield later(flow, 31 * day);
      return [(flow.currentUtcDateTime.getTime() - began) / day, yield flow.callActivity('echo', 1)];
    });
    expect(output).toEqual([31, 1]);
  });

  test.each([
    ['cancelled', 'Completed'],
    ['left running', 'Running'],
  ])('an orchestration whose losing timer is %s is %s', async (timerIs, expected) => {
    const time = virtualTime();
    const main = function* (flow: any) {
      const [timer, event] = [later(flow, day), flow.waitForExternalEvent('go')];
      flow.setCustomStatus({ waiting: true });
      yield flow.Task.any([timer, event]);
      if (timerIs === 'cancelled') timer.cancel();
      return event.result;
    };
    const { client, step } = await steppedHost({ flows: { main } }, { clock: time.clock });
    await step(() => client.startNew('main', { instanceId: 'run' }));
    expect(await client.getStatus('run')).toMatchObject({ runtimeStatus: 'Running', customStatus: { waiting: true } });
    await step(() => client.raiseEvent('run', 'go', 'now'));
    expect((await client.getStatus('run')).runtimeStatus).toBe(expected);
    time.advance(day);
    await until(async () => (await client.getStatus('run')).output === 'now');
  });
});

describe('replay', () => {
  test.each<[string, (flow: df.DurableOrchestrationContext) => df.Task]>([
    ["activity 'fail'", (flow) => flow.callActivity('fail')],
    ['timer', (flow) => later(flow, 1)],
    ['nothing', (flow) => flow.waitForExternalEvent('never')],
  ])('fails when an activity has become %s', async (now, other) => {
    const status = await run((flow) => caught(flow.isReplaying ? other(flow) : flow.callActivity('echo')));
    expect(status.runtimeStatus).toBe('Failed');
    expect(status.output).toContain(`Non-deterministic workflow: task 0 was activity 'echo', and is now ${now}.`);
  });

  test('happens once for a fan-in whose results come one by one', async () => {
    let replays = 0;
    let turn: Promise<unknown> = Promise.resolve();
    const main = (flow: any) => {
      replays++;
      return caught(flow.Task.all(Array.from({ length: 50 }, (_, index) => flow.callActivity('inTurn', index))));
    };
    const inTurn = (index: number) => (turn = turn.then(() => new Promise((resolve) => setTimeout(resolve, 1, index))));
    expect((await run(main, { activities: { inTurn } })).output).toEqual([...Array(50).keys()]);
    expect(replays).toBe(2);
  });

  test('retries a member of a fan-out while the others still run', async () => {
    const retried = gate();
    let attempts = 0;
    const main = (flow: any) =>
      caught(
        flow.Task.all([flow.callActivity('slow'), flow.callActivityWithRetry('flaky', new df.RetryOptions(1, 2))]),
      );
    const activities = {
      slow: () => retried.opened.then(() => 'slow'),
      flaky: () => (attempts++ ? (retried.open(), 'flaky') : Promise.reject(new Error('once'))),
    };
    expect((await finish(await hostOf({ flows: { main }, activities }))).output).toEqual(['slow', 'flaky']);
  });
});
