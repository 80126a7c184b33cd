import { parse } from 'yaml';
import { GROUP, REGISTRY } from '../simulators/azure';
import { azureError } from '../simulators/azure/server';
import { aksDocument, APPROVED, CLUSTER, useWorld } from './aks-harness';

const world = useWorld();
const SPOT = 'kubernetes.azure.com/scalesetpriority';
const monitored = { enable_log_analytics_workspace: true };
const attached = { enable_attach_acr: true, acr_id: REGISTRY };
const work = { name: 'work', node_count: 1 };

describe('a cluster', () => {
  test('is created with all that belongs to it, left alone by a second apply, and destroyed without what is foreign', async () => {
    const spec = { ...monitored, ...attached, node_pools: [work, { name: 'more' }] };
    world.arm.looks = 3;
    const foreign = [
      world.arm.set({
        id: `${REGISTRY}/providers/Microsoft.Authorization/roleAssignments/theirs`,
        properties: { principalId: 'other' },
      }),
      world.arm.set({ id: `${GROUP}/providers/Microsoft.OperationalInsights/workspaces/theirs`, properties: {} }),
    ];
    expect(await world.apply(spec)).toEqual([
      'PUT workspaces/demo-workspace*',
      'PUT dataCollectionRules/MSCI-demo*',
      'PUT managedClusters/demo',
      'PUT dataCollectionRuleAssociations/ContainerInsightsExtension',
      'PUT roleAssignments/*',
      'PUT agentPools/work',
      'PUT agentPools/more',
    ]);
    expect(world.arm.calls.filter(({ status }) => status === 409)).toEqual([]);
    await world.expectSettled(spec);

    const { plan } = await world.service.destroy('prod');
    expect(plan!.changes.map(({ resource }) => resource)).toEqual([
      'role assignment',
      'rule association',
      'cluster',
      'collection rule',
      'workspace',
    ]);
    expect(plan!.changes[2].effects!.join()).toMatch(/more, system, work.*MC_rg-demo_demo_northeurope/);
    const left = ['managedClusters', 'dataCollectionRules', 'roleAssignments', 'workspaces'].flatMap((type) =>
      world.arm.all(type),
    );
    expect(left).toEqual(foreign);
  });

  test("hands out the module's outputs, and a kubeconfig under its own name", async () => {
    await world.apply();
    const { clientId, objectId } = world.cluster.properties.identityProfile.kubeletidentity;
    const open = await world.service.get('clusters/prod');
    expect(open.status.version).toBe('1.35.6');
    expect(open.outputs).toMatchObject({
      id: world.cluster.id,
      name: 'demo',
      fqdn: world.cluster.properties.fqdn,
      private_fqdn: '',
      node_resource_group: 'MC_rg-demo_demo_northeurope',
      identity: [{ type: 'SystemAssigned', principal_id: world.cluster.identity.principalId }],
      kubelet_identity: [{ client_id: clientId, object_id: objectId }],
    });
    const { url, certificate } = world.azure.server;
    const block = {
      host: url,
      username: 'clusterUser_rg-demo_demo',
      password: 'clusterUser-password',
      client_key: btoa(certificate.key),
      client_certificate: btoa(certificate.cert),
      cluster_ca_certificate: btoa(certificate.cert),
    };
    expect(await world.service.get('clusters/prod/outputs')).toEqual({
      ...open.outputs,
      ...block,
      kube_config: [block],
      kube_config_raw: expect.stringContaining('current-context: demo'),
      kube_admin_config: [],
      kube_admin_config_raw: '',
    });
    const kubeconfig = parse(await world.service.get('clusters/prod/kubeconfig'));
    expect(kubeconfig).toMatchObject({
      'current-context': 'prod',
      users: [{ user: { 'client-key-data': block.client_key } }],
    });
    expect((await world.service.request('GET', 'clusters/prod/kubeconfig?ttl=1h')).status).toBe(422);
  });

  test('is updated in place, and keeps settings and tags that were made elsewhere', async () => {
    await world.apply({ tags: { team: 'a', old: 'x' }, api_server_authorized_ip_ranges: ['203.0.113.7'] });
    world.cluster.tags = { ...world.cluster.tags, policy: 'theirs' };
    world.cluster.properties.oidcIssuerProfile = { enabled: true };
    const spec = {
      tags: { Team: 'b' },
      sku_tier: 'Premium',
      enable_azure_policy: true,
      enable_azure_active_directory: true,
      network_policy: 'cilium',
    };
    expect((await world.service.plan(aksDocument(spec))).changes[0].effects).toContain(
      'the API opens to every address',
    );
    expect(await world.apply(spec)).toEqual(['PUT managedClusters/demo']);
    expect(world.cluster.tags).toEqual({ team: 'b', policy: 'theirs', 'garboard-cluster': expect.any(String) });
    expect(world.cluster.properties).toMatchObject({
      oidcIssuerProfile: { enabled: true },
      addonProfiles: { azurepolicy: { enabled: true } },
      apiServerAccessProfile: { authorizedIPRanges: [] },
    });
    await world.expectSettled(spec);
    await world.apply();
    expect(world.cluster.properties).toMatchObject({
      addonProfiles: { azurepolicy: { enabled: false } },
      aadProfile: { managed: true },
    });
    await world.expectSettled();
  });

  test.each([
    ['dns_prefix', 'other'],
    ['name', 'renamed'],
  ])('is replaced for a new %s only with approval, and keeps its workspace', async (input, value) => {
    await world.apply({ ...monitored, ...attached, node_pools: [work] });
    const spec = { ...monitored, ...attached, node_pools: [work], [input]: value };
    const { changes, digest } = await world.service.plan(aksDocument(spec));
    expect(changes[0]).toMatchObject({
      action: 'replace',
      resource: 'cluster',
      needsApproval: true,
      fields: [{ path: input, from: 'demo', to: value }],
    });
    expect(changes[0].effects!.join()).toContain('all its pools go (system, work)');
    expect(await world.refusal(spec)).toContain('needs approval');
    const writes = await world.apply(spec, `?approve=${digest}`);
    expect(writes.filter((line) => /managedClusters|workspaces/.test(line))).toEqual([
      'DELETE managedClusters/demo',
      `PUT managedClusters/${spec.name ?? 'demo'}`,
    ]);
    const [{ properties }] = world.arm.all('managedClusters');
    expect(world.arm.all('roleAssignments').map((it) => it.properties.principalId)).toEqual([
      properties.identityProfile.kubeletidentity.objectId,
    ]);
    expect(world.arm.all('dataCollectionRuleAssociations')).toHaveLength(1);
    await world.expectSettled(spec);
  });

  test('is not deleted for a successor whose version Azure no longer offers', async () => {
    await world.apply();
    for (const properties of [world.cluster.properties, world.pool('system')]) {
      const keys = Object.keys(properties).filter((key) => /(kubernetes|orchestrator)Version$/i.test(key));
      for (const key of keys) properties[key] = '1.35.1';
    }
    const pinned = { kubernetes_version: '1.35.1', node_pools: [{ ...work, orchestrator_version: '1.35.1' }] };
    expect(await world.apply(pinned)).toEqual(['PUT agentPools/work']);
    const replace = async () =>
      expect(await world.refusal({ ...pinned, dns_prefix: 'other' }, APPROVED)).toContain('does not offer 1.35.1');
    expect(await world.writesOf(replace)).toEqual([]);
  });

  test('that is to be replaced names the protections that its successor would lack', async () => {
    await world.apply({ private_cluster_enabled: true, enable_azure_active_directory: true, network_policy: 'calico' });
    const { changes } = await world.service.plan(aksDocument({ name: 'renamed', network_policy: 'calico' }));
    expect(changes[0].effects).toContainEqual(
      expect.stringMatching(/leaves out: private_cluster_enabled, enable_azure_active_directory$/),
    );
  });

  test('is made anew if it was deleted in Azure', async () => {
    await world.apply({ node_pools: [work] });
    world.arm.remove(CLUSTER);
    expect(await world.apply({ node_pools: [work] })).toEqual(['PUT managedClusters/demo', 'PUT agentPools/work']);
  });
});

