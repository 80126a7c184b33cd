import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { aks } from '../../../shared/aks/kind';
import { parseDocument } from '../../../shared/document/parse';

const REQUIRED = {
  name: 'demo',
  resource_group_name: 'rg',
  dns_prefix: 'demo',
  default_pool_name: 'system',
  node_count: 2,
};
const PROVIDERS = '/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/rg/providers';

const read = (spec: object): any =>
  parseDocument({ kind: 'aks', name: 'prod', spec: { ...REQUIRED, ...spec } }, { offline: true });
const pool = (inputs: object) => ({ node_pools: [{ name: 'work', node_count: 1, ...inputs }] });

function errorsOf(spec: object): string[] {
  try {
    read(spec);
    return [];
  } catch (error: any) {
    return error.failure.parts.map(({ subject, cause, remedy }: any) => `${subject}: ${cause}. ${remedy}`);
  }
}

test.each<[object, string]>([
  [{ name: 'a.b' }, 'spec.name: "a.b" is not an AKS cluster\'s name'],
  [{ dns_prefix: 'demo-' }, 'is not a DNS prefix'],
  [{ resource_group_name: 'a/../b' }, "is not a resource group's name"],
  [{ default_pool_name: 'System' }, 'lower-case letters'],
  [{ kubernetes_version: 1.3 }, 'Put it in quotes'],
  [{ load_balancer_sku: 'basic' }, 'Use Standard'],
  [{ agent_type: 'AvailabilitySet' }, 'Use VirtualMachineScaleSets'],
  [{ public_ssh_key: '-----BEGIN OPENSSH PRIVATE KEY-----' }, 'is not one OpenSSH public key'],
  [{ public_ssh_key: 'ssh-rsa AAAAone a\nssh-rsa AAAAtwo b' }, 'is not one OpenSSH public key'],
  [{ tags: { 'a/b': 'c' } }, "is not a tag's name"],
  [{ tags: { env: 'a', Env: 'b' } }, 'differ only in case'],
  [{ tags: { 'Garboard-Cluster': 'x' } }, "is Garboard's own mark"],
  [{ enable_attach_acr: true, acr_id: '' }, 'spec.acr_id: is required'],
  [{ enable_attach_acr: true, acr_id: 'demo.azurecr.io' }, 'is not the id of such a resource'],
  [
    { private_cluster_enabled: true, api_server_authorized_ip_ranges: ['203.0.113.1'] },
    'does not apply to a private cluster',
  ],
  [
    { private_cluster_enabled: true, private_dns_zone_id: `${PROVIDERS}/Microsoft.Network/privateDnsZones/a.b` },
    'needs user_assigned_identity_id',
  ],
  [{ network_plugin: 'kubenet', network_policy: 'azure' }, 'does not work with kubenet'],
  [{ network_plugin: 'azure', pod_cidr: '10.8.0.0/16' }, 'whose pods live in the subnet'],
  [{ service_cidr: '10.9.0.0/16', dns_service_ip: '10.8.0.10' }, 'lies outside service_cidr'],
  [{ service_cidr: '10.9.0.0/16', dns_service_ip: '10.9.0.1' }, 'that of the kubernetes Service'],
  [{ pod_cidr: '172.16.0.0/12' }, 'which AKS keeps for itself'],
  [{ outbound_type: 'userDefinedRouting' }, 'needs vnet_subnet_id'],
  [{ log_retention_in_days: 7 }, 'must be from 30 to 730'],
  [{ node_count: 0 }, 'at least 1 in a system pool'],
  [{ enable_auto_scaling: true, min_count: 1 }, 'spec.max_count: is required'],
  [{ enable_auto_scaling: true, min_count: 1, max_count: 'many' }, 'must be a whole number'],
  [{ kubernetes_version: '1.34', ...pool({ orchestrator_version: '1.35' }) }, "is newer than the control plane's 1.34"],
  [pool({ name: 'system' }), 'another pool is named system'],
  [pool({ priority: 'Low' }), 'Use one of Regular, Spot'],
  [pool({ priority: 'Spot', mode: 'System' }), 'cannot be a system pool'],
  [pool({ priority: 'Spot', max_surge: 1 }), 'does not apply to a spot pool'],
  [pool({ priority: 'Spot', spot_max_price: 0.123456 }), 'at most five decimals'],
  [pool({ os_type: 'Windows' }), 'needs a Windows profile'],
  [pool({ node_labels: { 'kubernetes.azure.com/scalesetpriority': 'spot' } }), 'is set by AKS alone'],
  [pool({ node_taints: ['a=b'] }), 'is not a taint'],
  [pool({ vmsize: 'x' }), 'Did you mean vm_size?'],
])('%j is refused offline, once', (spec, message) => {
  expect(errorsOf(spec)).toEqual([expect.stringContaining(message)]);
});

test.each<[object, string]>([
  [{ network_plugin: 'kubenet' }, 'ends kubenet'],
  [{ sku_tier: 'Paid' }, 'now called Standard'],
  [{ admin_username: 'ops' }, 'does nothing without public_ssh_key'],
  [{ min_count: 1 }, 'does nothing without enable_auto_scaling'],
  [pool({ node_count: null }), 'starts with no nodes'],
  [pool({ spto_max_price: 1 }), 'does nothing without priority Spot'],
])('%j is taken with a warning', (spec, message) => {
  expect(read(spec).warnings).toEqual([expect.stringContaining(message)]);
});

test.each([readFileSync('examples/aks.yaml', 'utf8'), aks.example('123')])(
  'example %# is valid, with nothing to warn of',
  (text) => {
    expect(parseDocument(parse(text)).warnings).toEqual([]);
  },
);

test('rendering needs no provider, and lists the requests in the order of sending', () => {
  const spec = {
    enable_log_analytics_workspace: true,
    enable_attach_acr: true,
    acr_id: `${PROVIDERS}/Microsoft.ContainerRegistry/registries/acr`,
  };
  const { requests }: any = aks.render(read({ ...spec, ...pool({ priority: 'spot' }) }).document);
  expect(requests.map(({ resource }: any) => resource.split('/').at(-2))).toEqual([
    'workspaces',
    'dataCollectionRules',
    'managedClusters',
    'dataCollectionRuleAssociations',
    'roleAssignments',
    'agentPools',
  ]);
  expect(requests[5].body.properties).toMatchObject({ count: 1, scaleSetPriority: 'Spot', osDiskType: 'Managed' });
});
