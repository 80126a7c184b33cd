// Managed clusters and their agent pools, with the values that AKS adds to them.
import { randomUUID } from 'node:crypto';
import { stringify } from 'yaml';
import { checkCluster, checkPool, DEFAULT_VERSION, refusal, resolveVersion, VERSIONS } from './aks-rules';
import { nameOf, parentOf, type Arm, type Call } from './arm';
import { TENANT } from './entra';
import type { Reply } from './server';

/** The application that stands for every cluster's API in Entra ID. */
export const AKS_SERVER_APP = '6dae42f8-4368-4678-94ff-3960e28e3630';
const SPOT = 'kubernetes.azure.com/scalesetpriority';

/** The `cluster` and `user` of a kubeconfig. */
export interface ApiEntries {
  cluster: object;
  user: object;
}

export class Aks {
  constructor(
    private readonly arm: Arm,
    /** Where the kubeconfigs lead. */
    public api: ApiEntries,
  ) {
    const provide = (path: RegExp, handle: (call: Call) => Reply) =>
      arm.providers.push({ apiVersion: '2026-05-01', path, handle });
    provide(/\/managedClusters\/[^/]+$/i, (call) => this.cluster(call));
    provide(/\/agentPools\/[^/]+$/i, (call) => this.pool(call));
    provide(/\/agentPools$/i, (call) => arm.page(call, this.poolsOf(arm.require(parentOf(call.id, 1)).id)));
    provide(/\/listCluster(User|Admin)Credential$/, (call) => this.credentials(call));
    provide(/\/kubernetesVersions$/, () => {
      const values = Object.entries(VERSIONS).map(([version, patches]) => ({
        version,
        patchVersions: Object.fromEntries(patches.map((patch) => [patch, { upgrades: [] }])),
      }));
      return { status: 200, body: { values } };
    });
  }

  poolsOf(cluster: string): any[] {
    return this.arm.all('agentPools', `${cluster}/`);
  }

  /** Work that AKS starts by itself. */
  startBackgroundWork(cluster: string): void {
    this.arm.begin(cluster, { finish() {}, fail() {} });
  }

  cluster(call: Pick<Call, 'method' | 'id' | 'body' | 'headers'>): Reply {
    const { method, id, body } = call;
    if (method === 'GET') return { status: 200, body: this.view(this.arm.require(id)) };
    const before = this.arm.get(id);
    if (method === 'DELETE') return this.delete(before);
    this.admit(id, call, before?.eTag);
    if (method === 'PATCH') {
      const tagged = Object.assign(this.arm.require(id), { tags: body.tags, eTag: randomUUID() });
      return { ...this.work([tagged], 'Updating'), body: this.view(tagged) };
    }

    const { agentPoolProfiles: profiles = [], ...properties } = body.properties;
    const cluster = this.completeCluster(id, { ...body, properties }, before);
    checkCluster(cluster, before);
    const agent = cluster.properties.addonProfiles?.omsagent;
    if (agent?.enabled && !this.arm.get(agent.config.logAnalyticsWorkspaceResourceID)) {
      throw refusal('GetLogAnalyticsWorkspaceFailed', 'The Log Analytics workspace could not be found.');
    }
    const pools = before ? this.keptPools(id, profiles) : this.firstPools(cluster, profiles);
    for (const resource of [cluster, ...pools]) this.arm.set(resource);
    return { ...this.work([cluster, ...pools], before ? 'Updating' : 'Creating'), body: this.view(cluster) };
  }

  pool(call: Pick<Call, 'method' | 'id' | 'body' | 'headers'>): Reply {
    const { method, id, body } = call;
    const cluster = this.arm.require(parentOf(id));
    if (method === 'GET') return { status: 200, body: this.arm.require(id) };
    const before = this.arm.get(id);
    this.admit(cluster.id, call, before?.properties.eTag);
    const others = this.poolsOf(cluster.id).filter((other) => other !== before);
    if (body?.properties.mode !== 'System' && !others.some(({ properties }) => properties.mode === 'System')) {
      throw refusal('OperationNotAllowed', 'There has to be at least one system agent pool.');
    }
    if (method === 'DELETE') return this.delete(before);
    const pool = this.arm.set(this.completePool(cluster, nameOf(id), body.properties, before?.properties));
    return { ...this.work([pool], before ? 'Updating' : 'Creating'), body: pool };
  }

