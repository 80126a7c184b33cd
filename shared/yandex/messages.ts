// The parts of Yandex's messages that Garboard uses, in the SDK's JSON form, where an enum is its name.

export type Labels = Record<string, string>;
export type Status = 'PROVISIONING' | 'RUNNING' | 'RECONCILING' | 'STOPPING' | 'STOPPED' | 'DELETING' | 'STARTING';

export interface TimeSpan {
  startTime?: { hours?: number; minutes?: number; seconds?: number };
  duration?: { seconds: number };
}

export interface MaintenanceWindow {
  anytime?: object;
  dailyMaintenanceWindow?: TimeSpan;
  weeklyMaintenanceWindow?: { daysOfWeek: (TimeSpan & { days: string[] })[] };
}

export interface Resource {
  id: string;
  name: string;
  labels: Labels;
}

export interface ServiceAccount extends Resource {
  folderId: string;
}

interface MasterFields {
  locations: { zoneId: string; subnetId: string }[];
  securityGroupIds: string[];
  maintenancePolicy?: { autoUpgrade: boolean; maintenanceWindow?: MaintenanceWindow };
}

interface ClusterFields {
  folderId: string;
  name: string;
  description: string;
  labels: Labels;
  networkId: string;
  ipAllocationPolicy?: {
    clusterIpv4CidrBlock?: string;
    clusterIpv6CidrBlock?: string;
    serviceIpv4CidrBlock?: string;
    nodeIpv4CidrMaskSize?: number;
  };
  serviceAccountId: string;
  nodeServiceAccountId: string;
  releaseChannel: string;
  networkPolicy?: { provider: string };
  kmsProvider?: { keyId: string };
}

export interface CreateCluster extends ClusterFields {
  masterSpec: MasterFields & { etcdClusterSize: number; externalV4AddressSpec?: object; version?: string };
}

export interface Cluster extends ClusterFields, Resource {
  status: Status;
  master?: MasterFields & {
    versionInfo?: { currentVersion: string };
    endpoints?: { internalV4Endpoint: string; externalV4Endpoint: string };
    masterAuth?: { clusterCaCertificate: string };
  };
}

export interface AddressSpec {
  oneToOneNatSpec?: { ipVersion: string };
}

export interface NetworkInterface {
  subnetIds: string[];
  securityGroupIds: string[];
  primaryV4AddressSpec?: AddressSpec;
}

export interface GroupFields {
  name: string;
  description: string;
  labels: Labels;
  nodeLabels: Labels;
  nodeTaints: { key: string; value: string; effect: string }[];
  allowedUnsafeSysctls: string[];
  nodeTemplate?: {
    platformId?: string;
    resourcesSpec?: { memory: number; cores: number; coreFraction: number; gpus: number };
    bootDiskSpec?: { diskTypeId: string; diskSize: number };
    metadata: Labels;
    schedulingPolicy?: { preemptible: boolean };
    placementPolicy?: { placementGroupId: string };
    networkInterfaceSpecs: NetworkInterface[];
    /** Where groups made before network interfaces keep their NAT. */
    v4AddressSpec?: AddressSpec;
    networkSettings?: { type: string };
    containerRuntimeSettings?: { type: string };
  };
  scalePolicy?: {
    fixedScale?: { size: number };
    autoScale?: { minSize: number; maxSize: number; initialSize: number };
  };
  allocationPolicy?: { locations: { zoneId: string; subnetId?: string }[] };
  deployPolicy?: { maxExpansion?: number; maxUnavailable?: number };
  maintenancePolicy?: { autoUpgrade: boolean; autoRepair: boolean; maintenanceWindow?: MaintenanceWindow };
}

export interface NodeGroup extends GroupFields, Resource {
  clusterId: string;
  status: Status;
  createdAt?: string;
  instanceGroupId: string;
  versionInfo?: { currentVersion: string };
}

export interface AccessBinding {
  roleId: string;
  subject: { id: string; type: string };
}

/** One call that changes something. Each answers with a long operation. */
export interface Write {
  service: 'cluster' | 'nodeGroup' | 'serviceAccount' | 'folder' | 'key';
  method: 'create' | 'update' | 'delete' | 'updateAccessBindings';
  body: object;
}