describe('a pool', () => {
  test('is scaled, added and removed; losing nodes needs approval, and they are cordoned first', async () => {
    await world.apply({ node_count: 2 });
    expect(await world.apply({ node_count: 3, node_pools: [work] })).toEqual([
      'PUT agentPools/system',
      'PUT agentPools/work',
    ]);
    expect(world.pool('system').count).toBe(3);
    expect(await world.refusal({ node_count: 2, node_pools: [work] })).toContain('needs approval');
    expect(await world.refusal({ node_count: 3 })).toContain('needs approval to delete pool work');
    expect(await world.apply({ node_count: 3 }, APPROVED)).toEqual(['cordon aks-work-0', 'DELETE agentPools/work']);
  });

  test("keeps the autoscaler's count, and is handed to it within its bounds", async () => {
    await world.apply({ node_count: 1 });
    const spec = { enable_auto_scaling: true, min_count: 2, max_count: 9, node_count: 2 };
    await world.apply(spec);
    expect(world.pool('system').count).toBe(2);
    world.pool('system').count = 7;
    await world.expectSettled(spec);
    await world.apply({ ...spec, max_count: 10 });
    expect(world.pool('system')).toMatchObject({ count: 7, maxCount: 10 });
    await world.apply();
    expect(world.pool('system')).toMatchObject({ count: 7, enableAutoScaling: false });
  });

  test('of spot VMs keeps the label and the taint that Azure gave it', async () => {
    const spot = { name: 'spot', priority: 'Spot', node_count: 1, node_labels: { a: '1' } };
    await world.apply({ node_pools: [spot] });
    await world.expectSettled({ node_pools: [spot] });
    const changed = { node_pools: [{ ...spot, node_labels: { b: '' }, node_taints: ['x=y:NoExecute'] }] };
    expect(await world.apply(changed)).toEqual(['PUT agentPools/spot']);
    expect(world.pool('spot').nodeLabels).toEqual({ b: '', [SPOT]: 'spot' });
    expect(world.pool('spot').nodeTaints).toEqual(['x=y:NoExecute', `${SPOT}=spot:NoSchedule`]);
    await world.expectSettled(changed);
    const regular = { node_pools: [{ ...spot, priority: 'Regular' }] };
    await world.apply(regular, APPROVED);
    expect(world.pool('spot').nodeLabels).toEqual({ a: '1' });
    await world.expectSettled(regular);
  });

  test('is replaced through a substitute, and ends under its name with its size and its other settings', async () => {
    const scaling = { enable_auto_scaling: true, min_count: 1, max_count: 5 };
    await world.apply({ ...scaling, max_pods: 60 });
    Object.assign(world.pool('system'), { count: 2, osSKU: 'AzureLinux' });
    const spec = { ...scaling, vm_size: 'Standard_D4s_v5' };
    expect(await world.refusal(spec)).toContain('needs approval to replace pool system');
    expect((await world.apply(spec, APPROVED)).map((line) => line.replace(/systemt\w{4}/, 'substitute'))).toEqual([
      'PUT agentPools/substitute',
      'cordon aks-system-0',
      'cordon aks-system-1',
      'DELETE agentPools/system',
      'PUT agentPools/system',
      'cordon aks-substitute-0',
      'cordon aks-substitute-1',
      'DELETE agentPools/substitute',
    ]);
    expect(world.pool('system')).toMatchObject({
      vmSize: 'Standard_D4s_v5',
      count: 2,
      maxPods: 60,
      osSKU: 'AzureLinux',
    });
    await world.expectSettled(spec);
  });

  test.each([/PUT agentPools\/workt/, /DELETE agentPools\/work$/, /PUT agentPools\/work$/, /DELETE agentPools\/workt/])(
    'whose replacement stopped at %s is finished by the next apply',
    async (call) => {
      await world.apply({ node_pools: [work] });
      const spec = { node_pools: [{ ...work, vm_size: 'Standard_D4s_v5' }] };
      world.arm.intercept(call, azureError(403, 'AuthorizationFailed', 'Not now.'));
      expect(await world.refusal(spec, APPROVED)).toContain('Not now');
      await world.apply(spec, APPROVED);
      expect(world.poolNames).toEqual(['system', 'work']);
      expect(world.pool('work')).toMatchObject({ vmSize: 'Standard_D4s_v5', count: 1 });
    },
  );

  test('that failed to come back is made anew before the substitute, which has its pods, is drained', async () => {
    const sized = (vm_size: string) => ({ node_pools: [{ ...work, vm_size }] });
    await world.apply(sized('Standard_D2s_v5'));
    world.arm.intercept(/PUT agentPools\/work$/, (proceed) => (world.arm.failOperation(/work$/), proceed()));
    await world.refusal(sized('Standard_D4s_v5'), APPROVED);
    const writes = await world.apply(sized('Standard_D2s_v5'), APPROVED);
    expect(writes.map((line) => line.replace(/workt\w{4}/, 'substitute'))).toEqual([
      'DELETE agentPools/work',
      'PUT agentPools/work',
      'cordon aks-substitute-0',
      'DELETE agentPools/substitute',
    ]);
    await world.expectSettled(sized('Standard_D2s_v5'));
  });

  test('that was drained but not deleted takes pods again before its substitute goes', async () => {
    await world.apply({ node_pools: [work] });
    world.arm.intercept(/DELETE agentPools/, azureError(409, 'ScopeLocked', 'The scope is locked.'));
    await world.refusal({ node_pools: [{ ...work, max_pods: 50 }] }, APPROVED);
    const writes = await world.apply({ node_pools: [work] }, APPROVED);
    expect(writes.join()).toMatch(/^uncordon aks-work-0,cordon aks-(workt\w{4})-0,DELETE agentPools\/\1$/);
    await world.expectSettled({ node_pools: [work] });
  });

  test('that gains nodes while it is drained has those drained too, but not for ever', async () => {
    await world.apply({ node_pools: [{ ...work, enable_auto_scaling: true, min_count: 1, max_count: 9 }] });
    world.azure.nodes.onCordon = () => world.pool('work').count++;
    expect(await world.refusal({}, APPROVED)).toContain('work: it keeps gaining nodes');
    expect(world.arm.writes.filter(({ line }) => line.startsWith('uncordon'))).toHaveLength(5);

    world.pool('work').count = 1;
    world.azure.nodes.onCordon = () => (world.pool('work').count = 2);
    expect(await world.apply({}, APPROVED)).toEqual([
      'cordon aks-work-0',
      'cordon aks-work-1',
      'DELETE agentPools/work',
    ]);
  });

  test('that was the default gives way to one of another name', async () => {
    await world.apply();
    expect(await world.apply({ default_pool_name: 'core' }, APPROVED)).toEqual([
      'PUT agentPools/core',
      'cordon aks-system-0',
      'DELETE agentPools/system',
    ]);
  });

  test('that someone else added is left alone, and its name is refused', async () => {
    await world.apply();
    const properties = { mode: 'User', vmSize: 'Standard_D2s_v3' };
    world.azure.aks.pool({ method: 'PUT', id: `${CLUSTER}/agentPools/work`, body: { properties }, headers: {} });
    world.arm.finishOperations();
    await world.expectSettled();
    expect(await world.refusal({ node_pools: [work] }, APPROVED)).toContain(
      'a pool named work that Garboard did not make',
    );
  });
});

