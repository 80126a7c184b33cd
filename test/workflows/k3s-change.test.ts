import fc from 'fast-check';
import { addressOf, k3sDocument, startWithFleet } from '../fakes';

const APPROVED = '?approve=all';
const NEXT = 'v1.34.4+k3s1';

/** A running cluster, with the history of its creation cleared. */
async function running(names: string, spec: object = {}, options: Parameters<typeof startWithFleet>[0] = {}) {
  const { fleet, service } = await startWithFleet(options);
  await service.apply(k3sDocument(names, spec));
  fleet.history.length = 0;
  return {
    fleet,
    service,
    host: (name: string) => fleet.host(addressOf(name)),
    async expectSettledAt(document: ReturnType<typeof k3sDocument>) {
      expect((await service.plan(document)).changes).toEqual([]);
      expect(fleet.breaches).toEqual([]);
    },
    async expectRefusal(document: ReturnType<typeof k3sDocument>, cause: RegExp, query = APPROVED) {
      expect((await service.tryApply(document, query)).problem?.detail).toMatch(cause);
      expect(fleet.history).toEqual([]);
    },
  };
}

describe('approval', () => {
  test("a removal does nothing without it, nor with another plan's digest", async () => {
    const { service, expectRefusal, fleet } = await running('s1 a1 a2');
    const [withoutA2, withoutA1] = [k3sDocument('s1 a1'), k3sDocument('s1 a2')];

    await expectRefusal(withoutA2, /needs approval to delete agent a2/, '');
    await expectRefusal(withoutA2, /digest of another plan/, `?approve=${(await service.plan(withoutA1)).digest}`);
    expect(Object.keys((await service.get('clusters/prod')).document.spec.agents)).toEqual(['a1', 'a2']);

    await service.apply(withoutA2, `?approve=${(await service.plan(withoutA2)).digest}`);
    expect(fleet.history).toEqual(['drain a2', 'stop a2', 'uninstall a2', 'delete a2']);
  });
});

describe('servers', () => {
  test('leave one at a time after a snapshot, each out of etcd before it stops', async () => {
    const { service, fleet, expectSettledAt, host } = await running('s1 s2 s3 a1');

    await service.apply(k3sDocument('s3 a1'), APPROVED);

    const leaving = (name: string) =>
      ['drain', 'leave etcd', 'stop', 'uninstall', 'delete'].map((it) => `${it} ${name}`);
    expect(fleet.history).toEqual(['snapshot s3', ...leaving('s1'), ...leaving('s2')]);
    expect(host('a1').k3s!.setup.config.server).toBe('https://192.0.2.3:6443');
    expect((await service.get('clusters/prod')).outputs.api_endpoint).toBe('https://192.0.2.3:6443');
    await expectSettledAt(k3sDocument('s3 a1'));
  });

  test('a reinstalled first server gets no credential until it is replaced, and then joins', async () => {
    const { service, fleet, expectSettledAt, expectRefusal } = await running('s1 s2 s3');
    const document = k3sDocument('s1 s2 s3');
    const { key } = fleet.reinstall(addressOf('s1'));

    await expectRefusal(document, /s1: .*host key.*--replace s1/);
    const plan = await service.plan(document, '?replace=s1');
    expect(plan.changes).toMatchObject([{ action: 'replace', fields: [{ path: 'host_key', to: key }] }]);
    await service.apply(document, `?replace=s1&approve=${plan.digest}`);

    expect([...fleet.plane.members].sort()).toEqual(['s1', 's2', 's3']);
    await expectSettledAt(document);
  });

  test('a dead one leaves etcd before its substitute joins, and is cleaned if it ever answers', async () => {
    const { service, fleet, host, expectSettledAt } = await running('s1 s2 s3');
    const document = k3sDocument('s2 s3 s4');
    host('s1').up = false;

    await service.apply(document, APPROVED);

    expect(fleet.history).toEqual(['snapshot s2', 'drain s1', 'leave etcd s1', 'delete s1', 'start s4']);
    expect((await service.plan(document)).notes).toEqual([expect.stringContaining('forget prod --node s1')]);
    host('s1').up = true;
    await service.apply(document, APPROVED);
    expect(host('s1').k3s).toBeUndefined();
    await expectSettledAt(document);
  });

  test('what would break quorum or lose the data is refused', async () => {
    const { host, expectRefusal } = await running('s1 s2 s3');
    await expectRefusal(k3sDocument('s4 s5 s6'), /keeps none of the servers/);
    await expectRefusal(k3sDocument('s1 s2 s3'), /keeps none of the servers/, `${APPROVED}&replace=s1,s2,s3`);
    await expectRefusal(
      k3sDocument('s1 s2 s3', { nodes: { s3: { name: 'renamed' } } }),
      /both remove and add a machine/,
    );
    host('s3').up = false;
    await expectRefusal(k3sDocument('s1 s2 s3', { k3s_version: NEXT }), /while s3 is down/);
    await expectRefusal(k3sDocument('s1 s2 s3 s4 s5'), /while s3 is down/);
    host('s2').up = false;
    await expectRefusal(k3sDocument('s1'), /lost its quorum[^]*garboard restore/);
  });
});

