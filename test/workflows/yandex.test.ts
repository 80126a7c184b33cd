// Changes to a cluster that exists, and to its node groups.
import { autoscaled, cluster, linesOf, useHarness, withGroup, zone } from './yandex-harness';
import { status } from '@grpc/grpc-js';
import { Refusal, State } from '../simulators/yandex';

const h = useHarness();

const masksOf = (method: string) => h.sent(method).map(({ updateMask }) => updateMask.paths);

async function failAtDeletion(document: { name: string }) {
  h.yandex.before = ({ method }) => {
    if (method === 'group.delete') throw new Refusal(status.PERMISSION_DENIED, 'Permission denied');
  };
  await h.failure(document);
  h.yandex.before = undefined;
}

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
  for (const upgraded of [h.cloud.clusters[0].master, h.cloud.groups[0]]) upgraded.versionInfo.currentVersion = '1.32';
  const empty = { labels: {}, node_taints: [], metadata: {}, gpus: 0, placement_group_id: '', maintenance_windows: [] };
  const spec = { master_version: '1.31', node_ipv4_cidr_mask_size: 0, description: '', master_security_group_ids: [] };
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
  expect([...h.cordoned]).toEqual([`yandex.cloud/node-group-id=${id}`]);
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
  await failAtDeletion(withGroup(autoscaled));
  expect((await h.apply(cluster())).join()).toMatch(/^update group main,delete group main-\w{8}$/);
  expect(h.cloud.groups).toMatchObject([{ name: 'main', scalePolicy: { fixedScale: { size: 2 } } }]);
});

test('a group that was emptied is made anew before the substitute, which has its pods, is drained', async () => {
  await h.apply(cluster());
  await failAtDeletion(withGroup({ allowed_unsafe_sysctls: ['kernel.msg*'] }));
  const next = withGroup({ allowed_unsafe_sysctls: ['kernel.shm*'] });
  expect((await h.apply(next)).join()).toMatch(
    /^delete group main,create group main,update group (main-\w{8}),delete group \1$/,
  );
  await h.expectSettled(next);
});

test('an autoscaled group that was drained but not deleted takes pods again, if it is kept', async () => {
  await h.apply(withGroup(autoscaled));
  await failAtDeletion(cluster({ node_groups: {} }));
  expect(h.cordoned.size).toBe(1);
  expect(linesOf((await h.service.apply(withGroup(autoscaled))).plan!)).toEqual(['update node group main']);
  expect(h.cordoned.size).toBe(0);
  await h.expectSettled(withGroup(autoscaled));

  await failAtDeletion(cluster({ node_groups: {} }));
  h.obstacle = 'no route';
  const { id } = await h.service.apply(withGroup(autoscaled));
  expect(await h.service.follow(id)).toContainEqual(
    expect.objectContaining({ state: 'warning', message: expect.stringContaining('kubectl uncordon -l yandex.cloud') }),
  );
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
