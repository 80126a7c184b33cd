import { readdirSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type * as df from 'durable-functions';
import Database from 'libsql';
import { DatabaseInUse, type Interceptor } from '../../infra/local';
import { tempDatabase } from '../support/host';
import { record, skipTime } from '../support/host-controls';
import { appOf, caught, counter, finish, gate, hostOf, later, steppedHost, until } from './harness';

test('a host stopped after any step leaves the next one to reach the same end', async () => {
  const app = await appOf({
    flows: {
      *main(flow) {
        flow.signalEntity(counter, 'add', 100);
        const values = yield flow.Task.all([1, 2].map((value) => flow.callSubOrchestrator('child', [value])));
        return [values, yield flow.callEntity(counter, 'add', 0)];
      },
      *child(flow) {
        const [value, again] = flow.getInput<number[]>();
        if (!again) return flow.continueAsNew([yield flow.callActivity('echo', value), 1]);
        yield later(flow, 1000);
        yield flow.callEntity(counter, 'add', value);
        return value;
      },
    },
  });
  let stops = 0;
  for (let ended = false; !ended; stops++) {
    let steps = 0;
    const stopper: Interceptor = { committed: () => void (steps++ === stops && first.stop()) };
    const first = await hostOf({}, { app, ...skipTime(stopper) });
    ended = await finish(first).then(Boolean, () => false);
    await first.stop();
    const second = await hostOf({}, { app, database: first.database, ...skipTime() });
    await second.idle();
    expect((await second.client.getStatus('run')).output).toEqual([[1, 2], 103]);
    await second.stop();
  }
  expect(stops).toBeGreaterThan(15);
});

describe('holding', () => {
  async function interrupted() {
    const work = jest.fn((): unknown => gate().opened);
    const app = await appOf({
      flows: {
        *main(flow: df.DurableOrchestrationContext) {
          yield flow.Task.all([flow.callSubOrchestrator('child', flow.instanceId), later(flow, 1000)]);
          return yield flow.waitForExternalEvent('go');
        },
        child: (flow) => caught(flow.callActivity('work', flow.getInput())),
        quick: () => 'quick',
      },
      activities: { work },
    });
    const first = await hostOf({}, { app });
    for (const instanceId of ['a', 'b']) await first.client.startNew('main', { instanceId });
    await until(() => work.mock.calls.length === 2);
    await first.client.raiseEvent('b', 'go', 'b');
    await first.stop();
    work.mockReset();
    const host = await hostOf({}, { app, database: first.database, hold: (id) => id !== 'b', ...skipTime() });
    await host.idle();
    return { ...host, worked: () => work.mock.calls.map((call: unknown[]) => call[0]) };
  }

  test('keeps an unfinished orchestration and its children still, while all else works', async () => {
    const { client, idle, busy, held, worked } = await interrupted();
    await client.raiseEvent('a', 'go', 'a');
    await client.signalEntity(counter, 'add', 1);
    await client.startNew('quick', { instanceId: 'new' });
    await idle();
    expect([held(), busy(), worked()]).toEqual([['a'], false, ['b']]);
    expect((await client.getStatus('a')).runtimeStatus).toBe('Running');
    expect((await client.getStatus('b')).output).toBe('b');
    expect((await client.getStatus('new')).output).toBe('quick');
    expect((await client.readEntityState(counter)).entityState).toBe(1);
  });

  test('ends on release, with the events raised meanwhile', async () => {
    const { client, idle, busy, held, release, worked } = await interrupted();
    await client.raiseEvent('a', 'go', 'a');
    release((id) => id === 'other');
    expect(held()).toEqual(['a']);
    release((id) => id === 'a');
    expect(busy()).toBe(true);
    await idle();
    expect([held(), worked(), (await client.getStatus('a')).output]).toEqual([[], ['b', 'a'], 'a']);
  });
});

test('a host is busy while an orchestration waits, and stopping it tells those who wait for it', async () => {
  const host = await steppedHost({ flows: { main: (flow) => caught(flow.waitForExternalEvent('never')) } });
  await host.step(() => host.client.startNew('main'));
  const waiting = host.idle().catch((error) => error.message);
  expect(host.busy()).toBe(true);
  await host.stop();
  expect(await waiting).toBe('The host has stopped.');
});

test('an ended orchestration leaves no message behind, not even a cancelled timer', async () => {
  const main = function* (flow: df.DurableOrchestrationContext) {
    const timer = later(flow, 86_400_000);
    yield flow.Task.any([timer, flow.callActivity('echo')]);
    timer.cancel();
  };
  const seen = record();
  const host = await hostOf({ flows: { main } }, { interceptor: seen });
  await finish(host);
  await host.stop();
  expect(seen.messages.map(({ kind }) => kind)).toContain('timer');
  expect(new Database(host.database).prepare('SELECT * FROM messages').all()).toEqual([]);
});

describe('the database', () => {
  test('has one owner at a time, under any name', async () => {
    const { database, stop } = await hostOf({});
    symlinkSync(database, `${database}.link`);
    await expect(hostOf({}, { database })).rejects.toThrow(DatabaseInUse);
    await expect(hostOf({}, { database: `${database}.link` })).rejects.toThrow(DatabaseInUse);
    await stop();
    await hostOf({}, { database });
  });

  test('is free again after a start that found its port taken', async () => {
    const database = tempDatabase();
    const port = Number(new URL((await hostOf({})).url).port);
    await expect(hostOf({}, { database, port })).rejects.toThrow('EADDRINUSE');
    await hostOf({}, { database });
  });

  test('can be read by its user alone', async () => {
    const folder = join(dirname(tempDatabase()), 'new');
    await finish(await hostOf({ flows: { main: () => 1 } }, { database: join(folder, 'db') }));
    const modes = readdirSync(folder).map((file) => [file, statSync(join(folder, file)).mode & 0o777]);
    expect(Object.fromEntries(modes)).toEqual({ db: 0o600, 'db-shm': 0o600, 'db-wal': 0o600, 'db.lock': 0o600 });
    expect(statSync(folder).mode & 0o777).toBe(0o700);
  });

  test('is refused if a newer version wrote it', async () => {
    const database = tempDatabase();
    new Database(database).exec('PRAGMA user_version = 2');
    await expect(hostOf({}, { database })).rejects.toThrow(/has format 2.*Upgrade/);
  });

  test('is refused, by name, if it is something else', async () => {
    const database = tempDatabase();
    writeFileSync(database, 'These are my notes. '.repeat(50));
    await expect(hostOf({}, { database })).rejects.toThrow(`Cannot open ${database}: file is not a database`);
  });
});
