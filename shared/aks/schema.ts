// The inputs of bcochofel/terraform-azurerm-aks, under its names.
import type * as z from 'zod';
import { nodeLabels } from '../cloud/node-labels';
import { envelope, type Envelope } from '../document/envelope';
import { list, object, optional } from '../document/structures';
import { boolean, cidr, integer, ipAddress, matching, text } from '../document/values';
import * as input from './inputs';
import { choice, resourceId } from './inputs';

const NEW_CLUSTER = 'Changing it needs a new cluster.';
const NEW_POOL = 'Changing it replaces the pool.';
const LEGACY_ENTRA =
  'Azure has retired the Entra ID integration with applications of your own. Remove it, and name the admins in rbac_aad_admin_group_object_ids';

/* eslint-disable @typescript-eslint/explicit-function-return-type -- The types are inferred from these schemas. */

const poolName = () =>
  matching(/^[a-z][a-z0-9]{0,11}$/, "a pool's name", 'Use at most 12 lower-case letters and digits, a letter first');

/** What the default pool and the others have in common. */
const poolInputs = () => ({
  vm_size: optional(
    matching(/^\w+_[\w-]+$/, "a VM's size", 'Write it as Standard_D2s_v5'),
    `The size of its VMs. With an ephemeral disk the default is Standard_D2ds_v5. ${NEW_POOL}`,
    'Standard_D2s_v5',
  ),
  availability_zones: optional(
    list(matching(/^[1-9]$/, 'a zone', 'Use 1, 2 or 3')),
    `The zones that it spreads over. ${NEW_POOL}`,
  ),
  enable_auto_scaling: optional(boolean(), 'Let the autoscaler size it, between `min_count` and `max_count`.', false),
  node_count: optional(
    integer(0, 1000),
    'Its number of nodes. With autoscaling, only the number to start with. Left out, the default pool starts with 1 and any other with 0, and the size is not kept.',
  ),
  min_count: optional(integer(0, 1000), 'The fewest nodes, with autoscaling.'),
  max_count: optional(integer(1, 1000), 'The most nodes, with autoscaling.'),
  enable_host_encryption: optional(boolean(), `Encrypt at the host. ${NEW_POOL}`, false),
  enable_node_public_ip: optional(boolean(), `Give each node a public address. ${NEW_POOL}`, false),
  max_pods: optional(integer(10, 250), `The most pods on one node. ${NEW_POOL}`),
  max_surge: optional(
    matching(/^([1-9]\d{0,2}|([1-9]\d?|100)%)$/, 'a number of nodes or a percentage', 'Write it as 2 or 33%'),
    'Extra nodes during an upgrade: a number or a percentage. Not for spot pools.',
  ),
  node_labels: optional(nodeLabels(), 'Kubernetes labels of its nodes.'),
  orchestrator_version: optional(
    input.version(),
    'The Kubernetes version of its nodes. Left out, it follows when Garboard upgrades the control plane.',
  ),
  os_disk_size_gb: optional(integer(0, 2048), `The size of each OS disk. 0 lets Azure choose. ${NEW_POOL}`),
  os_disk_type: optional(choice(['Managed', 'Ephemeral']), `The type of each OS disk. ${NEW_POOL}`, 'Managed'),
});

const extraPool = () =>
  object(
    {
      name: poolName().describe("The pool's name."),
      ...poolInputs(),
      mode: optional(choice(['User', 'System']), "Whether it may run the cluster's own pods.", 'User'),
      node_taints: optional(list(input.taint()), 'Kubernetes taints of its nodes, each as `key=value:Effect`.'),
      os_type: optional(
        choice(['Linux'], {
          Windows:
            'A Windows pool needs a Windows profile on the cluster, for which there is no input. Add it with the Azure CLI: Garboard leaves it alone',
        }),
        'The operating system.',
        'Linux',
      ),
      priority: optional(choice(['Regular', 'Spot']), `Whether its VMs are spot VMs. ${NEW_POOL}`, 'Regular'),
      eviction_policy: optional(
        choice(['Delete', 'Deallocate']),
        `What becomes of an evicted spot VM. ${NEW_POOL}`,
        'Delete',
      ),
      spot_max_price: optional(
        input.spotPrice(),
        `The most to pay for a spot VM, in US dollars an hour. ${NEW_POOL}`,
        -1,
      ),
      spto_max_price: optional(input.spotPrice(), "`spot_max_price`, as the module's page spells it."),
      tags: optional(input.tags(), 'Azure tags of its scale set.'),
    },
    { blankIsAbsent: true, refused: { vnet_subnet_id: 'Every pool takes spec.vnet_subnet_id. Set it there' } },
  );

