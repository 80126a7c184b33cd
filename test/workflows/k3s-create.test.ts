import { progressOf } from '../../shared/progress';
import { addressOf, Fleet, fleetActivities, k3sDocument, startWithFleet } from '../fakes';
import { aroundActivities, deliverTwice, record, virtualTime } from '../support/host-controls';

const SIX = 's1 s2 s3 a1 a2 a3';

describe('creating a k3s cluster', () => {
  test('founds it once, joins every node and sets their fields', async () => {
    const { fleet, service } = await startWithFleet();
    const nodes = { a1: { labels: { 'node-role.kubernetes.io/db': 'true' }, taints: { gpu: 'yes:NoSchedule' } } };

    const operation = await service.apply(k3sDocument(SIX, { nodes }));

    expect(operation.plan!.changes.map(({ action, name }) => `${action} ${name}`)).toEqual(
      ['prod', ...SIX.split(' ')].map((name) => `create ${name}`),
    );
    expect([...fleet.plane.members]).toEqual(['s1', 's2', 's3']);
    expect(fleet.plane.nodes.get('a1')).toMatchObject({
      labels: { 'node-role.kubernetes.io/db': 'true' },
      taints: [{ key: 'gpu', value: 'yes', effect: 'NoSchedule' }],
    });
    expect(fleet.breaches).toEqual([]);
    expect(await service.get('clusters/prod')).toMatchObject({
      status: { phase: 'ready', version: 'v1.34.3+k3s1' },
      outputs: { api_endpoint: 'https://192.0.2.1:6443', summary: { version: 'v1.34.3+k3s1' } },
    });
  });

  test('leaves no server able to found a second cluster', async () => {
    const { fleet, service } = await startWithFleet();
    await service.apply(k3sDocument('s1 s2 s3'));
    const configs = [...fleet.hosts.values()].map(({ k3s }) => k3s!.setup.config);
    expect(configs.map((config) => config['cluster-init'])).toEqual([undefined, undefined, undefined]);
  });

  test.each([
    [SIX, true],
    [SIX, false],
    ['s1', false],
  ])('a second apply of %s restarts nothing (generate_ca_certificates: %s)', async (names, generate) => {
    const { fleet, service } = await startWithFleet();
    const document = k3sDocument(names, { generate_ca_certificates: generate });
    await service.apply(document);

    const again = await service.apply(document);

    expect(again.plan!.changes).toEqual([]);
    expect([...fleet.hosts.values()].map(({ starts }) => starts)).toEqual(names.split(' ').map(() => 1));
  });

  test('a plan changes no host and records no cluster', async () => {
    const { fleet, service } = await startWithFleet();
    const plan = await service.plan(k3sDocument('s1'));
    expect(plan.changes[1].fields).toContainEqual({ path: 'host_key', to: fleet.host(addressOf('s1')).key });
    expect(fleet.host(addressOf('s1')).claim).toBeUndefined();
    expect((await service.request('GET', 'clusters/prod')).status).toBe(404);
  });

  test('reports every host that is not ready, and touches none', async () => {
    const { fleet, service } = await startWithFleet();
    await service.apply({ ...k3sDocument('s3'), name: 'other' });
    fleet.host(addressOf('a2')).up = false;

    const { problem } = await service.tryApply(k3sDocument(SIX));

    expect(problem!.errors!.map(({ subject, code }) => `${subject} ${code}`)).toEqual([
      's3 host-occupied',
      'a2 ssh-unreachable',
    ]);
    expect([...fleet.hosts.values()].filter(({ claim }) => claim)).toHaveLength(1);
  });

  test('shows the log of a founder that fails, and the mended document goes on with the same CA', async () => {
    const { fleet, service } = await startWithFleet();
    const { problem } = await service.tryApply(
      k3sDocument(SIX, { global_flags: ['--kubelet-arg no-such-argument=1'] }),
    );
    expect(problem!.detail).toMatch(/^s1: k3s failed to start[^]*unknown flag: --no-such-argument/);
    const { ca } = fleet.host(addressOf('s1')).k3s!;

    await service.apply(k3sDocument(SIX));

    expect(fleet.plane.ca).toBe(ca);
    expect(fleet.plane.nodes.size).toBe(6);
  });

  describe('after an attempt in which etcd formed but the API never came up', () => {
    async function afterAttempt() {
      const fleet = new Fleet();
      const { awaitApi } = fleetActivities(fleet);
      let broken = true;
      const activities = {
        awaitApi: async (input, scope) =>
          broken && !input.forServers
            ? { ...progressOf([['prod', 'the API']]), retryAfterMs: 600_000 }
            : awaitApi(input, scope),
      };
      const { service } = await startWithFleet({ fleet, activities });
      expect((await service.tryApply(k3sDocument('s1 s2 s3'))).problem!.detail).toMatch(/gave up on "start"/);
      expect([...fleet.plane.members]).toEqual(['s1', 's2', 's3']);
      broken = false;
      return { fleet, service };
    }

    test('starts the servers together, as the founder alone has no quorum', async () => {
      const { fleet, service } = await afterAttempt();
      await service.apply(k3sDocument('s1 s2 s3'));
      expect(fleet.hasQuorum(fleet.plane)).toBe(true);
    });

    test('refuses to leave one of them out', async () => {
      const { fleet, service } = await afterAttempt();
      const { problem } = await service.tryApply(k3sDocument('s1'), '?approve=all');
      expect(problem!.detail).toMatch(/s2: it is in the etcd of a cluster that has not come up yet/);
      expect(fleet.host(addressOf('s2')).k3s).toBeDefined();
    });
  });

  test.each([
    ['v1.34.3+k3s1', []],
    ['v1.26.4+k3s1', ['s2', 's3']],
  ])('on %s, the servers that wait for their turn are %j', async (version, inTurn) => {
    const { service } = await startWithFleet();
    const { id } = await service.apply(k3sDocument('s1 s2 s3', { k3s_version: version }));
    const joins = (await service.follow(id)).filter(({ step, state }) => step === 'join' && state === 'done');
    expect(joins.map(({ subject }) => subject)).toEqual(inTurn);
  });

  test('resolves a channel once, and only mentions a newer release', async () => {
    const { fleet, service } = await startWithFleet();
    const document = k3sDocument('s1', { k3s_version: 'stable' });
    await service.apply(document);
    fleet.channels.stable = 'v1.35.1+k3s1';

    const plan = await service.plan(document);
    await service.apply(k3sDocument('s1 a1', { k3s_version: 'stable' }));

    expect(plan).toMatchObject({ changes: [], notes: [expect.stringContaining('stable channel is at v1.35.1+k3s1')] });
    expect(fleet.host(addressOf('a1')).k3s!.version).toBe('v1.34.3+k3s1');
  });

  test('ends with one cluster when every activity runs twice at once', async () => {
    const { fleet, service } = await startWithFleet({ also: [deliverTwice('at once')] });
    await service.apply(k3sDocument(SIX));
    expect(fleet.plane.nodes.size).toBe(6);
    expect(fleet.breaches).toEqual([]);
  });

  test('a cancel stops it between two servers that join in turn, and the next apply goes on', async () => {
    const time = virtualTime();
    let cancel: (() => Promise<unknown>) | undefined;
    const slowSecondServer = aroundActivities({
      async after() {
        if (!fleet.history.includes('start s2') || !cancel) return;
        await cancel();
        cancel = undefined;
        time.advance(10_000);
      },
    });
    const { fleet, service } = await startWithFleet({ clock: time.clock, interceptor: slowSecondServer });
    await service.apply(k3sDocument('s1'));
    const running = service.begin('PUT', 'clusters/prod', k3sDocument('s1 s2 s3'));
    cancel = async () => service.request('POST', `operations/${await running}/cancel`);

    expect((await service.ended(await running)).status).toBe('cancelled');
    expect(fleet.history).toEqual(['start s1', 'snapshot s1', 'start s2']);

    await service.apply(k3sDocument('s1 s2 s3'));
    expect(fleet.history).toEqual(['start s1', 'snapshot s1', 'start s2', 'snapshot s1', 'start s3']);
    expect((await service.plan(k3sDocument('s1 s2 s3'))).changes).toEqual([]);
  });

  test('takes at most 25 hops for six nodes, and at most 10 more for 103', async () => {
    const hopsFor = async (agents: number) => {
      const recorder = record();
      const { service } = await startWithFleet({ also: [recorder] });
      const names = Array.from({ length: agents }, (_, index) => `a${index + 1}`);
      return recorder.hops((await service.apply(k3sDocument(`s1 s2 s3 ${names.join(' ')}`))).id);
    };
    const [small, large] = [await hopsFor(3), await hopsFor(100)];
    expect(small).toBeLessThanOrEqual(25);
    expect(large - small).toBeLessThanOrEqual(10);
  });
});

