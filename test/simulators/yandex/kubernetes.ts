// Managed Service for Kubernetes: clusters and node groups.
import { status } from '@grpc/grpc-js';
import type { Cloud } from './cloud';
import { applyMask, checkCluster, checkGroup, demand, minorOf, Refusal } from './rules';

export const State = { PROVISIONING: 1, RUNNING: 2, RECONCILING: 3, STOPPED: 5, DELETING: 6 };

const under = (prefix: string, paths: string) => paths.split(' ').map((path) => `${prefix}.${path}`);
const CLUSTER_MASK = [
  ...'name description labels service_account_id node_service_account_id'.split(' '),
  ...under('master_spec', 'version.version maintenance_policy security_group_ids locations'),
];
const GROUP_MASK = [
  ...'name description labels version node_labels node_taints maintenance_policy allocation_policy.locations'.split(
    ' ',
  ),
  ...under('node_template', 'platform_id metadata network_interface_specs network_settings'),
  ...under('node_template', 'scheduling_policy.preemptible placement_policy.placement_group_id'),
  ...under('node_template', 'boot_disk_spec.disk_type_id boot_disk_spec.disk_size container_runtime_settings.type'),
  ...under('node_template.resources_spec', 'memory cores core_fraction gpus'),
  ...under('scale_policy', 'fixed_scale.size auto_scale.min_size auto_scale.max_size auto_scale.initial_size'),
  ...under('deploy_policy', 'max_expansion max_unavailable'),
];

const copy = (value: any) => JSON.parse(JSON.stringify(value));

function requireRunning(resource: any) {
  demand(
    resource.status === State.RUNNING,
    `Operation is not permitted in the current state of ${resource.id}`,
    status.FAILED_PRECONDITION,
  );
}

function requireVersion(cloud: Cloud, version: string, running?: string) {
  demand(
    version === running || cloud.versions.includes(version),
    `Version ${version} is not available in the release channel`,
  );
  demand(!running || minorOf(version) >= minorOf(running), 'Downgrade is not supported');
}

/** An operation during which `resource` is in `state`. If it fails, the resource is as it was. */
function transition(cloud: Cloud, description: string, resource: any, state: number, finish: () => void) {
  resource.status = state;
  const rest = () => (resource.status = State.RUNNING);
  return cloud.operate(description, resource.id, {
    finish: () => (finish(), rest()),
    undo: () => (state === State.PROVISIONING ? remove(cloud, resource) : rest()),
  });
}

function remove(cloud: Cloud, resource: any) {
  const goes = (one: any) => one === resource || one.clusterId === resource.id;
  const hasNodes = (group: any) => group.scalePolicy.fixedScale?.size !== 0;
  cloud.undrained.push(...cloud.groups.filter((group) => goes(group) && hasNodes(group)).map(({ name }) => name));
  cloud.clusters = cloud.clusters.filter((one) => !goes(one));
  cloud.groups = cloud.groups.filter((one) => !goes(one));
}

export function clusterService(cloud: Cloud) {
  const get = ({ clusterId }: any) => cloud.find(cloud.clusters, clusterId, 'Cluster');

  function requireRole(account: string, role: string, resources: string[]) {
    const holds = cloud.bindings.some(
      (one) =>
        one.account === account &&
        [role, 'editor'].includes(one.role) &&
        resources.includes(one.resource) &&
        (one.from ?? 0) <= cloud.tick,
    );
    demand(holds, `Permission denied: service account ${account} needs ${role}`, status.PERMISSION_DENIED);
  }

  function check(cluster: any, isPublic: boolean) {
    const { folderId, serviceAccountId: account, kmsProvider } = cluster;
    checkCluster(cluster);
    const taken = cloud.clusters.some(
      (one) => one.id !== cluster.id && one.folderId === folderId && one.name === cluster.name,
    );
    demand(!taken, `Cluster with name ${cluster.name} already exists`, status.ALREADY_EXISTS);
    for (const id of [account, cluster.nodeServiceAccountId]) cloud.find(cloud.accounts, id, 'Service account');
    requireRole(account, 'k8s.clusters.agent', [folderId]);
    if (isPublic) requireRole(account, 'vpc.publicAdmin', [folderId]);
    if (kmsProvider) requireRole(account, 'kms.keys.encrypterDecrypter', [folderId, kmsProvider.keyId]);
  }

  return {
    list(request: any) {
      cloud.requireFolder(request.folderId);
      return cloud.page(
        'clusters',
        cloud.clusters.filter(({ folderId }) => folderId === request.folderId),
        request,
      );
    },
    listOperations: (request: any) => cloud.operationsOf(get(request).id, request),

    create({ masterSpec: spec, ipAllocationPolicy: ranges, ...request }: any) {
      cloud.requireFolder(request.folderId);
      demand(spec, 'master_spec: is required');
      const cluster = {
        ...request,
        id: cloud.newId('cat'),
        releaseChannel: request.releaseChannel || 2,
        networkPolicy: request.networkPolicy ?? { provider: 0 },
        ipAllocationPolicy: {
          clusterIpv4CidrBlock: ranges?.clusterIpv4CidrBlock || '10.112.0.0/16',
          serviceIpv4CidrBlock: ranges?.serviceIpv4CidrBlock || '10.96.0.0/16',
          clusterIpv6CidrBlock: ranges?.clusterIpv6CidrBlock,
          nodeIpv4CidrMaskSize: ranges?.nodeIpv4CidrMaskSize || 24,
        },
        master: { ...spec, versionInfo: { currentVersion: spec.version || cloud.versions[0] } },
      };
      requireVersion(cloud, cluster.master.versionInfo.currentVersion);
      check(cluster, Boolean(spec.externalV4AddressSpec));
      cloud.clusters.push(cluster);
      return transition(cloud, `create cluster ${cluster.name}`, cluster, State.PROVISIONING, () => {
        const { server, ca } = cloud.api;
        cluster.master.endpoints = spec.externalV4AddressSpec
          ? { internalV4Endpoint: 'https://127.0.0.1:2', externalV4Endpoint: server }
          : { internalV4Endpoint: server };
        cluster.master.masterAuth = { clusterCaCertificate: ca };
      });
    },

    update(request: any) {
      const cluster = get(request);
      requireRunning(cluster);
      const running = cluster.master.versionInfo.currentVersion;
      const { master: old, ...rest } = copy(cluster);
      const draft = { ...rest, masterSpec: { ...old, version: { version: running } } };
      applyMask(draft, request, CLUSTER_MASK);
      const { masterSpec, ...fields } = draft;
      const { version } = masterSpec.version;
      requireVersion(cloud, version, running);
      demand(minorOf(version) <= minorOf(running) + 1, 'A master is upgraded by one minor version at a time');
      const next = { ...fields, master: { ...masterSpec, version, versionInfo: { currentVersion: version } } };
      check(next, Boolean(old.endpoints.externalV4Endpoint));
      return transition(cloud, `update cluster ${cluster.name}`, cluster, State.RECONCILING, () =>
        Object.assign(cluster, next),
      );
    },

    delete(request: any) {
      const cluster = get(request);
      if (cluster.status !== State.STOPPED)
        [cluster, ...cloud.groups.filter(({ clusterId }) => clusterId === cluster.id)].forEach(requireRunning);
      requireRole(cluster.serviceAccountId, 'k8s.clusters.agent', [cluster.folderId]);
      return transition(cloud, `delete cluster ${cluster.name}`, cluster, State.DELETING, () => remove(cloud, cluster));
    },
  };
}

