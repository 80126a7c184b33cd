// Where each input of the cluster goes in Azure's managed cluster.
import { sameJson } from '../json';
import { parseCidr } from '../network';
import { bodyOf, field, fixedField, loosely, tagFields, type Field } from './fields';
import { newPool } from './pool-fields';
import { poolsOf } from './pools';
import { keyIn, MARK, sameId, type LiveCluster } from './resources';
import type { AksSpec } from './schema';

export interface ClusterContext {
  mark: string;
  live?: LiveCluster;
  formerTags?: string[];
  /** Where its logs go. */
  workspace?: string;
}

/** Its version is planned apart. */
export function clusterFields(spec: AksSpec, context: ClusterContext): Field[] {
  const { live, mark, formerTags } = context;
  const tier = spec.sku_tier === 'Paid' ? 'Standard' : (spec.sku_tier ?? 'Free');
  const channel = spec.automatic_channel_upgrade ?? 'none';
  // The Premium tier and long-term support come only together.
  const leavesPremium = live?.sku?.tier === 'Premium' ? 'KubernetesOfficial' : undefined;
  return [
    ...tagFields(['tags', 'tags'], { ...spec.tags, [MARK]: mark }, { live: live?.tags, former: formerTags }),
    field('sku_tier', 'sku.tier', tier, { matches: (found) => (found ?? 'Free') === tier }),
    field('sku_tier', 'sku.name', undefined, { initial: 'Base' }),
    field('sku_tier', 'properties.supportPlan', tier === 'Premium' ? 'AKSLongTermSupport' : leavesPremium),
    fixedField('dns_prefix', 'properties.dnsPrefix', spec.dns_prefix),
    fixedField('node_resource_group', 'properties.nodeResourceGroup', spec.node_resource_group),
    fixedField('disk_encryption_set_id', 'properties.diskEncryptionSetID', spec.disk_encryption_set_id),
    field('automatic_channel_upgrade', 'properties.autoUpgradeProfile.upgradeChannel', channel, {
      matches: (found) => (found ?? 'none') === channel,
    }),
    identityField(spec, live),
    ...loginFields(spec, live),
    ...apiFields(spec, live),
    ...networkFields(spec),
    ...addonFields(spec, context),
  ];
}

export function newCluster(spec: AksSpec, context: ClusterContext, location: string): object {
  const [pool] = poolsOf(spec);
  // A pool that is created with the cluster must have its version. Of two that agree, the patch says more.
  const [version] = [spec.kubernetes_version, spec.orchestrator_version]
    .flatMap((it) => it ?? [])
    .sort((a, b) => b.length - a.length);
  const agentPoolProfiles = [{ name: pool.name, ...newPool(pool, spec, version) }];
  const fields = [
    ...clusterFields(spec, context),
    field('kubernetes_version', 'properties.kubernetesVersion', version),
  ];
  return bodyOf(fields, { location, properties: { agentPoolProfiles } });
}

function identityField({ user_assigned_identity_id: id }: AksSpec, live?: LiveCluster): Field {
  const wanted = id ? { type: 'UserAssigned', userAssignedIdentities: { [id]: {} } } : { type: 'SystemAssigned' };
  const [assigned] = Object.keys(live?.identity?.userAssignedIdentities ?? {});
  return field('user_assigned_identity_id', 'identity', wanted, {
    matches: () => live?.identity?.type === wanted.type && sameId(assigned, id),
  });
}

function loginFields(spec: AksSpec, live?: LiveCluster): Field[] {
  const { public_ssh_key: key, enable_role_based_access_control: rbac } = spec;
  const entra = rbac === false ? undefined : spec.enable_azure_active_directory;
  const withoutComment = (text?: string): string | undefined => text?.trim().split(/\s+/, 2).join(' ');
  const liveKeys = live?.properties.linuxProfile?.ssh?.publicKeys ?? [];
  const sshFields = [
    fixedField('admin_username', 'properties.linuxProfile.adminUsername', spec.admin_username, {
      initial: 'azureuser',
    }),
    fixedField('public_ssh_key', 'properties.linuxProfile.ssh.publicKeys', [{ keyData: key }], {
      matches: () => liveKeys.some(({ keyData }) => withoutComment(keyData) === withoutComment(key)),
    }),
  ];
  const groups = spec.rbac_aad_admin_group_object_ids ?? [];
  return [
    ...(key ? sshFields : []),
    fixedField('enable_role_based_access_control', 'properties.enableRBAC', rbac, { initial: true }),
    field('enable_azure_active_directory', 'properties.aadProfile.managed', entra === false ? null : entra, {
      fixed: !entra,
    }),
    field('rbac_aad_admin_group_object_ids', 'properties.aadProfile.adminGroupObjectIDs', entra ? groups : undefined),
  ];
}

