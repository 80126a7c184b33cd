// Each input of the module, from a document to the wire.
import { jsonSchemaOf } from '../../shared/document/json-schema';
import { parseDocument } from '../../shared/document/parse';
import { GROUP, REGISTRY } from '../simulators/azure';
import { vendorSpecs } from '../simulators/azure/schemas';
import { aksDocument, CLUSTER, useWorld } from './aks-harness';

const world = useWorld();
const idOf = (tail: string) => `${GROUP}/providers/Microsoft.${tail}`;
const [IDENTITY, SUBNET, ZONE, DISKS] = [
  'ManagedIdentity/userAssignedIdentities/aks',
  'Network/virtualNetworks/net/subnets/nodes',
  'Network/privateDnsZones/privatelink.northeurope.azmk8s.io',
  'Compute/diskEncryptionSets/disks',
].map(idOf);
const ADMINS = '00000000-0000-0000-0000-000000000001';
const KEY = 'ssh-rsa AAAAB3NzaC1yc2E= me@example.com';

/** An input, its value, and where on the wire it shows as what. By default it shows as it was given. */
type Row = [input: string, value: unknown, path: string, shown?: unknown];

const poolRows: Row[] = [
  ['vm_size', 'Standard_E4ds_v5', 'vmSize'],
  ['availability_zones', [1, '2'], 'availabilityZones', ['1', '2']],
  ['enable_auto_scaling', 'true', 'enableAutoScaling', true],
  ['node_count', '3', 'count', 3],
  ['min_count', 2, 'minCount'],
  ['max_count', 4, 'maxCount'],
  ['enable_host_encryption', true, 'enableEncryptionAtHost'],
  ['enable_node_public_ip', true, 'enableNodePublicIP'],
  ['max_pods', 100, 'maxPods'],
  ['max_surge', 2, 'upgradeSettings.maxSurge', '2'],
  ['node_labels', { 'example.com/tier': 1 }, 'nodeLabels', { 'example.com/tier': '1' }],
  ['orchestrator_version', '1.35.2', 'orchestratorVersion'],
  ['os_disk_size_gb', 64, 'osDiskSizeGB'],
  ['os_disk_type', 'Ephemeral', 'osDiskType'],
];
const extraPoolRows: Row[] = [
  ...poolRows,
  ['mode', 'System', 'mode'],
  ['node_taints', ['a=b:NoSchedule'], 'nodeTaints'],
  ['os_type', 'Linux', 'osType'],
  ['tags', { 'cost.centre': 'a b' }, 'tags'],
];
const spotRows: Row[] = [
  ['priority', 'Spot', 'scaleSetPriority'],
  ['eviction_policy', 'Deallocate', 'scaleSetEvictionPolicy'],
  ['spot_max_price', 0.5, 'spotMaxPrice'],
  ['spto_max_price', '0.5', 'spotMaxPrice', 0.5],
];
const defaultPoolRows: Row[] = [
  ...poolRows,
  ['default_pool_name', 'first', 'name'],
  ['agent_type', 'VirtualMachineScaleSets', 'type'],
  ['agent_tags', { pool: 'first' }, 'tags'],
  ['only_critical_addons_enabled', true, 'nodeTaints', ['CriticalAddonsOnly=true:NoSchedule']],
  ['vnet_subnet_id', SUBNET, 'vnetSubnetID'],
];
const privateRows: Row[] = [
  ['dns_prefix', 'prefix', 'properties.dnsPrefix'],
  ['tags', { team: 'a' }, 'tags.team', 'a'],
  ['sku_tier', 'Paid', 'sku', { name: 'Base', tier: 'Standard' }],
  ['kubernetes_version', '1.35', 'properties.kubernetesVersion', '1.35.2'],
  ['automatic_channel_upgrade', 'patch', 'properties.autoUpgradeProfile.upgradeChannel'],
  ['node_resource_group', 'nodes', 'properties.nodeResourceGroup'],
  ['disk_encryption_set_id', DISKS, 'properties.diskEncryptionSetID'],
  [
    'user_assigned_identity_id',
    IDENTITY,
    'identity',
    { type: 'UserAssigned', userAssignedIdentities: { [IDENTITY]: {} } },
  ],
  ['admin_username', 'ops', 'properties.linuxProfile.adminUsername'],
  ['public_ssh_key', `${KEY}\r\n`, 'properties.linuxProfile.ssh.publicKeys', [{ keyData: KEY }]],
  ['enable_azure_active_directory', true, 'properties.aadProfile.managed'],
  ['rbac_aad_managed', false, 'properties.aadProfile.managed', true],
  ['rbac_aad_admin_group_object_ids', [ADMINS], 'properties.aadProfile.adminGroupObjectIDs'],
  ['private_cluster_enabled', true, 'properties.apiServerAccessProfile.enablePrivateCluster'],
  ['private_dns_zone_id', ZONE, 'properties.apiServerAccessProfile.privateDNSZone'],
  ['network_plugin', 'azure', 'properties.networkProfile.networkPlugin'],
  ['network_policy', 'calico', 'properties.networkProfile.networkPolicy'],
  ['service_cidr', '10.9.0.0/16', 'properties.networkProfile.serviceCidr'],
  ['dns_service_ip', '10.9.0.10', 'properties.networkProfile.dnsServiceIP'],
  ['outbound_type', 'userDefinedRouting', 'properties.networkProfile.outboundType'],
  ['load_balancer_sku', 'Standard', 'properties.networkProfile.loadBalancerSku', 'standard'],
  ['enable_aci_connector_linux', true, 'properties.addonProfiles.aciConnectorLinux.enabled'],
  ['aci_connector_linux_subnet_name', 'virtual', 'properties.addonProfiles.aciConnectorLinux.config.SubnetName'],
  ['enable_azure_policy', true, 'properties.addonProfiles.azurepolicy.enabled'],
  ['enable_log_analytics_workspace', true, 'properties.addonProfiles.omsagent.enabled'],
];
const workspaceRows: Row[] = [
  ['log_analytics_workspace_sku', 'PerNode', 'properties.sku.name'],
  ['log_retention_in_days', 90, 'properties.retentionInDays'],
];
const grantRows: Row[] = [['enable_attach_acr', true, 'properties.principalType', 'ServicePrincipal']];
const publicRows: Row[] = [
  ['api_server_authorized_ip_ranges', ['203.0.113.0/24'], 'properties.apiServerAccessProfile.authorizedIPRanges'],
  ['enable_role_based_access_control', false, 'properties.enableRBAC'],
  ['pod_cidr', '10.8.0.0/16', 'properties.networkProfile.podCidr'],
];
const retired = {
  enable_http_application_routing: true,
  enabled_kube_dashboard: true,
  rbac_aad_client_app_id: ADMINS,
  rbac_aad_server_app_id: ADMINS,
  rbac_aad_server_app_secret: 'hunter2-hunter2',
};

