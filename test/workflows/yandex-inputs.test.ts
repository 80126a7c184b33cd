// Each input of the module, from a document to the wire.
import { autoscaled, cluster, KEY, useHarness, withGroup, zone } from './yandex-harness';
import { jsonSchemaOf } from '../../shared/document/json-schema';
import { GB } from '../simulators/yandex';

const h = useHarness();

const everything = {
  name: 'production',
  description: 'the "main" one: $HOME',
  labels: { team: 'core' },
  cluster_ipv4_range: '10.1.0.0/16',
  cluster_ipv6_range: 'fc00::/96',
  service_ipv4_range: '10.2.0.0/16',
  node_ipv4_cidr_mask_size: 26,
  node_service_account_name: 'nodes',
  release_channel: 'regular',
  network_policy_provider: 'CALICO',
  kms_provider_key_id: 'key-1',
  master_locations: [zone('d'), zone('a'), zone('b')],
  master_public_ip: false,
  master_version: '1.33',
  master_security_group_ids: ['sg-master'],
  master_auto_upgrade: false,
  master_maintenance_windows: [{ start_time: '7:30', duration: '1h30m' }],
  node_groups_default_locations: [zone('a'), zone('b')],
  node_groups_locations: { auto: [zone('d')] },
  node_groups_default_ssh_keys: { admin: [`${KEY}\n`] },
  node_groups: {
    auto: { ...autoscaled, metadata: { 'ssh-keys': `own:${KEY}` } },
    full: {
      description: 'all of it',
      labels: { 'cost/centre': 'a.b' },
      version: '1.32',
      node_labels: { 'example.com/pool': 'full' },
      node_taints: ['a=b:NoSchedule', 'c=:PreferNoSchedule', 'd:NoExecute'],
      allowed_unsafe_sysctls: ['net.core.somaxconn'],
      platform_id: 'gpu-standard-v3',
      nat: true,
      metadata: { 'serial-port-enable': 1 },
      cores: 8,
      core_fraction: 50,
      memory: '1.5',
      gpus: 1,
      boot_disk_type: 'network-ssd',
      boot_disk_size: 93,
      preemptible: true,
      placement_group_id: 'placement-1',
      fixed_scale: { size: 4 },
      auto_upgrade: false,
      auto_repair: false,
      maintenance_windows: [
        { day: 'Sunday', start_time: '23:00:15', duration: '24h' },
        { day: 'monday', start_time: '00:00', duration: '3h' },
      ],
      security_group_ids: ['sg-nodes'],
      network_acceleration_type: 'software_accelerated',
      container_runtime_type: 'docker',
      max_expansion: 0,
      max_unavailable: 2,
    },
  },
};

