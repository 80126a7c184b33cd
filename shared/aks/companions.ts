// The resources beside the cluster: what carries its logs, and its right to pull images.
import { uuidOf } from '../cloud/operation';
import { field, tagFields, valueAt, type Field } from './fields';
import { groupOf, MARK, sameId, subscriptionOf, type Resource } from './resources';
import type { AksSpec } from './schema';

export const ACR_PULL = '7f951dda-4ed3-4680-a7ca-43fe172d538d';
/** A registry with attribute-based access ignores AcrPull. */
export const ACR_REPOSITORY_READER = 'b93aa761-3e63-49ed-ac28-beffa264f7ac';

const STREAMS = ['Microsoft-ContainerInsights-Group-Default'];

export interface Tagging {
  mark: string;
  live?: Resource;
  formerTags?: string[];
}

/** As the module names it, but with a suffix that a repeated step arrives at again. */
export function workspaceIdOf(cluster: string, spec: AksSpec, mark: string): string {
  const name = `${spec.dns_prefix.slice(0, 44)}-workspace-${mark.slice(0, 8)}`;
  return `${groupOf(cluster)}/providers/Microsoft.OperationalInsights/workspaces/${name}`;
}

export function ruleIdOf(cluster: string, spec: AksSpec, mark: string): string {
  const name = `MSCI-${spec.name.slice(0, 50)}-${mark.slice(0, 8)}`;
  return `${groupOf(cluster)}/providers/Microsoft.Insights/dataCollectionRules/${name}`;
}

export function associationIdOf(cluster: string): string {
  return `${cluster}/providers/Microsoft.Insights/dataCollectionRuleAssociations/ContainerInsightsExtension`;
}

function tagsOf(spec: AksSpec, { mark, live, formerTags }: Tagging): Field[] {
  return tagFields(['tags', 'tags'], { ...spec.tags, [MARK]: mark }, { live: live?.tags, former: formerTags });
}

export function workspaceFields(spec: AksSpec, tagging: Tagging): Field[] {
  const { log_analytics_workspace_sku: sku, log_retention_in_days: days = sku === 'Free' ? 7 : 30 } = spec;
  return [
    ...tagsOf(spec, tagging),
    field('log_analytics_workspace_sku', 'properties.sku.name', sku, { initial: 'PerGB2018' }),
    field('log_retention_in_days', 'properties.retentionInDays', days),
  ];
}

/** What it collects is set once, and is then the user's to tune. */
export function ruleFields(spec: AksSpec, tagging: Tagging, workspace: string): Field[] {
  const destination = 'ciworkspace';
  const extension = { name: 'ContainerInsightsExtension', extensionName: 'ContainerInsights', streams: STREAMS };
  const initially = (path: string, initial: unknown): Field =>
    field('enable_log_analytics_workspace', path, undefined, { initial });
  return [
    ...tagsOf(spec, tagging),
    initially('kind', 'Linux'),
    initially('properties.dataSources.extensions', [extension]),
    field(
      'enable_log_analytics_workspace',
      'properties.destinations.logAnalytics',
      [{ name: destination, workspaceResourceId: workspace }],
      {
        matches: (live) => [live].flat().some((it) => sameId(String(valueAt(it, ['workspaceResourceId'])), workspace)),
      },
    ),
    initially('properties.dataFlows', [{ streams: STREAMS, destinations: [destination] }]),
  ];
}

export function associationFields(rule: string): Field[] {
  return [field('enable_log_analytics_workspace', 'properties.dataCollectionRuleId', rule)];
}

export interface Grant {
  registry: string;
  role: string;
}

/** `principal` is the object id of the kubelet's identity. Neither its client id nor the cluster's identity will do. */
export function assignmentOf({ registry, role }: Grant, principal: string): { id: string; body: object } {
  const name = uuidOf(registry.toLowerCase(), role, principal);
  const roleDefinitionId = `/subscriptions/${subscriptionOf(registry)}/providers/Microsoft.Authorization/roleDefinitions/${role}`;
  return {
    id: `${registry}/providers/Microsoft.Authorization/roleAssignments/${name}`,
    // With the type given, Azure skips a directory lookup that a new identity would lose.
    body: { properties: { roleDefinitionId, principalId: principal, principalType: 'ServicePrincipal' } },
  };
}
