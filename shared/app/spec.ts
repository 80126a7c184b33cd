// An app as its document states it, under the Terraform module's names.
export interface Port {
  protocol: 'TCP' | 'UDP' | 'SCTP';
  ingress?: string | Record<string, string | string[]>;
  path?: string;
  path_type?: 'Prefix' | 'Exact' | 'ImplementationSpecific';
  default_ingress_annotations?: 'none' | 'traefik';
  ingress_class?: string;
  ingress_annotations?: Record<string, string>;
  cert_manager_issuer?: string;
  cert_manager_cluster_issuer?: string;
  tls_secret_name?: string;
}

export const PROBE_TYPES = ['http_get', 'tcp_socket', 'exec'] as const;

export interface Probe {
  type?: (typeof PROBE_TYPES)[number];
  http_get?: {
    path?: string;
    port: number;
    host?: string;
    scheme?: string;
    http_header?: { name: string; value: string }[];
  };
  tcp_socket?: { port: number; host?: string };
  exec?: { command: string[] };
  initial_delay_seconds?: number;
  timeout_seconds?: number;
  period_seconds?: number;
  failure_threshold?: number;
  success_threshold?: number;
}

export interface Mount {
  mount_path: string;
  sub_path?: string;
  read_only?: boolean;
}

interface Identity {
  run_as_user?: number;
  run_as_group?: number;
  run_as_non_root?: boolean;
}

export interface SecurityContext extends Identity {
  read_only_root_filesystem?: boolean;
  allow_privilege_escalation?: boolean;
  privileged?: boolean;
  capabilities?: { add?: string[]; drop?: string[] };
}

export interface ContainerInputs {
  ports?: Record<string, Port>;
  environment_variables?: Record<string, string>;
  environment_variables_from_secret?: Record<string, { secret_name: string; secret_key: string }>;
  env_from?: { secret_name?: string; config_map_name?: string; prefix?: string }[];
  resources_requests?: Record<string, string>;
  resources_limits?: Record<string, string>;
  readiness_probes?: Probe;
  liveness_probes?: Probe;
  startup_probes?: Probe;
  volume_mounts?: Record<string, Mount>;
  volumes_mounts_from_config_map?: Record<string, Mount>;
  volumes_mounts_from_secret?: Record<string, Mount>;
  volumes_mounts_from_empty_dir?: Record<string, { mount_path: string; medium?: string; size_limit?: string }>;
  security_context?: SecurityContext;
}

export const PROBE_INPUTS = ['readiness_probes', 'liveness_probes', 'startup_probes'] as const;
/** In the order of the pod's volumes. */
export const MOUNT_INPUTS = [
  'volume_mounts',
  'volumes_mounts_from_config_map',
  'volumes_mounts_from_secret',
  'volumes_mounts_from_empty_dir',
] as const;
export const CONTAINER_INPUTS: (keyof ContainerInputs)[] = [
  'ports',
  'environment_variables',
  'environment_variables_from_secret',
  'env_from',
  'resources_requests',
  'resources_limits',
  ...PROBE_INPUTS,
  ...MOUNT_INPUTS,
  'security_context',
];

export interface Expression {
  key: string;
  operator: string;
  values?: string[];
}

export interface NodeTerm {
  match_expressions: Expression[];
}

export interface NodeAffinity {
  required_during_scheduling_ignored_during_execution?: { node_selector_term: NodeTerm[] }[];
  preferred_during_scheduling_ignored_during_execution?: { weight: number; preference: NodeTerm }[];
}

export interface PodTerm {
  label_selector: { match_labels?: Record<string, string>; match_expressions?: Expression[] };
  namespaces?: string[];
  topology_key: string;
}

export interface PodAffinity {
  required_during_scheduling_ignored_during_execution?: PodTerm[];
  preferred_during_scheduling_ignored_during_execution?: { weight: number; pod_affinity_term: PodTerm }[];
}

export interface Toleration {
  key?: string;
  operator?: 'Equal' | 'Exists';
  value?: string;
  effect?: string;
  toleration_seconds?: number;
}

export interface Autoscaling {
  /** The text stays text: the module took it for off. */
  enabled?: boolean | 'true';
  target_cpu?: number;
  target_memory?: number;
  min_replicas?: number;
  max_replicas?: number;
}

export interface PodInputs {
  /** In a document of its own, that document's name by default. */
  name?: string;
  namespace: string;
  create_namespace?: boolean;
  args?: string[] | Record<string, string[]>;
  command?: string[] | Record<string, string[]>;
  replicas?: number;
  strategy?: 'RollingUpdate' | 'Recreate';
  max_surge?: string;
  max_unavailable?: string;
  min_ready_seconds?: number;
  rollout_timeout?: string;
  image_pull_policy?: string;
  image_pull_secrets?: string[];
  annotations?: Record<string, string>;
  service_account_annotations?: Record<string, string>;
  inject_linkerd?: boolean;
  host_aliases?: Record<string, string[]>;
  node_selector?: Record<string, string>;
  node_affinity?: NodeAffinity;
  pod_affinity?: PodAffinity;
  pod_anti_affinity?: PodAffinity;
  tolerations?: Toleration[];
  pod_security_context?: Identity & { fs_group?: number; seccomp_profile?: { type: string } };
  hpa?: Autoscaling;
  disruption_budget?: { min_available?: string; max_unavailable?: string };
}

type ByContainer = { [Key in keyof ContainerInputs]?: Record<string, ContainerInputs[Key]> };

export type AppSpec = PodInputs &
  (({ image: string } & ContainerInputs) | ({ image: Record<string, string> } & ByContainer));

export type App = AppSpec & { name: string };

export interface AppDocument {
  kind: 'app';
  name: string;
  /** Absent only in a document that was parsed offline. */
  cluster?: string;
  spec: AppSpec;
  adopt?: boolean;
}

export const DEFAULTS = {
  replicas: 1,
  strategy: 'RollingUpdate',
  max_surge: '25%',
  max_unavailable: '25%',
  rollout_timeout: '10m',
  image_pull_policy: 'IfNotPresent',
  target_cpu: 80,
  min_replicas: 2,
  max_replicas: 6,
} as const;

export function appOf({ name, spec }: AppDocument): App {
  return { name, ...spec };
}