describe('an upgrade', () => {
  const pinned = (version: string) => ({
    kubernetes_version: version,
    node_pools: [{ ...work, orchestrator_version: version }],
  });

  test('takes the control plane first, then each pool, and scales apart from it', async () => {
    await world.apply(pinned('1.34'));
    const spec = { ...pinned('1.35'), node_count: 2 };
    expect(await world.apply(spec)).toEqual([
      'PUT managedClusters/demo',
      'PUT agentPools/system',
      'PUT agentPools/system',
      'PUT agentPools/work',
    ]);
    expect(['system', 'work'].map((name) => world.pool(name).currentOrchestratorVersion)).toEqual(['1.35.6', '1.35.6']);
    expect((await world.service.get('clusters/prod')).status.version).toBe('1.35.6');
    await world.expectSettled(spec);
  });

  test('that failed at a pool goes on with that pool', async () => {
    await world.apply({ kubernetes_version: '1.34' });
    world.arm.intercept(/PUT agentPools/, azureError(400, 'QuotaExceeded', 'No room to surge.'));
    await world.refusal({ kubernetes_version: '1.35' });
    expect(await world.apply({ kubernetes_version: '1.35' })).toEqual(['PUT agentPools/system']);
  });

  test('that Azure made by itself is no drift, and is never undone', async () => {
    const spec = { ...pinned('1.34.1'), automatic_channel_upgrade: 'stable' };
    await world.apply(spec);
    Object.assign(world.cluster.properties, { kubernetesVersion: '1.35.2', currentKubernetesVersion: '1.35.2' });
    for (const name of world.poolNames)
      Object.assign(world.pool(name), { orchestratorVersion: '1.35.2', currentOrchestratorVersion: '1.35.2' });
    await world.expectSettled(spec);
    await world.apply({ ...spec, sku_tier: 'Standard' });
    expect(world.arm.writes.at(-1)!.body.properties.kubernetesVersion).toBe('1.35.2');
  });

  test('that Azure would refuse is refused before any write', async () => {
    await world.apply({ kubernetes_version: '1.34' });
    const writes = await world.writesOf(async () => {
      expect(await world.refusal({ kubernetes_version: '1.36' })).toContain('Apply 1.35 first');
      expect(await world.refusal({ kubernetes_version: '1.33' })).toContain('cannot go back to 1.33');
      expect(await world.refusal({ orchestrator_version: '1.35' })).toContain("newer than the control plane's 1.34.3");
      expect(await world.refusal({ kubernetes_version: '1.18.14', dns_prefix: 'new' }, APPROVED)).toContain(
        'does not offer 1.18.14 in northeurope',
      );
    });
    expect(writes).toEqual([]);
  });
});

