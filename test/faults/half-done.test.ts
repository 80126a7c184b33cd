// States that a failed operation leaves behind. From each, the user has a way on that keeps the cluster.
import { GarboardError } from '../../shared/errors';
import { addressOf, Fleet, fleetActivities, k3sDocument, startWithFleet } from '../fakes';

const APPROVED = '?approve=all';
const S3 = { snapshots: { s3: { bucket: 'backups', access_key: 'an-access-key', secret_key: 'a-secret-key' } } };

async function running(names?: string, spec: object = {}) {
  const fleet = new Fleet();
  const broken = new Set<string>();
  const breakable = Object.entries<any>(fleetActivities(fleet)).map(([name, activity]) => [
    name,
    async (input: any, scope: any) => {
      const subject = input.claim?.node ?? input.name ?? '';
      if (broken.has(`${name} ${subject}`)) throw new GarboardError({ code: 'broken', subject, cause: 'it broke' });
      return activity(input, scope);
    },
  ]);
  const { service } = await startWithFleet({ fleet, activities: Object.fromEntries(breakable) });
  if (names) await service.apply(k3sDocument(names, spec));
  return {
    fleet,
    service,
    host: (name: string) => fleet.host(addressOf(name)),
    async failAt(step: string, method: string, path: string, body?: object) {
      broken.add(step);
      expect((await service.operate(method, `clusters/prod${path}`, body)).problem?.detail).toMatch(/it broke/);
      broken.clear();
    },
    async expectToReach(document: ReturnType<typeof k3sDocument>) {
      await service.apply(document, APPROVED);
      expect((await service.plan(document)).changes).toEqual([]);
      expect(fleet.hasQuorum(fleet.plane)).toBe(true);
    },
  };
}

test.each(['uninstallNode s3', 'deleteNode s3'])('a shrink to one server goes on after "%s" failed', async (step) => {
  const { failAt, expectToReach } = await running('s1 s2 s3');
  await failAt(step, 'PUT', APPROVED, k3sDocument('s1'));
  await expectToReach(k3sDocument('s1'));
});

describe('a second server that became a voter, and whose kubelet then failed', () => {
  const flawed = k3sDocument('s1 s2 s3', { nodes: { s2: { flags: ['--kubelet-arg bad-kubelet=1'] } } });

  test('joins once its flag is mended', async () => {
    const { service, expectToReach } = await running('s1');
    expect((await service.tryApply(flawed)).status).toBe('failed');
    await expectToReach(k3sDocument('s1 s2 s3'));
  });

  test('is not uninstalled while etcd counts on it', async () => {
    const { service, fleet, host } = await running('s1');
    await service.tryApply(flawed);
    // It is in a restart loop, so its etcd is up at times.
    host('s2').k3s!.running = 'for a moment';

    await service.tryApply(k3sDocument('s1'), APPROVED);

    expect(fleet.hasQuorum(fleet.plane)).toBe(true);
  });
});

test('servers of a create that failed at an agent are started again after a power cut', async () => {
  const { fleet, host, failAt, expectToReach } = await running();
  await failAt('installNode a1', 'PUT', '', k3sDocument('s1 s2 s3 a1'));
  for (const name of ['s1', 's2', 's3']) fleet.stop(host(name), { planned: true });
  await expectToReach(k3sDocument('s1 s2 s3 a1'));
});

test('a restore of a snapshot that S3 does not have leaves the cluster serving', async () => {
  const { service, fleet } = await running('s1 s2 s3', S3);
  const { status } = await service.operate('POST', 'clusters/prod/restore?snapshot=misspelt&approve=all');
  expect([status, fleet.hasQuorum(fleet.plane)]).toEqual(['failed', true]);
});

test('a reset that fails leaves a cluster that an apply brings back', async () => {
  const { service, failAt, expectToReach } = await running('s1 s2 s3');
  const { name } = (await service.succeed('POST', 'clusters/prod/snapshots')).result as any;
  await failAt('resetFromSnapshot s1', 'POST', `/restore?snapshot=${name}&approve=all`);
  await expectToReach(k3sDocument('s1 s2 s3'));
});

test('an unfinished token rotation and a dead agent do not wait for each other', async () => {
  const { service, host, failAt, expectToReach } = await running('s1 a1');
  await failAt('rotateToken s1', 'POST', '/rotate?what=token');
  host('a1').up = false;
  await service.operate('POST', 'clusters/prod/rotate?what=token');
  await expectToReach(k3sDocument('s1'));
});

test('a node that moves back to the host that it left behind leaves nothing on the other', async () => {
  const { service, host, expectToReach } = await running('s1 a1');
  host('a1').up = false;
  await service.apply(k3sDocument('s1 a1', { nodes: { a1: { ip: addressOf('a2') } } }), APPROVED);
  host('a1').up = true;
  await expectToReach(k3sDocument('s1 a1'));
  expect(host('a2').k3s).toBeUndefined();
});

test('a running server that etcd does not count is no success', async () => {
  const { service, fleet } = await running('s1 s2 s3');
  fleet.plane.members.delete('s3');
  const { status } = await service.tryApply(k3sDocument('s1 s2 s3'), APPROVED);
  expect(status === 'succeeded').toBe(fleet.plane.members.has('s3'));
});

test('the kubeconfig names a server that stays, though the apply failed after the first one left', async () => {
  const { service, failAt } = await running('s1 s2 s3 a1');
  await failAt('uninstallNode a1', 'PUT', APPROVED, k3sDocument('s2 s3 s4'));
  expect((await service.get('clusters/prod')).outputs.api_endpoint).toBe('https://192.0.2.2:6443');
});

test('a roll that stops at the second server leaves none able to found a second cluster', async () => {
  const { host, failAt } = await running('s1 s2 s3');
  await failAt('changeNode s2', 'PUT', '', k3sDocument('s1 s2 s3', { global_flags: ['--debug'] }));
  expect(host('s1').k3s!.setup.config['cluster-init']).toBeUndefined();
});

test('agents restart for a setting that they learn from the servers as they start', async () => {
  const { host, expectToReach } = await running('s1 a1');
  await expectToReach(k3sDocument('s1 a1', { global_flags: ['--flannel-backend wireguard-native'] }));
  expect(host('a1').starts).toBe(2);
});

test('a restore takes a reinstalled sole server only when it is named, and shows its new key', async () => {
  const { service, fleet } = await running('s1', S3);
  const { key } = fleet.reinstall(addressOf('s1'));
  const path = 'clusters/prod/plan?action=restore&snapshot=nightly';

  expect((await service.operate('POST', path)).problem?.detail).toMatch(/--replace s1/);
  const { plan } = await service.succeed('POST', `${path}&replace=s1`);

  expect(plan!.changes.flatMap(({ fields }) => fields)).toContainEqual(expect.objectContaining({ to: key }));
});
