import { cluster, linesOf, useHarness, withGroup, zone } from './yandex-harness';
import { status } from '@grpc/grpc-js';
import { parse } from 'yaml';
import { authorizedKey, GB, Refusal, State } from '../simulators/yandex';
import { aroundActivities, deliverTwice, record, skipTime } from '../support/host-controls';

const h = useHarness();

const KEY = 'ssh-ed25519 AAAAC3Nza admin@example';
const autoscaled = { auto_scale: { min: 1, max: 3, initial: 2 } };
const masksOf = (method: string) => h.sent(method).map(({ updateMask }) => updateMask.paths);

describe('inputs', () => {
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
      node_groups: {
        auto: { status: 'running', ...autoscaled },
        full: { id: expect.stringMatching(/^cat/), cores: 8 },
      },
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
});

describe('changes', () => {
  test('scaling updates one path and keeps the group', async () => {
    await h.apply(cluster({ node_groups: { main: { fixed_scale: { size: 2 } }, auto: autoscaled } }));
    const scaled = cluster({
      node_groups: { main: { fixed_scale: { size: 3 } }, auto: { auto_scale: { min: 1, max: 9, initial: 2 } } },
    });
    expect(linesOf(await h.service.plan(scaled))).toEqual(['update node group main', 'update node group auto']);
    expect(await h.apply(scaled)).toEqual(['update group main', 'update group auto']);
    expect(masksOf('group.update')).toEqual([['scale_policy.fixed_scale.size'], ['scale_policy.auto_scale.max_size']]);
    const shrunk = cluster({ node_groups: { main: { fixed_scale: { size: 1 } }, auto: autoscaled } });
    expect(linesOf(await h.service.plan(shrunk))).toEqual(['update node group main!', 'update node group auto']);
  });

  test('empty, zero and absent are no difference, nor is an automatic upgrade', async () => {
    await h.apply(withGroup({}, { master_version: '1.31' }));
    for (const upgraded of [h.cloud.clusters[0].master, h.cloud.groups[0]])
      upgraded.versionInfo.currentVersion = '1.32';
    const empty = {
      labels: {},
      node_taints: [],
      metadata: {},
      gpus: 0,
      placement_group_id: '',
      maintenance_windows: [],
    };
    const spec = {
      master_version: '1.31',
      node_ipv4_cidr_mask_size: 0,
      description: '',
      master_security_group_ids: [],
    };
    await h.expectSettled(withGroup(empty, spec));

    await h.apply(cluster({ ...spec, description: 'new', node_groups: { main: { cores: 4 }, added: {} } }));
    expect([...masksOf('cluster.update'), ...masksOf('group.update')]).toEqual([
      ['description'],
      ['node_template.resources_spec.cores'],
    ]);
    expect(h.sent('group.create')).toMatchObject([{ version: '1.32' }]);
  });

  test('a write keeps what others put on a network interface', async () => {
    await h.apply(cluster());
    const nic = () => h.cloud.groups[0].nodeTemplate.networkInterfaceSpecs[0];
    nic().primaryV4AddressSpec.dnsRecordSpecs = [{ fqdn: 'node.example.' }];
    await h.apply(withGroup({ nat: true }));
    expect(nic().primaryV4AddressSpec).toMatchObject({
      oneToOneNatSpec: {},
      dnsRecordSpecs: [{ fqdn: 'node.example.' }],
    });
  });

  test('versions that Yandex would refuse are refused before any write', async () => {
    const manual = { master_auto_upgrade: false };
    expect(await h.refusal(cluster({ master_version: '1.20' }))).toMatch(
      /STABLE channel does not offer 1.20.*1.31, 1.32/,
    );
    await h.apply(cluster({ ...manual, master_version: '1.32' }));
    expect(await h.refusal(cluster({ ...manual, master_version: '1.34' }))).toContain('Apply "1.33" first');
    expect(await h.refusal(cluster({ ...manual, master_version: '1.31' }))).toContain('never lowered');
    expect(await h.refusal(withGroup({ version: '1.33' }))).toContain("newer than the master's, 1.32");
  });

  test('a single node cannot be replaced', async () => {
    expect(await h.refusal(cluster(), '?replace=one')).toMatch(/cannot replace a single node.*another name/);
  });

  test('a group is removed only with approval, after the new one is there, and drained first', async () => {
    await h.apply(cluster());
    const next = cluster({ node_groups: { next: {} } });
    expect(await h.refusal(next, '')).toContain('needs approval to delete node group main');
    expect(await h.apply(next)).toEqual(['create group next', 'update group main', 'delete group main']);
    expect(h.cloud.undrained).toEqual([]);
  });

  test('a drain that an earlier apply began is let finish before the group is deleted', async () => {
    await h.apply(cluster());
    const [group] = h.cloud.groups;
    h.cloud.operationTicks = 12;
    const scalePolicy = { fixedScale: { size: 0 } };
    h.yandex.act('group.update', {
      nodeGroupId: group.id,
      updateMask: { paths: ['scale_policy.fixed_scale.size'] },
      scalePolicy,
    });
    Object.assign(group, { scalePolicy });
    h.cloud.operationTicks = 1;
    await h.apply(cluster({ node_groups: {} }));
    expect(h.yandex.writes.map(({ method }) => method)).toEqual(['group.delete']);
  });

  test('a replaced group has a substitute before it goes, and ends under its name', async () => {
    await h.apply(cluster());
    const plan = await h.service.plan(withGroup(autoscaled));
    expect(linesOf(plan)).toEqual(['replace node group main!']);
    expect(plan.changes[0].fields).toContainEqual({ path: 'scale', from: 'fixed_scale', to: 'auto_scale' });
    expect((await h.apply(withGroup(autoscaled))).join()).toMatch(
      /^create group (main-\w{8}),update group main,delete group main,update group \1$/,
    );
    expect(h.cloud.undrained).toEqual([]);
    await h.expectSettled(withGroup(autoscaled));

    const [{ id }] = h.cloud.groups;
    const sysctls = withGroup({ ...autoscaled, allowed_unsafe_sysctls: ['kernel.msg*'] });
    h.obstacle = 'no route';
    expect(await h.refusal(sysctls)).toMatch(/node group main: .*out of reach \(no route\)/);
    h.obstacle = undefined;
    await h.apply(sysctls);
    expect(h.drained).toEqual([`yandex.cloud/node-group-id=${id}`]);
    expect(h.cloud.groups).toMatchObject([{ name: 'main', allowedUnsafeSysctls: ['kernel.msg*'] }]);
  });

  test('a substitute that fails leaves the old group as it was', async () => {
    await h.apply(cluster());
    h.cloud.nextFailure = { code: status.RESOURCE_EXHAUSTED, message: 'Not enough resources in zone' };
    expect(await h.failure(withGroup(autoscaled))).toMatch(
      /node group main-\w+: Yandex Cloud: Not enough resources in zone/,
    );
    await h.expectSettled(cluster());
  });

  test('a replacement that is called off half way restores the group and drops the substitute', async () => {
    await h.apply(cluster());
    h.yandex.before = ({ method }) => {
      if (method === 'group.delete') throw new Refusal(status.PERMISSION_DENIED, 'Permission denied');
    };
    await h.failure(withGroup(autoscaled));
    h.yandex.before = undefined;
    expect((await h.apply(cluster())).join()).toMatch(/^update group main,delete group main-\w{8}$/);
    expect(h.cloud.groups).toMatchObject([{ name: 'main', scalePolicy: { fixedScale: { size: 2 } } }]);
  });

  test('a change that needs a new cluster is named with its field, and needs approval', async () => {
    const encrypted = { kms_provider_key_id: 'key-1', master_public_ip: false };
    await h.apply(cluster(encrypted));
    await h.expectSettled(cluster());
    const changes = {
      folder_id: 'folder-b',
      network_id: 'network-2',
      cluster_ipv4_range: '10.5.0.0/16',
      cluster_ipv6_range: 'fc00::/96',
      service_ipv4_range: '10.6.0.0/16',
      node_ipv4_cidr_mask_size: 25,
      release_channel: 'RAPID',
      network_policy_provider: 'CALICO',
      kms_provider_key_id: 'key-2',
      master_locations: [...'abd'].map(zone),
      master_public_ip: true,
    };
    const replacement = (await h.service.plan(cluster(changes))).changes.find(({ action }) => action === 'replace')!;
    for (const input of Object.keys(changes)) expect(replacement.effects![0]).toContain(input);
    expect(await h.refusal(cluster(changes), '')).toContain('needs approval to replace cluster prod');

    await h.apply(cluster(changes));
    expect(h.cloud.clusters).toMatchObject([{ folderId: 'folder-b' }]);
    expect(h.cloud.groups).toMatchObject([{ name: 'main', clusterId: h.cloud.clusters[0].id }]);
    expect(h.rolesOf('manager').filter((role) => /folder-a|key-1/.test(role))).toEqual([]);
    await h.expectSettled(cluster(changes));
    await h.service.destroy('prod');
    expect(h.cloud).toMatchObject({ clusters: [], accounts: [], bindings: [] });
  });

  test('a cluster is not deleted for a successor that Yandex is known to refuse', async () => {
    await h.apply(cluster({ name: 'taken', folder_id: 'folder-b', service_account_name: 'other' }, { name: 'other' }));
    await h.apply(cluster());
    expect(await h.refusal(cluster({ name: 'taken', folder_id: 'folder-b' }))).toContain(
      'folder folder-b has another cluster of that name',
    );

    const pinned = (spec = {}) => withGroup({ version: '1.31' }, spec);
    await h.apply(pinned());
    h.cloud.versions.shift();
    await h.expectSettled(pinned());
    expect(await h.refusal(pinned({ network_id: 'network-2' }))).toContain(
      'node group main: the STABLE channel does not offer 1.31',
    );
  });

  test('a stopped cluster can be destroyed', async () => {
    await h.apply(cluster());
    for (const part of [...h.cloud.clusters, ...h.cloud.groups]) part.status = State.STOPPED;
    await h.service.destroy('prod');
    expect(h.cloud).toMatchObject({ clusters: [], groups: [], accounts: [], bindings: [] });
  });

  test("the plan says when a private cluster's API is out of reach of its apps", async () => {
    const spec = { master_public_ip: false, node_groups: {} };
    const withApp = cluster(spec, { apps: [{ name: 'web', namespace: 'default', image: 'nginx:1.29' }] });
    expect((await h.service.plan(withApp)).notes).toEqual([expect.stringContaining('out of reach from outside')]);
    await h.apply(cluster(spec));
    expect((await h.service.plan(withApp)).notes).toEqual([expect.stringMatching(/out of reach.*connection refused/)]);
  });

  test('a stopped cluster is not changed, and one whose labels were wiped is marked again', async () => {
    await h.apply(cluster());
    Object.assign(h.cloud.clusters[0], { labels: {}, status: State.STOPPED });
    expect(await h.refusal(cluster())).toContain('it is stopped');
    h.cloud.clusters[0].status = State.RUNNING;
    expect(linesOf((await h.service.apply(cluster())).plan!)).toEqual(['update cluster prod']);
  });
});

describe("what is not Garboard's", () => {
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
});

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
