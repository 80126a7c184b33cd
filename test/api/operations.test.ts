import { Fleet, fleetActivities, k3sDocument, startWithFleet } from '../fakes';
import host from '../../host.json';
import { cluster } from '../../functions/entities/cluster';
import { readEntity } from '../../functions/entities/entity';
import { housekeepingActivities } from '../../functions/housekeeping';
import { poll } from '../../functions/http/poll';
import { clusterSecrets } from '../../activities/secrets/cluster-secrets';
import { startTestHost } from '../support/host';
import { delayMessages, skipTime, staleReads } from '../support/host-controls';

/** A service whose installs wait until the test opens the gate. */
async function gated() {
  const fleet = new Fleet();
  const { installNode } = fleetActivities(fleet);
  let open!: () => void;
  const gate = new Promise<void>((resolve) => (open = resolve));
  const { service } = await startWithFleet({
    fleet,
    activities: { installNode: (...args) => gate.then(() => installNode(...args)) },
  });
  return { fleet, service, open };
}

test('the same PUT during a run returns that run, and another gets 409 with a link to it', async () => {
  const { service, open } = await gated();
  const id = await service.begin('PUT', 'clusters/prod', k3sDocument('s1'));

  expect(await service.begin('PUT', 'clusters/prod', k3sDocument('s1'))).toBe(id);
  const rival = await service.request('PUT', 'clusters/prod', k3sDocument('s1 a1'));
  expect(rival).toMatchObject({ status: 409, body: { operation: `/api/operations/${id}` } });
  expect((await service.plan(k3sDocument('s1 a1'))).changes).not.toEqual([]);

  open();
  expect((await service.ended(id)).status).toBe('succeeded');
  const { operations } = await service.get('clusters/prod/operations');
  expect(operations.map(({ planOnly }: any) => planOnly)).toEqual([true, false]);
});

test('events come in order, page by page, and tell each step of each node', async () => {
  const { service } = await startWithFleet({ also: [delayMessages(1), staleReads(1)] });
  const { id } = await service.apply(k3sDocument('s1 a1'));

  await service.follow(id);
  const events = await service.follow(id);

  expect(events.map(({ seq }) => seq)).toEqual(events.map((_event, index) => index + 1));
  const done = events.filter(({ subject, state }) => subject === 'a1' && state === 'done');
  expect(done.map(({ step }) => step)).toEqual(['inspect', 'install', 'start', 'become ready']);
  expect((await service.get(`operations/${id}/events?after=${events.length - 1}`)).events).toHaveLength(1);
});

test('an operation begun by another version ends as interrupted, and the next takes its lease over', async () => {
  const { fleet, service, open } = await gated();
  const { durableTask } = host.extensions;
  const older = {
    ...service.app,
    settings: { ...service.app.settings, defaultVersion: `before ${durableTask.defaultVersion}` },
  };
  await service.host.stop();
  const { database } = service.host;
  service.host = await startTestHost({ app: older, database, ...skipTime() });
  service.url = service.host.url;

  const interrupted = await service.tryApply(k3sDocument('s1'));

  expect(interrupted).toMatchObject({
    status: 'interrupted',
    problem: { detail: expect.stringContaining('another version') },
  });
  await service.restart(skipTime());
  open();
  await service.apply(k3sDocument('s1'));
  expect(fleet.plane.nodes.size).toBe(1);
});

test('a lease passes on once its holder has ended without releasing it', async () => {
  const { fleet, service, open } = await gated();
  const id = await service.begin('PUT', 'clusters/prod', k3sDocument('s1'));
  await service.follow(id, ({ step }) => step === 'install');
  const { durableTask } = host.extensions;
  const current = durableTask.defaultVersion;
  durableTask.defaultVersion = 'the next version';
  try {
    open();
    expect((await service.ended(id)).status).toBe('interrupted');
  } finally {
    durableTask.defaultVersion = current;
  }
  expect(Object.keys((await readEntity(service.host.client, cluster, 'prod')).leases)).toEqual(['cluster']);

  await service.apply(k3sDocument('s1 a1'));

  expect(fleet.plane.nodes.size).toBe(2);
  expect(fleet.breaches).toEqual([]);
});

describe('upkeep', () => {
  test('the timer notes drift, and changes nothing', async () => {
    const { fleet, service } = await startWithFleet({ timers: true });
    await service.apply(k3sDocument('s1 a1', { nodes: { a1: { labels: { pool: 'a' } } } }));
    delete fleet.plane.nodes.get('a1')!.labels.pool;

    // A host that starts after a run was due makes up for it.
    const later = jest.spyOn(Date, 'now').mockReturnValue(Date.now() + 2 * 60 * 60_000);
    await service.restart({ timers: true }).finally(() => later.mockRestore());

    const { status } = await poll(
      () => service.get('clusters/prod'),
      (it) => it.status.drift,
      30_000,
    );
    expect(status.drift).toEqual({ checkedAt: expect.any(String), changes: ['update agent a1'] });
    expect(fleet.plane.nodes.get('a1')!.labels).toEqual({});
  });

  test('old operations go with their children, and so do secrets that only a plan brought', async () => {
    const { service } = await startWithFleet();
    await service.apply(k3sDocument('s1'));
    const passing = k3sDocument('s1', { connection: { user: 'ops', password: 'only-in-a-plan' } });
    const { id } = await service.succeed('POST', 'clusters/prod/plan', passing);
    for (let count = 0; count < 20; count++) await service.plan(k3sDocument('s1'));
    const { client } = service.host;
    const leftOf = async () => (await client.getStatusAll()).filter(({ instanceId }) => instanceId.includes(id));
    expect((await leftOf()).length).toBeGreaterThan(2);

    const later = jest.spyOn(Date, 'now').mockReturnValue(Date.now() + 2 * 60 * 60_000);
    const scope = { cluster: 'prod', secrets: clusterSecrets(service.store, 'prod') };
    await housekeepingActivities.tidy({}, scope, client).finally(() => later.mockRestore());

    await service.host.idle();
    expect((await service.plan(k3sDocument('s1'))).changes).toEqual([]);
    expect(await leftOf()).toEqual([]);
    expect(await service.secretsOf('prod')).toContain('a-planted-ssh-password');
    expect(await service.secretsOf('prod')).not.toContain('only-in-a-plan');
  });
});
