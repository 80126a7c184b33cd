// What is recorded of an AKS cluster, and what is seen of it.
import type { ClusterStatus } from '../api';
import type { Cordons } from '../cloud/cordons';
import type { AksAccess } from '../kubernetes/access';
import { nameOf, type LiveCluster, type LivePool, type Resource } from './resources';

export interface AksState extends Cordons {
  /** The id of each resource that Garboard made or adopted, by that id in lower case. */
  resources: Record<string, string>;
  /** Once it has come up, or is adopted. */
  cluster: { id: string; uid: string };
  /** The names of the tags that Garboard set: by pool, and under `CLUSTER_TAGS` for all else. */
  tags: Record<string, string[]>;
  /** The version that Garboard last upgraded the control plane to. Pools without one of their own follow it. */
  upgradedTo: string;
}

/** No pool can have this name. */
export const CLUSTER_TAGS = '-';

export interface Observation {
  /** Of the resource group. Unset if there is none. */
  location?: string;
  cluster?: LiveCluster;
  pools: LivePool[];
  /** Those of the recorded resources that exist, and what the cluster's monitoring leads to. */
  others: Resource<{ dataCollectionRuleId?: string }>[];
  /** Unset if none was asked about, or there is none. `assignment` already gives the kubelets `role`. */
  registry?: { role: string; assignment?: string };
  /** The minors and patches that Azure offers there. Unset if it would not say. */
  versions?: string[];
}

export function accessOf({ cluster }: Partial<AksState>): AksAccess | undefined {
  return cluster && { via: 'aks', ...cluster };
}

export function identityOf({ id, properties }: LiveCluster): AksState['cluster'] {
  return { id, uid: properties.resourceUID ?? '' };
}

export function statusOf(cluster?: LiveCluster): Partial<ClusterStatus> {
  return { version: cluster?.properties.currentKubernetesVersion };
}

/** The module's outputs that are not secret. As in Terraform, a block is a list of one. */
export function outputsOf({ id, identity, properties }: LiveCluster): Record<string, unknown> {
  const kubelet = properties.identityProfile?.kubeletidentity;
  const identityBlock = identity && {
    type: identity.type,
    principal_id: identity.principalId ?? '',
    tenant_id: identity.tenantId ?? '',
    user_assigned_identity_id: Object.keys(identity.userAssignedIdentities ?? {})[0] ?? '',
  };
  return {
    id,
    name: nameOf(id),
    fqdn: properties.fqdn ?? '',
    private_fqdn: properties.privateFQDN ?? '',
    node_resource_group: properties.nodeResourceGroup,
    identity: identityBlock ? [identityBlock] : [],
    kubelet_identity: kubelet
      ? [{ client_id: kubelet.clientId, object_id: kubelet.objectId, user_assigned_identity_id: kubelet.resourceId }]
      : [],
  };
}