const inputsOf = (...rows: Row[][]) => Object.fromEntries(rows.flat().map(([input, value]) => [input, value]));
const sentTo = (id: string) => world.arm.writes.find((write) => write.id.startsWith(id))!.body;

function expectOnWire(body: object, rows: Row[]): void {
  const at = (path: string) => path.split('.').reduce((node: any, key) => node?.[key], body);
  expect(rows.map(([input, , path]) => [input, at(path)])).toEqual(
    rows.map(([input, value, , shown = value]) => [input, shown]),
  );
}

test('a private cluster with every option sends each one, and is then settled', async () => {
  const pools = [
    { name: 'extra', ...inputsOf(extraPoolRows) },
    { name: 'spot', ...inputsOf(spotRows) },
  ];
  const spec = {
    ...inputsOf(privateRows, defaultPoolRows, workspaceRows, grantRows),
    acr_id: REGISTRY,
    node_pools: pools,
  };
  await world.apply(spec);
  expectOnWire(sentTo(CLUSTER), privateRows);
  expectOnWire(sentTo(CLUSTER).properties.agentPoolProfiles[0], defaultPoolRows);
  expectOnWire(sentTo(`${CLUSTER}/agentPools/extra`).properties, [
    ...extraPoolRows,
    ['vnet_subnet_id', SUBNET, 'vnetSubnetID'],
  ]);
  expectOnWire(sentTo(`${CLUSTER}/agentPools/spot`).properties, spotRows);
  expectOnWire(sentTo(idOf('OperationalInsights')), [...workspaceRows, ['tags', 'a', 'tags.team']]);
  expectOnWire(sentTo(REGISTRY), grantRows);
  expect(sentTo(CLUSTER).properties.networkProfile).not.toHaveProperty('networkPluginMode');
  await world.expectSettled(spec);
});