describe('upgrades and settings', () => {
  test('servers go one at a time after a snapshot, then agents in batches', async () => {
    const { service, fleet, expectSettledAt } = await running('s1 s2 s3 a1 a2 a3');
    const document = k3sDocument('s1 s2 s3 a1 a2 a3', { k3s_version: NEXT, max_unavailable: 2 });

    const { id } = await service.apply(document);

    const steps = (await service.follow(id)).filter(({ step }) => step.startsWith('upgrade'));
    const order = steps.map(({ subject, state }) => `${state === 'started' ? '+' : '-'}${subject[0]}`).join(' ');
    expect(order).toBe('+s -s +s -s +s -s +a +a -a -a +a -a');
    expect(fleet.history[0]).toBe('snapshot s1');
    await expectSettledAt(document);
  });

  test('a server that does not come back stops the roll, gets its old config and shows its log', async () => {
    const { service, fleet, expectSettledAt } = await running('s1 s2 s3');

    const { problem } = await service.tryApply(
      k3sDocument('s1 s2 s3', { global_flags: ['--kubelet-arg no-such-argument=1'] }),
    );

    expect(problem!.detail).toMatch(/^s1: .*old files again[^]*\| unknown flag: --no-such-argument/);
    expect(fleet.history).toEqual(['snapshot s1', 'stop s1', 'start s1', 'start s1']);
    await expectSettledAt(k3sDocument('s1 s2 s3'));
  });

  test.each([
    [{ k3s_version: 'v1.34.2+k3s9' }, /cannot go back/],
    [{ k3s_version: 'v1.36.3+k3s1' }, /skip a minor/],
    [{ cidr: { services: '10.50.0.0/16' } }, /cannot change a cluster's service range/],
    [{ cluster_domain: 'other.local' }, /cannot change a cluster's DNS domain/],
    [{ global_flags: ['--data-dir /srv/k3s'] }, /--data-dir cannot change/],
    [{ global_flags: ['--token another-token'] }, /token differs/],
  ])('%j is refused with the reason', async (spec, cause) => {
    const { expectRefusal } = await running('s1');
    await expectRefusal(k3sDocument('s1', spec), cause);
  });

  test('an omitted range takes the live value', async () => {
    const { expectSettledAt } = await running('s1', { cidr: { pods: '10.9.0.0/16' } });
    await expectSettledAt(k3sDocument('s1'));
  });
});

describe('drift and fields', () => {
  test('fields change with no restart, and only those that Garboard set go', async () => {
    const before = { labels: { old: '1', kept: '1' }, taints: { gpu: 'yes:NoSchedule' } };
    const { service, fleet, expectSettledAt } = await running('s1 a1', { nodes: { a1: before } });
    fleet.plane.nodes.get('a1')!.labels.foreign = 'theirs';
    const document = k3sDocument('s1 a1', { nodes: { a1: { labels: { kept: '2' }, annotations: { note: 'x' } } } });

    await service.apply(document);

    const { labels, annotations, taints } = fleet.plane.nodes.get('a1')!;
    expect([labels, annotations, taints]).toEqual([{ kept: '2', foreign: 'theirs' }, { note: 'x' }, []]);
    expect(fleet.history).toEqual([]);
    await expectSettledAt(document);
  });

  test('an edited config, stopped servers and a wiped host are seen and mended', async () => {
    const { service, fleet, host, expectSettledAt } = await running('s1 s2 s3 a1 a2');
    const document = k3sDocument('s1 s2 s3 a1 a2');
    host('a1').k3s!.setup.config.debug = true;
    for (const name of ['s1', 's2']) fleet.stop(host(name), { planned: true });
    expect((await service.apply(document)).plan!.changes).toMatchObject([
      { name: 's1', effects: ['its service is stopped', 'k3s is started'] },
      { name: 's2' },
      { name: 'a1', fields: [{ path: 'config.debug', from: true }] },
    ]);

    Object.assign(host('a2'), { k3s: undefined, claim: undefined });
    expect((await service.apply(document, APPROVED)).plan!.changes).toMatchObject([{ action: 'replace', name: 'a2' }]);
    await expectSettledAt(document);
  });

  test('an unreachable agent does not block the others, and the result names it', async () => {
    const { service, host } = await running('s1 a1 a2');
    host('a1').up = false;

    const { problem } = await service.tryApply(k3sDocument('s1 a1 a2 a3', { k3s_version: NEXT }));

    expect(problem!.detail).toMatch(/all else is applied, but a1 could not be reached/);
    expect(['s1', 'a2', 'a3'].map((name) => host(name).k3s!.version)).toEqual([NEXT, NEXT, NEXT]);
  });
});

describe('a drain that a budget blocks', () => {
  test('fails at its deadline with the pod named, and lifts only its own cordons', async () => {
    const { service, fleet } = await running('s1 a1 a2');
    fleet.plane.undrainable.add('a1');
    fleet.plane.nodes.get('a2')!.cordoned = true;

    const { problem } = await service.tryApply(k3sDocument('s1', { drain_timeout: '20s' }), APPROVED);

    expect(problem!.detail).toMatch(
      /a1: gave up on "drain" after 20 s, waiting for pod default\/db, held by budget db/,
    );
    expect(['a1', 'a2'].map((name) => fleet.plane.nodes.get(name)!.cordoned)).toEqual([false, true]);
  });

  test('waits for ever by default, until it is cancelled', async () => {
    const { service, fleet, expectSettledAt } = await running('s1 a1');
    fleet.plane.undrainable.add('a1');
    const id = await service.begin('PUT', `clusters/prod${APPROVED}`, k3sDocument('s1'));
    const events = await service.follow(id, ({ state }) => state === 'waiting');
    expect(events.at(-1)).toMatchObject({ subject: 'a1', message: expect.stringContaining('budget db') });

    await service.request('POST', `operations/${id}/cancel`);

    expect((await service.ended(id)).status).toBe('cancelled');
    await expectSettledAt(k3sDocument('s1 a1'));
  });
});

describe('upkeep', () => {
  test('a snapshot from before a token rotation restores after quorum is lost', async () => {
    const { service, fleet, host, expectSettledAt } = await running('s1 s2 s3 a1');
    const { password } = fleet.plane;
    const { name } = (await service.succeed('POST', 'clusters/prod/snapshots')).result as any;
    await service.succeed('POST', 'clusters/prod/rotate?what=token');
    expect(fleet.plane.password).not.toBe(password);
    await expectSettledAt(k3sDocument('s1 s2 s3 a1'));
    host('s2').up = host('s3').up = false;

    const document = k3sDocument('s1 s4 s5 a1');
    const path = `clusters/prod/restore?snapshot=${name}`;
    expect((await service.operate('POST', `${path}&approve=all`)).problem!.detail).toMatch(/Every server must answer/);
    expect((await service.operate('POST', path, document)).problem!.type).toMatch(/approval-required/);
    await service.succeed('POST', `${path}&approve=all`, document);

    expect([...fleet.plane.members]).toEqual(['s1', 's4', 's5']);
    expect(fleet.plane.password).toBe(password);
    await expectSettledAt(document);
  });

  test('with its state lost, a cluster is adopted without a restart', async () => {
    const { fleet } = await running('s1 s2 s3 a1', { cidr: { pods: '10.9.0.0/16' } });
    const { service } = await startWithFleet({ fleet });
    const document = { ...k3sDocument('s1 s2 s3 a1', { k3s_version: 'latest' }), adopt: true };
    fleet.channels.latest = 'v1.35.1+k3s1';
    expect((await service.tryApply(document)).problem!.detail).toMatch(/needs approval to adopt cluster prod/);

    await service.apply(document, APPROVED);

    expect(fleet.history).toEqual([]);
    expect((await service.plan(document)).changes).toEqual([]);
  });
});

test('for random pairs of documents, each step keeps quorum and the plan ends empty', async () => {
  const shape = fc.record({
    servers: fc
      .constantFrom(1, 3, 5)
      .chain((size) => fc.shuffledSubarray([1, 2, 3, 4, 5, 6], { minLength: size, maxLength: size })),
    agents: fc.subarray([1, 2, 3]),
    debug: fc.boolean(),
    label: fc.option(fc.constantFrom('a', 'b'), { nil: undefined }),
  });
  const namesOf = ({ servers, agents }: any) => [
    ...servers.map((n: number) => `s${n}`),
    ...agents.map((n: number) => `a${n}`),
  ];
  const specOf = (it: any, k3s_version: string) => ({
    k3s_version,
    global_flags: it.debug ? ['--debug'] : [],
    nodes: Object.fromEntries(namesOf(it).map((name) => [name, { labels: { pool: it.label } }])),
  });
  const outcomes = new Set<string>();

  const property = fc.asyncProperty(
    shape,
    shape,
    fc.boolean(),
    fc.nat(7),
    fc.nat(7),
    async (from, to, upgrade, dead, rebuilt) => {
      const { service, fleet, host } = await running(namesOf(from).join(' '), specOf(from, 'v1.34.3+k3s1'));
      const document = k3sDocument(namesOf(to).join(' '), specOf(to, upgrade ? NEXT : 'v1.34.3+k3s1'));
      const leaving = namesOf(from).filter((name) => !namesOf(to).includes(name));
      if (leaving[dead]) host(leaving[dead]).up = false;

      const { status, problem } = await service.tryApply(document, `${APPROVED}&replace=${namesOf(to)[rebuilt] ?? ''}`);

      outcomes.add(status);
      expect(fleet.breaches).toEqual([]);
      if (status === 'succeeded') {
        expect([...fleet.plane.nodes.keys()].sort()).toEqual(namesOf(to).sort());
        expect((await service.plan(document)).changes).toEqual([]);
      } else {
        expect([problem!.detail, fleet.history]).toEqual([expect.stringMatching(/keeps none of the servers/), []]);
      }
      await service.host.stop();
    },
  );

  await fc.assert(property, { seed: 2027, numRuns: 15, endOnFailure: true });
  expect(outcomes).toEqual(new Set(['succeeded', 'failed']));
}, 180_000);