describe('logs and images', () => {
  test('logs flow through a rule to the workspace, and all three go when monitoring is turned off', async () => {
    await world.apply();
    await world.apply({ ...monitored, log_retention_in_days: 90 });
    const [[workspace], [rule], [association]] = [
      'workspaces',
      'dataCollectionRules',
      'dataCollectionRuleAssociations',
    ].map((type) => world.arm.all(type));
    expect(world.cluster.properties.addonProfiles.omsagent.config).toEqual({
      logAnalyticsWorkspaceResourceID: workspace.id,
      useAADAuth: 'true',
    });
    expect(rule.properties.destinations.logAnalytics[0].workspaceResourceId).toBe(workspace.id);
    expect(association.properties.dataCollectionRuleId).toBe(rule.id);
    expect(await world.refusal(monitored)).toContain('needs approval to update workspace');
    expect(await world.apply({}, APPROVED)).toEqual([
      'PUT managedClusters/demo',
      'DELETE dataCollectionRuleAssociations/ContainerInsightsExtension',
      'DELETE dataCollectionRules/MSCI-demo*',
      'DELETE workspaces/demo-workspace*',
    ]);
  });

  test.each([
    ['LegacyRegistryPermissions', '7f951dda-4ed3-4680-a7ca-43fe172d538d'],
    ['AbacRepositoryPermissions', 'b93aa761-3e63-49ed-ac28-beffa264f7ac'],
  ])("a registry with %s is granted to the kubelet's object id, once Azure knows of it", async (mode, role) => {
    world.arm.get(REGISTRY).properties.roleAssignmentMode = mode;
    world.arm.intercept(
      /PUT roleAssignments/,
      azureError(400, 'PrincipalNotFound', 'The principal does not exist.'),
      3,
    );
    await world.apply(attached);
    const { objectId: principalId } = world.cluster.properties.identityProfile.kubeletidentity;
    expect(world.arm.all('roleAssignments')).toMatchObject([
      { properties: { principalId, scope: REGISTRY, roleDefinitionId: expect.stringContaining(role) } },
    ]);
  });

  test('a grant that someone else made counts, and survives', async () => {
    await world.apply(attached);
    const [ours] = world.arm.all('roleAssignments');
    world.arm.remove(ours.id);
    const theirs = world.arm.set({ ...ours, id: ours.id.replace(/[^/]+$/, 'theirs') });
    await world.expectSettled(attached);
    await world.service.destroy('prod');
    expect(world.arm.all('roleAssignments')).toEqual([theirs]);
  });
});