const clusterInputs = () => ({
  name: matching(
    /^[a-z\d]([\w-]{0,61}[a-z\d])?$/i,
    "an AKS cluster's name",
    'Use at most 63 letters, digits, hyphens and underscores, with a letter or digit at each end',
  ).describe(`Its name in Azure. ${NEW_CLUSTER}`),
  resource_group_name: input
    .groupName()
    .describe(`A resource group that exists. The cluster takes its location. ${NEW_CLUSTER}`),
  dns_prefix: matching(
    /^[a-z\d]([a-z\d-]{0,52}[a-z\d])?$/i,
    'a DNS prefix',
    'Use at most 54 letters, digits and hyphens, with a letter or digit at each end',
  ).describe(`The start of the API's host name. ${NEW_CLUSTER}`),
  tags: optional(
    input.tags(),
    'Azure tags of the cluster, its workspace and its collection rule. Tags set by others stay.',
  ),
  sku_tier: optional(choice(['Free', 'Standard', 'Premium', 'Paid']), 'The tier. `Paid` means `Standard`.', 'Free'),
  kubernetes_version: optional(
    input.version(),
    "The control plane's version, as a minor or a patch. Left out, Azure chooses at creation.",
  ),
  automatic_channel_upgrade: optional(
    choice(['none', 'patch', 'stable', 'rapid', 'node-image']),
    'What Azure upgrades by itself.',
    'none',
  ),
  node_resource_group: optional(input.groupName(), `A new resource group for the nodes. ${NEW_CLUSTER}`),
  disk_encryption_set_id: optional(
    resourceId('Microsoft.Compute/diskEncryptionSets/NAME'),
    `Encrypts nodes and volumes. ${NEW_CLUSTER}`,
  ),
});

const accessInputs = () => ({
  user_assigned_identity_id: optional(
    resourceId('Microsoft.ManagedIdentity/userAssignedIdentities/NAME'),
    "The control plane's identity. Left out, Azure assigns one.",
  ),
  admin_username: optional(
    matching(/^[a-z][\w-]{0,31}$/i, "a user's name", 'Use letters, digits, hyphens and underscores, a letter first'),
    `The user that \`public_ssh_key\` logs in as. ${NEW_CLUSTER}`,
    'azureuser',
  ),
  public_ssh_key: optional(input.sshPublicKey(), `For SSH to the nodes. Left out, no key is made. ${NEW_CLUSTER}`),
  enable_role_based_access_control: optional(boolean(), `Kubernetes RBAC. ${NEW_CLUSTER}`, true),
  enable_azure_active_directory: optional(
    boolean(),
    'Sign in with Entra ID. Turning it off needs a new cluster.',
    false,
  ),
  rbac_aad_managed: optional(
    boolean(),
    'Azure offers only the managed Entra ID integration, so this is always true.',
    true,
  ),
  rbac_aad_admin_group_object_ids: optional(
    list(input.guid()),
    'The Entra ID groups whose members are cluster admins.',
  ),
  enable_attach_acr: optional(boolean(), 'Let the nodes pull from the registry in `acr_id`.', false),
  acr_id: optional(resourceId('Microsoft.ContainerRegistry/registries/NAME'), 'The registry to attach.'),
});