  private admit(cluster: string, { headers }: Pick<Call, 'headers'>, eTag?: string): void {
    const { 'if-match': match, 'if-none-match': noneMatch } = headers;
    if ((match && match !== eTag) || (noneMatch && eTag))
      throw refusal('PreconditionFailed', 'The precondition is not met.', 412);
    if (this.arm.runningWithin(cluster)) {
      throw refusal(
        'OperationNotAllowed',
        "Operation is not allowed because there's an in progress operation on the managed cluster.",
        409,
      );
    }
    if (this.arm.get(cluster)?.properties.powerState.code === 'Stopped') {
      throw refusal('OperationNotAllowed', 'Operation is not allowed while the cluster is stopped.', 409);
    }
  }

  private work(resources: any[], state: string): Reply {
    const become = (provisioningState: string) =>
      resources.forEach(({ properties }) => Object.assign(properties, { provisioningState }));
    become(state);
    const headers = this.arm.begin(resources[0].id, { finish: () => become('Succeeded'), fail: become });
    return { status: state === 'Creating' ? 201 : 200, headers };
  }

  private delete(resource: any): Reply {
    if (!resource) return { status: 204 };
    if (resource.properties.provisioningState === 'Deleting')
      throw refusal('OperationNotAllowed', 'A delete is in progress.', 409);
    resource.properties.provisioningState = 'Deleting';
    const fail = (state: string) => (resource.properties.provisioningState = state);
    return {
      status: 202,
      headers: this.arm.begin(resource.id, { finish: () => this.arm.remove(resource.id), fail }, 'location'),
    };
  }

  private view(cluster: any): any {
    const agentPoolProfiles = this.poolsOf(cluster.id).map(({ name, properties }) => ({ name, ...properties }));
    return { ...cluster, properties: { ...cluster.properties, agentPoolProfiles } };
  }

  private firstPools(cluster: any, profiles: any[]): any[] {
    const pools = profiles.map(({ name, ...profile }) => this.completePool(cluster, name, profile));
    if (!pools.some(({ properties }) => properties.mode === 'System'))
      throw refusal('MustDefineAtLeastOneSystemPool', 'Must define at least one system pool.');
    if (
      pools.some(
        ({ properties }) => properties.currentOrchestratorVersion !== cluster.properties.currentKubernetesVersion,
      )
    ) {
      throw refusal('InvalidParameter', "A pool that is created with the cluster must have the cluster's version.");
    }
    return pools;
  }

  /** The pools that a write to the cluster mends. It may change none. */
  private keptPools(cluster: string, profiles: any[]): any[] {
    for (const { name, ...profile } of profiles) {
      if (JSON.stringify(profile) === JSON.stringify(this.arm.get(`${cluster}/agentPools/${name}`)?.properties))
        continue;
      throw refusal(
        'OperationNotAllowed',
        'Changing an agent pool through the managed cluster is not allowed. Use the agent pool API.',
      );
    }
    return this.poolsOf(cluster).filter(({ properties }) => properties.provisioningState !== 'Succeeded');
  }

  private completeCluster(path: string, { properties: given, ...body }: any, before?: any): any {
    const [, , subscription, , group] = path.split('/');
    const [name, kept] = [nameOf(path), before?.properties ?? {}];
    const kubernetesVersion = given.kubernetesVersion ?? DEFAULT_VERSION;
    const nodeResourceGroup = given.nodeResourceGroup ?? `MC_${group}_${name}_${body.location}`;
    const isFlat = given.networkProfile?.networkPlugin === 'azure' && !given.networkProfile.networkPluginMode;
    const isPrivate = given.apiServerAccessProfile?.enablePrivateCluster;
    const assigned = Object.keys(body.identity?.userAssignedIdentities ?? {}).map((id) => [
      id.replace('resourceGroups', 'resourcegroups'),
      { clientId: randomUUID(), principalId: randomUUID() },
    ]);
    const identity =
      assigned.length > 0
        ? { userAssignedIdentities: Object.fromEntries(assigned) }
        : { principalId: before?.identity.principalId ?? randomUUID(), tenantId: TENANT };
    const kubelet = `/subscriptions/${subscription}/resourcegroups/${nodeResourceGroup}/providers/Microsoft.ManagedIdentity/userAssignedIdentities/${name}-agentpool`;
    const properties = {
      enableRBAC: true,
      supportPlan: 'KubernetesOfficial',
      servicePrincipalProfile: { clientId: 'msi' },
      ...given,
      kubernetesVersion,
      nodeResourceGroup,
      currentKubernetesVersion: resolveVersion(kubernetesVersion, kept.currentKubernetesVersion),
      resourceUID: kept.resourceUID ?? randomUUID(),
      powerState: { code: 'Running' },
      maxAgentPools: 100,
      fqdn: `${given.dnsPrefix}-1a2b3c4d.hcp.${body.location}.azmk8s.example`,
      ...(isPrivate && {
        privateFQDN: `${given.dnsPrefix}-1a2b3c4d.privatelink.${body.location}.azmk8s.example`,
        apiServerAccessProfile: { privateDNSZone: 'system', ...given.apiServerAccessProfile },
      }),
      networkProfile: {
        networkPolicy: 'none',
        loadBalancerSku: 'standard',
        outboundType: 'loadBalancer',
        serviceCidr: '10.0.0.0/16',
        dnsServiceIP: '10.0.0.10',
        ipFamilies: ['IPv4'],
        ...(!isFlat && { podCidr: '10.244.0.0/16' }),
        ...given.networkProfile,
      },
      identityProfile: kept.identityProfile ?? {
        kubeletidentity: { resourceId: kubelet, clientId: randomUUID(), objectId: randomUUID() },
      },
    };
    return {
      sku: { name: 'Base', tier: 'Free' },
      ...body,
      id: path.replace('resourceGroups', 'resourcegroups'),
      name,
      eTag: randomUUID(),
      identity: body.identity && { type: body.identity.type, ...identity },
      properties,
    };
  }