describe("the cluster's API", () => {
  const entra = { enable_azure_active_directory: true };

  test.each([
    [false, 'certificate'],
    [true, 'token'],
  ])('with Entra ID, and local accounts disabled: %s, is reached with a %s', async (disableLocalAccounts, login) => {
    await world.apply({ ...entra, node_pools: [work] });
    Object.assign(world.cluster.properties, { disableLocalAccounts });
    expect(await world.apply(entra, APPROVED)).toContain('cordon aks-work-0');
    expect(new Set(world.azure.nodes.logins)).toEqual(new Set([login]));
    expect(parse(await world.service.get('clusters/prod/kubeconfig')).users[0].user.exec.command).toBe('kubelogin');
    expect((await world.service.get('clusters/prod/outputs')).kube_admin_config).toHaveLength(
      disableLocalAccounts ? 0 : 1,
    );
  });

  test('of a private cluster is reported as out of reach, and only while it is', async () => {
    const spec = { private_cluster_enabled: true };
    const notes = async () => (await world.service.plan(aksDocument(spec))).notes.join();
    expect(await notes()).toContain('out of reach from outside its virtual network');
    await world.apply({ ...spec, node_pools: [work] });
    expect(await notes()).not.toContain('out of reach');
    world.azure.nodes.reachable = false;
    expect(await notes()).toContain("the private cluster's API is out of reach");
    expect(await world.apply(spec, APPROVED)).toEqual(['DELETE agentPools/work']);
  });

  test('of a public cluster must answer before a pool is deleted', async () => {
    await world.apply({ node_pools: [work] });
    world.azure.nodes.reachable = false;
    expect(await world.refusal({}, APPROVED)).toContain('Kubernetes API');
    expect(world.poolNames).toContain('work');
  });
});