export function groupService(cloud: Cloud) {
  const get = ({ nodeGroupId }: any) => cloud.find(cloud.groups, nodeGroupId, 'Node group');
  const clusterOf = ({ clusterId }: any) => cloud.find(cloud.clusters, clusterId, 'Cluster');
  const inFolder = (id: string) => cloud.groups.filter((group) => clusterOf(group).folderId === id);

  function check(group: any) {
    checkGroup(group, clusterOf(group));
    const others = inFolder(clusterOf(group).folderId).filter(({ id }) => id !== group.id);
    const taken = others.some(({ name }) => name === group.name);
    demand(!taken, `Node group with name ${group.name} already exists`, status.ALREADY_EXISTS);
    const coresOf = ({ scalePolicy: { fixedScale, autoScale }, nodeTemplate }: any) =>
      (fixedScale?.size ?? autoScale.maxSize) * nodeTemplate.resourcesSpec.cores;
    if ([group, ...others].reduce((sum, one) => sum + coresOf(one), 0) > cloud.coreQuota) {
      const message = 'Quota limit managed-kubernetes.instanceCores.count exceeded';
      throw new Refusal(status.RESOURCE_EXHAUSTED, message, 'yandex.cloud.quota.QuotaFailure');
    }
  }

  return {
    list(request: any) {
      cloud.requireFolder(request.folderId);
      return cloud.page('nodeGroups', inFolder(request.folderId), request);
    },
    listOperations: (request: any) => cloud.operationsOf(get(request).id, request),

    create({ version, nodeTemplate: template, ...request }: any) {
      const cluster = clusterOf(request);
      requireRunning(cluster);
      demand(template, 'node_template: is required');
      const currentVersion = version || cluster.master.versionInfo.currentVersion;
      requireVersion(cloud, currentVersion);
      const group = {
        ...request,
        id: cloud.newId('cat'),
        instanceGroupId: cloud.newId('cl1'),
        versionInfo: { currentVersion },
        deployPolicy: request.deployPolicy ?? { maxExpansion: 3, maxUnavailable: 0 },
        nodeTemplate: {
          ...template,
          platformId: template.platformId || 'standard-v3',
          networkSettings: template.networkSettings ?? { type: 1 },
          containerRuntimeSettings: template.containerRuntimeSettings ?? { type: 2 },
          // Empty blocks come back where none was sent.
          placementPolicy: template.placementPolicy ?? {},
          containerNetworkSettings: {},
          gpuSettings: {},
        },
      };
      check(group);
      cloud.groups.push(group);
      return transition(cloud, `create group ${group.name}`, group, State.PROVISIONING, () => {});
    },

    update(request: any) {
      const group = get(request);
      [clusterOf(group), group].forEach(requireRunning);
      const running = group.versionInfo.currentVersion;
      const draft = { ...copy(group), version: { version: running } };
      applyMask(draft, request, GROUP_MASK);
      const { version, ...fields } = draft;
      requireVersion(cloud, version?.version, running);
      const next = { ...fields, versionInfo: { currentVersion: version.version } };
      check(next);
      return transition(cloud, `update group ${group.name}`, group, State.RECONCILING, () =>
        Object.assign(group, next),
      );
    },

    delete(request: any) {
      const group = get(request);
      [clusterOf(group), group].forEach(requireRunning);
      return transition(cloud, `delete group ${group.name}`, group, State.DELETING, () => remove(cloud, group));
    },
  };
}
