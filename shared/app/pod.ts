// The pod template. It follows the module field by field, so that adopting an app need not restart it.
import type { V1Affinity, V1Container, V1PodTemplateSpec, V1Probe, V1Volume } from '@kubernetes/client-node';
import { digestOf, isRecord } from '../json';
import { isDnsLabel } from '../kubernetes/syntax';
import { sortedSet } from '../lists';
import { PROBE_DEFAULTS } from './container-schema';
import { type Container, containersOf, inOrder, resourcesOf, typeOfProbe } from './containers';
import { type App, DEFAULTS, type Mount, MOUNT_INPUTS, type Probe } from './spec';

const LINKERD = {
  'linkerd.io/inject': 'enabled',
  'config.linkerd.io/proxy-cpu-request': '0.2',
  'config.linkerd.io/proxy-cpu-limit': '0.75',
  'config.linkerd.io/proxy-memory-request': '128Mi',
  'config.linkerd.io/proxy-memory-limit': '768Mi',
};

type MountInput = (typeof MOUNT_INPUTS)[number];
type AnyMount = Mount & { medium?: string; size_limit?: string };

const VOLUME_SOURCES: Record<MountInput, (name: string, mount: AnyMount) => Omit<V1Volume, 'name'>> = {
  volume_mounts: (claimName) => ({ persistentVolumeClaim: { claimName } }),
  volumes_mounts_from_config_map: (name) => ({ configMap: { name } }),
  volumes_mounts_from_secret: (secretName) => ({ secret: { secretName } }),
  volumes_mounts_from_empty_dir: (_name, { medium, size_limit }) => ({ emptyDir: { medium, sizeLimit: size_limit } }),
};

export function unlessEmpty<T extends object>(value: T | undefined): T | undefined {
  return Object.values(value ?? {}).some((item) => item !== undefined) ? value : undefined;
}

/** Terraform's blocks have the API's fields in snake case. The keys of `match_labels` are the user's. */
function inCamelCase<T>(value: unknown): T {
  if (Array.isArray(value)) return value.map(inCamelCase) as T;
  if (!isRecord(value)) return value as T;
  const entries = Object.entries(value).map(([key, item]) => [
    key.replace(/_(.)/g, (_match, letter: string) => letter.toUpperCase()),
    key === 'match_labels' ? item : inCamelCase(item),
  ]);
  return Object.fromEntries(entries) as T;
}

export function podTemplateOf(app: App): V1PodTemplateSpec {
  const containers = containersOf(app);
  const volumes = volumesOf(containers);
  return {
    metadata: {
      labels: { app: app.name },
      annotations: unlessEmpty({ ...(app.inject_linkerd && LINKERD), ...app.annotations }),
    },
    spec: {
      serviceAccountName: app.name,
      automountServiceAccountToken: true,
      restartPolicy: 'Always',
      terminationGracePeriodSeconds: 30,
      dnsPolicy: 'ClusterFirst',
      imagePullSecrets: unlessEmpty(sortedSet(app.image_pull_secrets).map((name) => ({ name }))),
      hostAliases: unlessEmpty(inOrder(app.host_aliases).map(([ip, hostnames]) => ({ ip, hostnames }))),
      nodeSelector: unlessEmpty(app.node_selector),
      affinity: affinityOf(app),
      tolerations: inCamelCase(unlessEmpty(app.tolerations)),
      securityContext: inCamelCase(unlessEmpty(app.pod_security_context)),
      containers: containers.map((container) => containerOf(app, container, volumes)),
      volumes: unlessEmpty([...volumes.values()]),
    },
  };
}

/** One for each input and source. It has the source's name where that is legal and free. */
function volumesOf(containers: Container[]): Map<string, V1Volume> {
  const volumes = new Map<string, V1Volume>();
  for (const input of MOUNT_INPUTS) {
    for (const [source, mount] of containers.flatMap((container) => inOrder<AnyMount>(container[input]))) {
      const id = `${input}/${source}`;
      if (volumes.has(id)) continue;
      const usable = isDnsLabel(source) && ![...volumes.values()].some(({ name }) => name === source);
      const name = usable ? source : `${source.replaceAll('.', '-').slice(0, 54)}-${digestOf(id).slice(0, 8)}`;
      volumes.set(id, { name, ...VOLUME_SOURCES[input](source, mount) });
    }
  }
  return volumes;
}

function containerOf(app: App, container: Container, volumes: Map<string, V1Volume>): V1Container {
  const env = [
    ...inOrder(container.environment_variables).map(([name, value]) => ({ name, value })),
    ...inOrder(container.environment_variables_from_secret).map(([name, { secret_name, secret_key }]) => ({
      name,
      valueFrom: { secretKeyRef: { name: secret_name, key: secret_key } },
    })),
  ];
  const envFrom = container.env_from?.map(({ prefix, secret_name, config_map_name }) => ({
    prefix,
    ...(secret_name ? { secretRef: { name: secret_name } } : { configMapRef: { name: config_map_name } }),
  }));
  const ports = inOrder(container.ports).map(([number, { protocol }]) => ({ containerPort: Number(number), protocol }));
  const mounts = MOUNT_INPUTS.flatMap((input) =>
    inOrder<AnyMount>(container[input]).map(([source, { mount_path, sub_path, read_only }]) => ({
      name: (volumes.get(`${input}/${source}`) as V1Volume).name,
      mountPath: mount_path,
      subPath: sub_path,
      readOnly: read_only ?? input !== 'volumes_mounts_from_empty_dir',
    })),
  );
  return {
    name: container.name,
    image: container.image,
    imagePullPolicy: app.image_pull_policy ?? DEFAULTS.image_pull_policy,
    command: unlessEmpty(container.command),
    args: unlessEmpty(container.args),
    env: unlessEmpty(env),
    envFrom: unlessEmpty(envFrom),
    ports: unlessEmpty(ports),
    resources: resourcesOf(container),
    readinessProbe: probeOf(container.readiness_probes),
    livenessProbe: probeOf(container.liveness_probes),
    startupProbe: probeOf(container.startup_probes),
    volumeMounts: unlessEmpty(mounts),
    securityContext: inCamelCase(unlessEmpty(container.security_context)),
  };
}

function probeOf(probe: Probe = {}): V1Probe | undefined {
  const { type: _given, http_get, tcp_socket, exec, ...timing } = probe;
  const type = typeOfProbe(probe);
  const { http_header, ...request } = http_get ?? {};
  const handlers = { http_get: { ...request, http_headers: unlessEmpty(http_header) }, tcp_socket, exec };
  return type && inCamelCase({ [type]: handlers[type], ...PROBE_DEFAULTS, ...timing });
}

function affinityOf({ node_affinity = {}, pod_affinity, pod_anti_affinity }: App): V1Affinity | undefined {
  const [required] = node_affinity.required_during_scheduling_ignored_during_execution ?? [];
  const nodeAffinity = {
    ...node_affinity,
    required_during_scheduling_ignored_during_execution: required && {
      node_selector_terms: required.node_selector_term,
    },
  };
  return inCamelCase(
    unlessEmpty({
      node_affinity: unlessEmpty(nodeAffinity),
      pod_affinity: unlessEmpty(pod_affinity),
      pod_anti_affinity: unlessEmpty(pod_anti_affinity),
    }),
  );
}