test('each reaches the wire, shows in the outputs, and is no difference afterwards', async () => {
  h.cloud.operationTicks = 3;
  await h.apply(cluster(everything));
  const [manager, nodes] = h.cloud.accounts;
  const mark = { 'garboard-cluster': expect.stringMatching(/^[0-9a-f]{24}$/) };
  expect(h.sent('cluster.create')).toMatchObject([
    {
      folderId: 'folder-a',
      networkId: 'network-1',
      name: 'production',
      description: 'the "main" one: $HOME',
      labels: { team: 'core', ...mark },
      ipAllocationPolicy: {
        clusterIpv4CidrBlock: '10.1.0.0/16',
        clusterIpv6CidrBlock: 'fc00::/96',
        serviceIpv4CidrBlock: '10.2.0.0/16',
        nodeIpv4CidrMaskSize: 26,
      },
      serviceAccountId: manager.id,
      nodeServiceAccountId: nodes.id,
      releaseChannel: 2,
      networkPolicy: { provider: 1 },
      kmsProvider: { keyId: 'key-1' },
      masterSpec: {
        locations: [...'abd'].map((letter) => ({ zoneId: `ru-central1-${letter}`, subnetId: `subnet-${letter}` })),
        etcdClusterSize: 3,
        version: '1.33',
        securityGroupIds: ['sg-master'],
        maintenancePolicy: {
          autoUpgrade: false,
          maintenanceWindow: {
            dailyMaintenanceWindow: { startTime: { hours: 7, minutes: 30 }, duration: { seconds: 5400 } },
          },
        },
      },
    },
  ]);
  expect(h.sent('cluster.create')[0].masterSpec).not.toHaveProperty('externalV4AddressSpec');

  const [auto, full] = ['auto', 'full'].map((name) => h.sent('group.create').find((group) => group.name === name));
  expect(full).toMatchObject({
    description: 'all of it',
    labels: { 'cost/centre': 'a.b', ...mark },
    version: '1.32',
    nodeLabels: { 'example.com/pool': 'full' },
    nodeTaints: [
      { key: 'a', value: 'b', effect: 1 },
      { key: 'c', value: '', effect: 2 },
      { key: 'd', value: '', effect: 3 },
    ],
    allowedUnsafeSysctls: ['net.core.somaxconn'],
    nodeTemplate: {
      platformId: 'gpu-standard-v3',
      metadata: { 'serial-port-enable': '1', 'ssh-keys': `admin:${KEY}` },
      resourcesSpec: { cores: 8, coreFraction: 50, memory: 1.5 * GB, gpus: 1 },
      bootDiskSpec: { diskTypeId: 'network-ssd', diskSize: 93 * GB },
      schedulingPolicy: { preemptible: true },
      placementPolicy: { placementGroupId: 'placement-1' },
      networkInterfaceSpecs: [
        {
          subnetIds: ['subnet-a', 'subnet-b'],
          securityGroupIds: ['sg-nodes'],
          primaryV4AddressSpec: { oneToOneNatSpec: { ipVersion: 1 } },
        },
      ],
      networkSettings: { type: 2 },
      containerRuntimeSettings: { type: 1 },
    },
    scalePolicy: { fixedScale: { size: 4 } },
    allocationPolicy: { locations: [{ zoneId: 'ru-central1-a' }, { zoneId: 'ru-central1-b' }] },
    deployPolicy: { maxExpansion: 0, maxUnavailable: 2 },
    maintenancePolicy: { autoUpgrade: false, autoRepair: false },
  });
  expect(full.maintenancePolicy.maintenanceWindow.weeklyMaintenanceWindow.daysOfWeek).toMatchObject([
    { days: [1], startTime: { hours: 0 }, duration: { seconds: 10_800 } },
    { days: [7], startTime: { hours: 23, seconds: 15 }, duration: { seconds: 86_400 } },
  ]);
  expect(auto).toMatchObject({
    version: '1.33',
    scalePolicy: { autoScale: { minSize: 1, maxSize: 3, initialSize: 2 } },
    allocationPolicy: { locations: [{ zoneId: 'ru-central1-d' }] },
    maintenancePolicy: { autoUpgrade: true, autoRepair: true },
    nodeTemplate: {
      metadata: { 'ssh-keys': `own:${KEY}` },
      resourcesSpec: { cores: 2, coreFraction: 100, memory: 2 * GB },
      bootDiskSpec: { diskTypeId: 'network-hdd', diskSize: 64 * GB },
    },
  });

  expect(h.rolesOf('nodes')).toEqual(['container-registry.images.puller on folder-a']);
  expect(h.rolesOf('manager')).toEqual([
    'k8s.clusters.agent on folder-a',
    'vpc.publicAdmin on folder-a',
    'load-balancer.admin on folder-a',
    'kms.keys.encrypterDecrypter on key-1',
  ]);
  expect(await h.service.get('clusters/prod/outputs')).toMatchObject({
    cluster_id: h.cloud.clusters[0].id,
    cluster_ca_certificate: h.cloud.api.ca,
    external_v4_endpoint: '',
    internal_v4_endpoint: h.cloud.api.server,
    service_account_id: manager.id,
    node_service_account_id: nodes.id,
    node_groups: { auto: { status: 'running', ...autoscaled }, full: { id: expect.stringMatching(/^cat/), cores: 8 } },
  });
  await h.expectSettled(cluster(everything));
});

test('each that can change in place does, the master first, and can be taken away again', async () => {
  const { description, labels, master_security_group_ids, master_maintenance_windows, node_groups } = everything;
  const { allowed_unsafe_sysctls, ...full } = node_groups.full;
  const changed = withGroup(full, {
    ...{ name: 'renamed', description, labels, master_security_group_ids, master_maintenance_windows },
    ...{ master_version: '1.32', master_auto_upgrade: false, master_locations: [zone('b')] },
    node_service_account_name: 'nodes',
  });
  await h.apply(cluster());
  expect(await h.apply(changed)).toEqual([
    'create account nodes',
    'grant roles folder-a',
    'update cluster prod',
    'update group main',
    'revoke roles folder-a',
  ]);
  await h.expectSettled(changed);

  await h.apply(cluster());
  expect(h.cloud.accounts).toMatchObject([{ name: 'manager' }]);
  expect(h.cloud.groups[0].nodeTaints).toEqual([]);
  await h.expectSettled(cluster());
});

test('accounts given by id are used as they are, with no right to read accounts or roles', async () => {
  const [master, nodes] = [h.addAccount('theirs'), h.addAccount('their-nodes', 'viewer')];
  await h.apply(
    cluster({ service_account_id: master, node_service_account_id: nodes, node_service_account_name: 'no' }),
  );
  expect(h.cloud.clusters).toMatchObject([{ serviceAccountId: master, nodeServiceAccountId: nodes }]);
  await h.service.destroy('prod');
  expect(h.yandex.calls.filter(({ method }) => /^(account|folder|key)\./.test(method))).toEqual([]);
});

test('the cases above leave out no input', () => {
  const { properties: inputs } = (jsonSchemaOf('yandex') as any).properties.spec;
  const tested = cluster(everything).spec;
  const untested = Object.keys(inputs).filter((input) => !(input in tested));
  expect(untested.sort()).toEqual(['master_region', 'node_service_account_id', 'service_account_id']);
  expect(Object.keys(inputs.node_groups.additionalProperties.properties).sort()).toEqual(
    Object.keys({ ...everything.node_groups.full, ...autoscaled }).sort(),
  );
});