test('a public cluster gets an overlay network, no SSH key and no Docker bridge', async () => {
  const spec = {
    ...inputsOf(publicRows),
    docker_bridge_cidr: '172.17.0.1/16',
    acr_id: '',
    public_ssh_key: '',
    max_pods: null,
  };
  const { plan } = await world.service.apply(aksDocument(spec));
  const body = sentTo(CLUSTER);
  expectOnWire(body, publicRows);
  expect(body).toMatchObject({
    location: 'northeurope',
    properties: { networkProfile: { networkPlugin: 'azure', networkPluginMode: 'overlay' } },
  });
  expect(JSON.stringify(body)).not.toMatch(/linuxProfile|172\.17/);
  expect(plan!.notes.join()).toContain('spec.docker_bridge_cidr: Azure has removed this setting');
  await world.expectSettled(spec);
});

test.each(Object.entries(retired))('%s is refused before any call, with the way forward', async (input, value) => {
  const { status, body } = await world.service.request('PUT', 'clusters/prod', aksDocument({ [input]: value }));
  expect([status, world.arm.calls]).toEqual([422, []]);
  expect(body.errors).toMatchObject([
    { subject: `spec.${input}`, detail: expect.stringMatching(/retired.*Remove it, and/) },
  ]);
  expect(JSON.stringify(body)).not.toContain('hunter2');
});

test('the cases above leave out no input', () => {
  const { properties: inputs } = (jsonSchemaOf('aks') as any).properties.spec;
  const tested = inputsOf(privateRows, defaultPoolRows, workspaceRows, grantRows, publicRows);
  const untabled = Object.keys(inputs).filter((input) => !(input in tested || input in retired));
  expect(untabled.sort()).toEqual(['acr_id', 'docker_bridge_cidr', 'name', 'node_pools', 'resource_group_name']);
  expect(Object.keys(inputs.node_pools.items.anyOf[0].properties).sort()).toEqual(
    ['name', ...Object.keys(inputsOf(extraPoolRows, spotRows))].sort(),
  );
  expect(
    parseDocument(aksDocument({ enabled_kube_dashboard: false, rbac_aad_server_app_secret: null })).document.kind,
  ).toBe('aks');
});

test("the simulator catches a misspelt key, if it has Microsoft's schemas", async () => {
  await world.apply();
  const body = sentTo(CLUSTER);
  body.properties.enableRbac = true;
  const { server, arm } = world.azure;
  const [token] = [...server.entra.tokens].findLast(([, { audience }]) => audience === server.url)!;
  const request = {
    path: `${CLUSTER}2`,
    query: new URLSearchParams('api-version=2026-05-01'),
    text: JSON.stringify(body),
  };
  const reply: any = arm.answer({ ...request, method: 'PUT', headers: { authorization: `Bearer ${token}` } });
  expect(reply.body.error?.message ?? reply.status).toEqual(vendorSpecs ? expect.stringContaining('enableRbac') : 201);
});
