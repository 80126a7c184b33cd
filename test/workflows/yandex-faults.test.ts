// Refusals, credentials that fail, and operations that are cut short.
import { autoscaled, cluster, useHarness, withGroup } from './yandex-harness';
import { status } from '@grpc/grpc-js';
import { parse } from 'yaml';
import { authorizedKey, Refusal } from '../simulators/yandex';
import { aroundActivities, deliverTwice, record, skipTime } from '../support/host-controls';

const h = useHarness();

describe('errors', () => {
  const refuse = (method: string, code: status, message: string, times = Infinity) => {
    h.yandex.before = (call) => {
      if (call.method === method && times-- > 0) throw new Refusal(code, message);
    };
  };

  test("a quota or a permission error comes at once, in the cloud's words, with the resource's name", async () => {
    h.cloud.coreQuota = 3;
    expect(await h.failure(cluster())).toContain(
      'node group main: Yandex Cloud: Quota limit managed-kubernetes.instanceCores.count exceeded',
    );
    expect(h.sent('group.create')).toHaveLength(1);
    refuse('group.create', status.PERMISSION_DENIED, 'Permission denied');
    expect(await h.failure(cluster())).toContain('node group main: Yandex Cloud: Permission denied');
    expect(h.sent('group.create')).toHaveLength(1);
  });

  test('a key whose roles cannot be read is refused before any write, and blocks no later apply', async () => {
    refuse('key.listAccessBindings', status.PERMISSION_DENIED, 'Permission denied');
    expect(await h.refusal(cluster({ kms_provider_key_id: 'key-1' }))).toContain(
      'roles on key key-1: Yandex Cloud: Permission denied',
    );
    expect(await h.apply(cluster())).toContain('create cluster prod');
  });

  test('a fresh role is waited for, but not for ever', async () => {
    h.cloud.grantTicks = Infinity;
    expect(await h.failure(cluster())).toMatch(/cluster prod: Yandex Cloud: Permission denied: .* k8s.clusters.agent/);
    await h.service.destroy('prod');
    expect(h.cloud).toMatchObject({ accounts: [], bindings: [] });
    h.cloud.grantTicks = 3;
    await h.apply(cluster());
    expect(h.sent('cluster.create').length).toBeGreaterThan(1);
  });

  test('a failed operation is reported once it has rolled back, and the next apply tries anew', async () => {
    h.cloud.nextFailure = { code: status.INTERNAL, message: 'The master did not start' };
    expect(await h.failure(cluster())).toContain('cluster prod: Yandex Cloud: The master did not start');
    expect(h.cloud.clusters).toEqual([]);
    expect(await h.apply(cluster())).toEqual(['create cluster prod', 'create group main']);
  });

  test('throttling, an outage and expired tokens are ridden out', async () => {
    const seen = new Set<string>();
    h.yandex.before = ({ method }) => {
      if (seen.has(method)) return;
      seen.add(method);
      if (method.endsWith('.create')) h.yandex.tokens.expireAll();
      throw new Refusal(seen.size % 2 ? status.RESOURCE_EXHAUSTED : status.UNAVAILABLE, 'Try later');
    };
    expect(await h.apply(cluster())).toHaveLength(4);
    expect(h.sent('token.create').length).toBeGreaterThan(3);
  });

  test("Yandex's own work is waited out, and a refusal with no such cause is not", async () => {
    await h.apply(cluster());
    h.cloud.operationTicks = 20;
    h.yandex.act('cluster.update', { clusterId: h.cloud.clusters[0].id, updateMask: { paths: ['description'] } });
    h.cloud.operationTicks = 1;
    expect(await h.apply(withGroup({ cores: 4 }))).toEqual(['update cluster prod', 'update group main']);
    expect(h.sent('group.update').length).toBeGreaterThan(1);
    refuse('group.update', status.FAILED_PRECONDITION, 'The subnet has no free addresses');
    expect(await h.failure(cluster())).toContain('The subnet has no free addresses');
    expect(h.sent('group.update')).toHaveLength(2);
  });

  test('a folder that cannot be read is not taken for empty', async () => {
    await h.apply(cluster());
    refuse('cluster.list', status.PERMISSION_DENIED, 'Permission denied');
    expect(await h.refusal(cluster())).toContain('clusters of folder folder-a: Yandex Cloud: Permission denied');
    expect((await h.service.operate('DELETE', 'clusters/prod?approve=all')).status).toBe('failed');
    expect(h.yandex.writes).toEqual([]);
  });
});