function apiFields(spec: AksSpec, live?: LiveCluster): Field[] {
  const {
    private_cluster_enabled: isPrivate,
    private_dns_zone_id: zone,
    api_server_authorized_ip_ranges: ranges = [],
  } = spec;
  const profile = 'properties.apiServerAccessProfile';
  const asRanges = (list: unknown): unknown =>
    loosely(((list ?? []) as string[]).map((it) => parseCidr(it.includes('/') ? it : `${it}/32`) ?? it));
  return [
    fixedField('private_cluster_enabled', `${profile}.enablePrivateCluster`, isPrivate),
    fixedField(
      'private_dns_zone_id',
      `${profile}.privateDNSZone`,
      !isPrivate ? undefined : zone?.startsWith('/') ? zone : zone?.toLowerCase(),
    ),
    field(
      'api_server_authorized_ip_ranges',
      `${profile}.authorizedIPRanges`,
      live || ranges.length > 0 ? ranges : undefined,
      { matches: (found) => sameJson(asRanges(found), asRanges(ranges)) },
    ),
  ];
}

function networkFields(spec: AksSpec): Field[] {
  const { network_plugin: plugin, network_policy: policy } = spec;
  const profile = 'properties.networkProfile';
  return [
    fixedField('network_plugin', `${profile}.networkPlugin`, plugin, { initial: 'azure' }),
    fixedField('network_plugin', `${profile}.networkPluginMode`, undefined, {
      initial: plugin ? undefined : 'overlay',
    }),
    field('network_policy', `${profile}.networkPolicy`, policy, { fixed: policy !== 'cilium' }),
    field('network_policy', `${profile}.networkDataplane`, policy === 'cilium' ? policy : undefined),
    fixedField('pod_cidr', `${profile}.podCidr`, spec.pod_cidr),
    fixedField('service_cidr', `${profile}.serviceCidr`, spec.service_cidr),
    fixedField('dns_service_ip', `${profile}.dnsServiceIP`, spec.dns_service_ip),
    field('outbound_type', `${profile}.outboundType`, spec.outbound_type ?? 'loadBalancer'),
    fixedField('load_balancer_sku', `${profile}.loadBalancerSku`, spec.load_balancer_sku?.toLowerCase(), {
      initial: 'standard',
    }),
  ];
}

function addonFields(spec: AksSpec, { live, workspace }: ClusterContext): Field[] {
  const addon = (
    input: keyof AksSpec,
    name: string,
    config: [input: string, key: string, value: unknown][] = [],
  ): Field[] => {
    const { key, enabled, config: present } = addonOf(live, name);
    const path = `properties.addonProfiles.${key}`;
    if (!spec[input])
      return enabled ? [field(input, `${path}.enabled`, false), field(input, `${path}.config`, null)] : [];
    return [
      field(input, `${path}.enabled`, true),
      ...config.map(([from, setting, value]) => field(from, `${path}.config.${keyIn(present, setting)}`, value)),
    ];
  };
  const monitoring = 'enable_log_analytics_workspace';
  return [
    // Retired, so they can only be turned off, and only where the document says so.
    ...(spec.enable_http_application_routing === false
      ? addon('enable_http_application_routing', 'httpApplicationRouting')
      : []),
    ...(spec.enabled_kube_dashboard === false ? addon('enabled_kube_dashboard', 'kubeDashboard') : []),
    ...addon('enable_azure_policy', 'azurepolicy'),
    ...addon('enable_aci_connector_linux', 'aciConnectorLinux', [
      ['aci_connector_linux_subnet_name', 'SubnetName', spec.aci_connector_linux_subnet_name],
    ]),
    ...addon(monitoring, 'omsagent', [
      [monitoring, 'logAnalyticsWorkspaceResourceID', workspace],
      [monitoring, 'useAADAuth', agentOf(live)?.usesKey ? undefined : 'true'],
    ]),
  ];
}

function addonOf(
  live: LiveCluster | undefined,
  name: string,
): { key: string; enabled?: boolean; config?: Record<string, string> | null } {
  const addons = live?.properties.addonProfiles;
  const key = keyIn(addons, name);
  return { key, ...addons?.[key] };
}

/** The monitoring agent, if it is on. One that `usesKey` signs in the old way, and needs no collection rule. */
export function agentOf(live?: LiveCluster): { workspace: string; usesKey: boolean } | undefined {
  const { enabled, config } = addonOf(live, 'omsagent');
  const setting = (name: string): string | undefined => config?.[keyIn(config, name)];
  const workspace = setting('logAnalyticsWorkspaceResourceID');
  return enabled && workspace ? { workspace, usesKey: !sameId(setting('useAADAuth'), 'true') } : undefined;
}
