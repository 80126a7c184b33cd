// What Garboard did not make: adopting it, and leaving it alone.
import { cluster, KEY, linesOf, useHarness } from './yandex-harness';
import { GB } from '../simulators/yandex';

const h = useHarness();

/** What the Terraform module sends for its example, with its accounts in another folder. */
function runModule(name = 'prod', group = 'main') {
  const serviceAccountId = h.addAccount(`${name}-module`, 'editor', 'folder-b');
  const location = { zoneId: 'ru-central1-a', subnetId: 'subnet-a' };
  const masterSpec = {
    locations: [location],
    etcdClusterSize: 1,
    externalV4AddressSpec: {},
    maintenancePolicy: { autoUpgrade: true },
  };
  const common = { folderId: 'folder-a', networkId: 'network-1', releaseChannel: 3, masterSpec };
  const clusterId = h.yandex.act('cluster.create', {
    ...common,
    name,
    serviceAccountId,
    nodeServiceAccountId: serviceAccountId,
  }).resource;
  h.cloud.finishAll();
  addGroup(clusterId, group);
}

function addGroup(clusterId: string, name: string) {
  h.yandex.act('group.create', {
    clusterId,
    name,
    nodeTemplate: {
      resourcesSpec: { cores: 2, coreFraction: 100, memory: 2 * GB },
      bootDiskSpec: { diskTypeId: 'network-hdd', diskSize: 64 * GB },
      metadata: { 'ssh-keys': `admin:${KEY}\n\nuser:${KEY}\n` },
      networkInterfaceSpecs: [{ subnetIds: ['subnet-a'] }],
    },
    scalePolicy: { fixedScale: { size: 2 } },
    allocationPolicy: { locations: [{ zoneId: 'ru-central1-a' }] },
    maintenancePolicy: { autoUpgrade: true, autoRepair: true },
  });
  h.cloud.finishAll();
}

const moduleInputs = {
  service_account_name: 'prod-module',
  node_groups_default_ssh_keys: { user: [`${KEY}\n`], admin: [`${KEY}\n`] },
};

test("the module's cluster is adopted with no change but the mark, and keeps its account and grant", async () => {
  runModule();
  const document = cluster(moduleInputs, { adopt: true });
  expect(await h.refusal(cluster(moduleInputs))).toMatch(/Garboard did not make it.*adopt: true/);
  expect(await h.refusal(document, '')).toContain('needs approval');
  expect(await h.refusal(cluster({ ...moduleInputs, network_id: 'other' }, { adopt: true }))).toContain(
    'its network_id is "network-1", not "other"',
  );
  const plan = await h.service.plan(document);
  expect(linesOf(plan)).toEqual(['adopt cluster prod!', 'adopt node group main!']);
  expect(plan.changes.flatMap(({ fields }) => fields!.map(({ path }) => path))).toEqual(
    Array(2).fill('labels.garboard-cluster'),
  );

  await h.service.apply(document, `?approve=${plan.digest}`);
  expect(h.yandex.writes.map(({ request }) => request.updateMask.paths)).toEqual([['labels'], ['labels']]);
  await h.expectSettled(cluster(moduleInputs));
  await h.service.destroy('prod');
  expect(h.cloud.clusters).toEqual([]);
  expect(h.rolesOf('prod-module')).toEqual(['editor on folder-a']);
});

test('other clusters, groups, accounts and bindings survive, over several pages', async () => {
  for (const name of ['one', 'two', 'three']) runModule(name, `${name}-nodes`);
  h.addAccount('colleague', 'k8s.clusters.agent');
  const snapshot = () => JSON.stringify([h.cloud.clusters, h.cloud.groups, h.cloud.accounts, h.cloud.bindings]);
  const before = snapshot();
  expect(await h.refusal(cluster({ service_account_name: 'colleague' }))).toContain('Garboard did not make it');
  expect(await h.failure(cluster({ service_account_name: 'one-module' }))).toMatch(
    /already exists.*unique in the cloud/,
  );

  await h.apply(cluster());
  addGroup(h.cloud.clusters[3].id, 'by-hand');
  await h.expectSettled(cluster());
  expect(await h.refusal(cluster({ node_groups: { 'by-hand': {} } }))).toContain('adopt: true');

  const { plan } = await h.service.destroy('prod');
  expect(linesOf(plan!).filter((line) => !line.includes('role'))).toEqual([
    'delete node group main!',
    'delete node group by-hand!',
    'delete cluster prod!',
    'delete service account manager!',
  ]);
  expect(snapshot()).toEqual(before);
});

test('an account that another cluster has come to use outlives its own', async () => {
  await h.apply(cluster());
  await h.apply(cluster({ service_account_id: h.cloud.accounts[0].id, node_groups: {} }, { name: 'second' }));
  expect((await h.service.destroy('prod')).plan!.notes).toEqual([expect.stringContaining('cluster second uses it')]);
  expect(h.rolesOf('manager')).toHaveLength(4);
});

test('adoption moves the claim, so only the new record destroys', async () => {
  await h.apply(cluster());
  await h.apply(cluster({ name: 'prod' }, { name: 'heir', adopt: true }));
  expect(await h.refusal(cluster())).toContain('another Garboard record has claimed it');
  await h.service.destroy('prod');
  expect(h.yandex.writes).toEqual([]);
  await h.service.destroy('heir');
  expect(h.cloud).toMatchObject({ clusters: [], accounts: [], bindings: [] });
});