describe('credentials', () => {
  test('no key or token enters a history, and the kubeconfig holds none', async () => {
    const recorder = record();
    await h.start(recorder);
    await h.apply(cluster());
    expect(h.sent('token.create').length).toBe(1);
    const kubeconfig = await h.service.get('clusters/prod/kubeconfig');
    const stored = [...recorder.payloads, kubeconfig].join();
    const keyLine = JSON.parse(authorizedKey).private_key.split('\n')[3];
    for (const secret of [keyLine, ...h.yandex.tokens.expiries.keys()]) expect(stored).not.toContain(secret);
    expect(parse(kubeconfig)).toMatchObject({
      clusters: [{ cluster: { server: h.cloud.api.server } }],
      users: [{ user: { exec: { command: 'yc', args: ['k8s', 'create-token'] } } }],
    });
  });

  test('a token is renewed before it expires', async () => {
    h.yandex.tokens.lifetimeMs = 4 * 60_000;
    await h.service.plan(cluster());
    await h.service.plan(cluster());
    expect(h.sent('token.create').length).toBeGreaterThan(1);
  });

  test('a token that has expired is named, and destroy takes a fresh one', async () => {
    const withToken = () => cluster({}, { provider: { iam_token: `${h.yandex.tokens.issue().iamToken}\n` } });
    await h.apply(withToken());
    h.yandex.tokens.expireAll();
    const { problem } = await h.service.operate('DELETE', 'clusters/prod?approve=all');
    expect(problem!.detail).toMatch(/The token has expired.*fresh token/);
    await h.service.succeed('DELETE', 'clusters/prod?approve=all', withToken());
    expect(h.cloud.clusters).toEqual([]);
  });

  test('a server that is not trusted gets no call', async () => {
    const { GARBOARD_YANDEX_ENDPOINT } = h.yandex.settings;
    await h.start(undefined, { GARBOARD_YANDEX_ENDPOINT });
    expect(await h.failure(cluster())).toMatch(/self.signed certificate/);
    expect(h.yandex.calls).toEqual([]);
  });
});

describe('interruptions', () => {
  const first = cluster({ node_groups: { main: {}, old: {} } });
  const second = withGroup(autoscaled, { master_version: '1.32' });
  const history = [
    'create account manager',
    'grant roles folder-a',
    'create cluster prod',
    'create group main',
    'create group old',
    'update cluster prod',
    'create group substitute',
    'update group main',
    'delete group main',
    'update group substitute',
    'update group old',
    'delete group old',
    'delete group main',
    'delete cluster prod',
    'revoke roles folder-a',
    'delete account manager',
  ];
  const requests: [string, object?][] = [['PUT', first], ['PUT', second], ['DELETE']];
  const begin = (method: string, body?: object) => h.service.begin(method, 'clusters/prod?approve=all', body);

  /** Where keys are forgotten, an update is simply made again, which changes nothing. */
  function expectEachDoneOnce(matters = /./) {
    const counted = (lines: string[]) => lines.filter((line) => matters.test(line)).sort();
    expect(counted(h.cloud.finished.map((line) => line.replace(/main-\w{8}/, 'substitute')))).toEqual(counted(history));
    expect(h.cloud).toMatchObject({ clusters: [], groups: [], accounts: [], bindings: [], undrained: ['main'] });
  }

  test('killed after each cloud call in turn, the operation goes on with nothing lost or doubled', async () => {
    let kill: () => void = () => {};
    const lost = new Set<string>();
    const killer = aroundActivities({
      after(call) {
        const id = `${call.name} ${call.instanceId} ${call.input}`;
        if (!call.name.startsWith('yandex') || lost.has(id)) return;
        lost.add(id);
        kill();
        return new Promise(() => {});
      },
    });
    await h.start(killer);
    h.cloud.operationTicks = 2;
    for (const [method, body] of requests) {
      const nextKill = () => new Promise<undefined>((resolve) => (kill = () => resolve(undefined)));
      let killed = nextKill();
      const id = await begin(method, body);
      let operation;
      while (!(operation = await Promise.race([killed, h.service.ended(id).catch(() => killed)]))) {
        killed = nextKill();
        await h.service.restart(skipTime(killer));
      }
      expect(operation).toMatchObject({ status: 'succeeded' });
    }
    const killsAfter = (name: string) => [...lost].filter((id) => id.startsWith(name)).length;
    expect(killsAfter('yandexBegin')).toBe(history.length);
    expect(Math.min(killsAfter('yandexPoll'), killsAfter('yandexObserve'))).toBeGreaterThan(2);
    expectEachDoneOnce();
  });

  test('with every call made twice and no idempotency key remembered, nothing is made twice', async () => {
    await h.start(deliverTwice('in turn'));
    h.yandex.remembersKeys = false;
    for (const [method, body] of requests)
      expect(await h.service.ended(await begin(method, body))).toMatchObject({ status: 'succeeded' });
    expectEachDoneOnce(/^(create|delete)/);
  });

  test('cut off after each write in turn, the next operation takes up the work', async () => {
    h.cloud.operationTicks = 8;
    h.yandex.before = ({ method }) => {
      if (method === 'operation.get') throw new Refusal(status.PERMISSION_DENIED, 'Cut off');
    };
    for (const [method, body] of requests) {
      for (let operation; operation?.status !== 'succeeded';) {
        operation = await h.service.ended(await begin(method, body));
        expect(operation.problem?.detail ?? 'Cut off').toContain('Cut off');
      }
    }
    expectEachDoneOnce(/^(create|delete)/);
  });
});