describe('destroying a k3s cluster', () => {
  test('needs approval, then cleans agents before servers and deletes the secrets', async () => {
    const { fleet, service } = await startWithFleet();
    await service.apply(k3sDocument('s1 a1 a2'));

    const refused = await service.operate('DELETE', 'clusters/prod');
    expect(refused.problem!.type).toBe('urn:garboard:problem:approval-required');
    expect(fleet.history.filter((line) => line.startsWith('uninstall'))).toEqual([]);
    await service.succeed('DELETE', `clusters/prod?approve=${refused.plan!.digest}`);

    expect(fleet.history.filter((line) => line.startsWith('uninstall')).at(-1)).toBe('uninstall s1');
    expect([...fleet.hosts.values()].filter(({ k3s, claim }) => k3s || claim)).toEqual([]);
    expect(await service.store.list('prod')).toEqual([]);
    expect(await service.get('clusters')).toEqual({ clusters: [] });
  });

  test('names an unreachable host and keeps it on record until a retry succeeds', async () => {
    const { fleet, service } = await startWithFleet();
    await service.apply(k3sDocument('s1 a1 a2'));
    fleet.host(addressOf('a2')).up = false;

    const { problem } = await service.operate('DELETE', 'clusters/prod?approve=all');
    expect(problem!.detail).toMatch(/k3s may still be on a2/);
    expect((await service.get('clusters/prod')).status.nodes).toMatchObject([{ name: 'a2' }]);

    fleet.host(addressOf('a2')).up = true;
    await service.destroy('prod');
    expect(fleet.host(addressOf('a2')).k3s).toBeUndefined();
  });

  test('forget drops the record and the secrets, and touches no host', async () => {
    const { fleet, service } = await startWithFleet();
    await service.apply(k3sDocument('s1 a1'));
    await service.succeed('POST', 'clusters/prod/forget');
    expect(fleet.history).toEqual(['start s1', 'start a1']);
    expect(await service.store.list('prod')).toEqual([]);
    expect((await service.request('GET', 'clusters/prod')).status).toBe(404);
  });

  test('keeps the token while snapshots are in S3', async () => {
    const { fleet, service } = await startWithFleet();
    const snapshots = {
      s3: { endpoint: 's3.example.com', bucket: 'b', access_key: 'id', secret_key: 'an-s3-secret-key' },
    };
    await service.apply(k3sDocument('s1', { snapshots }));
    await service.destroy('prod');

    const kept = (await service.secretsOf('prod')).join();
    expect(kept).toContain(fleet.plane.password);
    expect(kept).not.toMatch(/an-s3-secret-key|a-planted-ssh-password/);
  });
});