  private completePool(cluster: any, name: string, given: any, before?: any): any {
    const { currentKubernetesVersion: controlPlane, kubernetesVersion } = cluster.properties;
    const orchestratorVersion = given.orchestratorVersion ?? kubernetesVersion;
    const running = [before?.currentOrchestratorVersion, controlPlane].find((it) =>
      `${it}.`.startsWith(`${orchestratorVersion}.`),
    );
    const isSpot = given.scaleSetPriority === 'Spot';
    const properties = {
      count: 1,
      maxPods: 110,
      osDiskSizeGB: 128,
      osDiskType: 'Ephemeral',
      osType: 'Linux',
      osSKU: 'Ubuntu',
      enableAutoScaling: false,
      ...(isSpot ? { scaleSetEvictionPolicy: 'Delete', spotMaxPrice: -1 } : { upgradeSettings: { maxSurge: '10%' } }),
      ...given,
      // Only a new pool gets them: an update that leaves them out erases them.
      ...(isSpot &&
        !before && {
          nodeLabels: { ...given.nodeLabels, [SPOT]: 'spot' },
          nodeTaints: [...new Set([...(given.nodeTaints ?? []), `${SPOT}=spot:NoSchedule`])],
        }),
      orchestratorVersion,
      currentOrchestratorVersion: resolveVersion(orchestratorVersion, running),
      nodeImageVersion: 'AKSUbuntu-2404gen2containerd-202612.01.0',
      powerState: { code: 'Running' },
      eTag: randomUUID(),
    };
    checkPool(name, properties, controlPlane, before);
    return { id: `${cluster.id}/agentPools/${name}`, name, properties };
  }

  private credentials({ id, method }: Call): Reply {
    const { name, properties } = this.arm.require(parentOf(id, 1));
    const account = id.endsWith('AdminCredential') ? 'clusterAdmin' : 'clusterUser';
    if (method !== 'POST') return refusal('MethodNotAllowed', 'Use POST.', 405);
    if (account === 'clusterAdmin' && properties.disableLocalAccounts) {
      return refusal(
        'BadRequest',
        'Getting static credential is not allowed because this cluster is set to disable local accounts.',
      );
    }
    const args = [
      'get-token',
      '--environment',
      'AzurePublicCloud',
      '--server-id',
      AKS_SERVER_APP,
      '--tenant-id',
      TENANT,
      '--login',
      'devicecode',
    ];
    const exec = { apiVersion: 'client.authentication.k8s.io/v1beta1', command: 'kubelogin', args };
    const user =
      properties.aadProfile && account === 'clusterUser'
        ? { exec }
        : { ...this.api.user, token: `${account}-password` };
    const username = `${account}_${id.split('/')[4]}_${name}`;
    const kubeconfig = stringify({
      apiVersion: 'v1',
      kind: 'Config',
      clusters: [{ name, cluster: this.api.cluster }],
      users: [{ name: username, user }],
      contexts: [{ name, context: { cluster: name, user: username } }],
      'current-context': name,
    });
    return { status: 200, body: { kubeconfigs: [{ name: account, value: btoa(kubeconfig) }] } };
  }
}