const networkInputs = () => ({
  api_server_authorized_ip_ranges: optional(list(input.addressRange()), 'The only addresses that may reach the API.'),
  private_cluster_enabled: optional(boolean(), `Serve the API only inside the virtual network. ${NEW_CLUSTER}`, false),
  private_dns_zone_id: optional(
    resourceId('Microsoft.Network/privateDnsZones/NAME', ['System', 'None']),
    `A private cluster's DNS zone: an id, \`System\` or \`None\`. ${NEW_CLUSTER}`,
  ),
  vnet_subnet_id: optional(
    resourceId('Microsoft.Network/virtualNetworks/NAME/subnets/NAME'),
    'The subnet of every pool. Changing it replaces the pools, or the cluster if it lies in another network.',
  ),
  network_plugin: optional(
    choice(['azure', 'kubenet']),
    `\`azure\` is Azure CNI with pods in the subnet. Left out, a new cluster gets Azure CNI Overlay. ${NEW_CLUSTER}`,
  ),
  network_policy: optional(
    choice(['calico', 'azure', 'cilium']),
    'The network policy engine. Any change but one to `cilium` needs a new cluster.',
  ),
  pod_cidr: optional(cidr(), `The pods' range, with kubenet or the overlay. ${NEW_CLUSTER}`),
  service_cidr: optional(cidr(), `The Services' range. ${NEW_CLUSTER}`),
  dns_service_ip: optional(ipAddress(), `The address of the cluster's DNS, inside \`service_cidr\`. ${NEW_CLUSTER}`),
  docker_bridge_cidr: optional(text(), 'Azure has removed it. It is ignored, with a warning.'),
  outbound_type: optional(
    choice(['loadBalancer', 'userDefinedRouting', 'managedNATGateway', 'userAssignedNATGateway']),
    'How traffic leaves the cluster.',
    'loadBalancer',
  ),
  load_balancer_sku: optional(
    choice(['Standard'], { Basic: 'Azure has retired the Basic load balancer. Use Standard' }),
    "The load balancer's SKU.",
    'Standard',
  ),
});

const addonInputs = () => ({
  enable_aci_connector_linux: optional(
    boolean(),
    'Virtual nodes. They need `network_plugin: azure` and a delegated subnet.',
    false,
  ),
  aci_connector_linux_subnet_name: optional(
    matching(/^\w[\w.-]{0,79}$/, "a subnet's name"),
    'The subnet of the virtual nodes.',
  ),
  enable_azure_policy: optional(boolean(), 'The Azure Policy add-on.', false),
  enable_http_application_routing: optional(boolean(), 'Azure has retired it: only false is taken.', false),
  enabled_kube_dashboard: optional(boolean(), 'Azure has retired it: only false is taken.', false),
  enable_log_analytics_workspace: optional(
    boolean(),
    'Container Insights, with a workspace and its collection rule.',
    false,
  ),
  log_analytics_workspace_sku: optional(
    choice(['PerGB2018', 'Free', 'PerNode', 'Premium', 'Standard', 'Standalone']),
    "The workspace's pricing. Only older subscriptions have a choice.",
    'PerGB2018',
  ),
  log_retention_in_days: optional(
    integer(7, 730),
    'How long the workspace keeps logs: 30 to 730 days, or 7 on `Free`.',
    30,
  ),
});

const specSchema = () =>
  object(
    {
      ...clusterInputs(),
      default_pool_name: poolName().describe(
        'The name of the first system pool. Changing it adds a pool and removes the old one.',
      ),
      ...poolInputs(),
      agent_type: optional(
        choice(['VirtualMachineScaleSets'], {
          AvailabilitySet: 'Azure has retired availability sets in AKS. Use VirtualMachineScaleSets',
        }),
        'What the default pool is made of.',
        'VirtualMachineScaleSets',
      ),
      agent_tags: optional(input.tags(), "Azure tags of the default pool's scale set."),
      only_critical_addons_enabled: optional(
        boolean(),
        'Taint the default pool with `CriticalAddonsOnly=true:NoSchedule`.',
        false,
      ),
      node_pools: optional(
        list(extraPool()),
        'Further pools. They inherit nothing from the default pool but its subnet.',
      ),
      ...accessInputs(),
      ...networkInputs(),
      ...addonInputs(),
    },
    {
      blankIsAbsent: true,
      refused: {
        rbac_aad_client_app_id: LEGACY_ENTRA,
        rbac_aad_server_app_id: LEGACY_ENTRA,
        rbac_aad_server_app_secret: LEGACY_ENTRA,
        location: 'The cluster takes the location of its resource group. Remove it',
      },
    },
  );

/* eslint-enable @typescript-eslint/explicit-function-return-type */

export type AksSpec = z.output<ReturnType<typeof specSchema>>;
export type PoolInputs = z.output<ReturnType<typeof extraPool>>;
export type AksDocument = Envelope<'aks', AksSpec, { subscription_id: string }>;

export function aksSchema(): z.ZodType<AksDocument> {
  const provider = object({
    subscription_id: input
      .guid()
      .describe("The Azure subscription. Garboard acts in it as the service's own identity."),
  });
  return envelope('aks', { spec: specSchema().describe('The cluster.'), provider });
}
