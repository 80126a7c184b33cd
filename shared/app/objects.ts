// The Kubernetes objects of an app, with the module's names and selector.
import type {
  V1DeploymentSpec,
  V1IngressSpec,
  V1PodDisruptionBudgetSpec,
  V1ServiceSpec,
  V2HorizontalPodAutoscalerSpec,
} from '@kubernetes/client-node';
import { durationMs } from '../duration';
import type { Manifest } from '../workloads/objects';
import { autoscalingOf, type ExposedPort, minReadySeconds, portsOf } from './containers';
import { podTemplateOf, unlessEmpty } from './pod';
import { type App, DEFAULTS, type Port } from './spec';
import { intOrString, MAX_INT32 } from './values';

export const CLASS_ANNOTATION = 'kubernetes.io/ingress.class';
export const AUTOSCALER = 'HorizontalPodAutoscaler';

/** In the order in which they are applied. */
export function objectsOf(app: App): Manifest[] {
  const { name, namespace, disruption_budget } = app;
  const labels = { app: name, 'app.kubernetes.io/name': name, 'app.kubernetes.io/managed-by': 'garboard' };
  const object = (apiVersion: string, kind: string, body: object, metadata?: object): Manifest => ({
    apiVersion,
    kind,
    metadata: { name, namespace, labels, ...metadata },
    ...body,
  });
  const ports = portsOf(app);
  const accountMetadata = { annotations: unlessEmpty(app.service_account_annotations) };
  const objects = [
    object('v1', 'ServiceAccount', { automountServiceAccountToken: true }, accountMetadata),
    ports.length > 0 && object('v1', 'Service', { spec: serviceOf(app, ports) }),
    object('apps/v1', 'Deployment', { spec: deploymentOf(app) }),
    autoscalingOf(app) && object('autoscaling/v2', AUTOSCALER, { spec: autoscalerOf(app) }),
    disruption_budget && object('policy/v1', 'PodDisruptionBudget', { spec: budgetOf(app) }),
    ...ports
      .filter(({ routes }) => routes.length > 0)
      .map((port) => {
        const metadata = { name: ingressName(app, port), annotations: ingressAnnotations(port) };
        return object('networking.k8s.io/v1', 'Ingress', { spec: ingressOf(app, port) }, metadata);
      }),
  ];
  // Through JSON, which drops what is undefined.
  return JSON.parse(JSON.stringify(objects.filter(Boolean))) as Manifest[];
}

export function rolloutTimeoutMs({ rollout_timeout = DEFAULTS.rollout_timeout }: App): number {
  return durationMs(rollout_timeout);
}

function deploymentOf(app: App): V1DeploymentSpec {
  const { strategy: type, max_surge, max_unavailable, replicas } = { ...DEFAULTS, ...app };
  const rollingUpdate = { maxSurge: intOrString(max_surge), maxUnavailable: intOrString(max_unavailable) };
  return {
    replicas: autoscalingOf(app) ? undefined : replicas,
    // It cannot change, so it stays the module's.
    selector: { matchLabels: { app: app.name } },
    // Always stated: if the server had filled it in, it would refuse a later switch to Recreate.
    strategy: type === 'Recreate' ? { type } : { type, rollingUpdate },
    minReadySeconds: minReadySeconds(app),
    progressDeadlineSeconds: Math.min(Math.ceil(rolloutTimeoutMs(app) / 1000), MAX_INT32),
    revisionHistoryLimit: 10,
    template: podTemplateOf(app),
  };
}

function serviceOf({ name }: App, ports: ExposedPort[]): V1ServiceSpec {
  return {
    type: 'ClusterIP',
    selector: { app: name },
    ports: ports.map(({ number: port, protocol }) => ({
      name: `${protocol.toLowerCase()}-${port}`,
      port,
      targetPort: port,
      protocol,
    })),
  };
}

function autoscalerOf({ name, hpa }: App): V2HorizontalPodAutoscalerSpec {
  const { min_replicas, max_replicas } = { ...DEFAULTS, ...hpa };
  const targets = unlessEmpty({ cpu: hpa?.target_cpu, memory: hpa?.target_memory }) ?? { cpu: DEFAULTS.target_cpu };
  return {
    scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name },
    minReplicas: min_replicas,
    maxReplicas: max_replicas,
    metrics: Object.entries(targets)
      .filter(([, percent]) => percent)
      .map(([resource, averageUtilization]) => ({
        type: 'Resource',
        resource: { name: resource, target: { type: 'Utilization', averageUtilization } },
      })),
  };
}

function budgetOf({
  name,
  disruption_budget: { min_available, max_unavailable } = {},
}: App): V1PodDisruptionBudgetSpec {
  return {
    selector: { matchLabels: { app: name } },
    minAvailable: min_available && intOrString(min_available),
    maxUnavailable: max_unavailable && intOrString(max_unavailable),
  };
}

function ingressName({ name }: App, { container, number }: ExposedPort): string {
  return `${name}-${container.name}-${number}`;
}

function ingressAnnotations(port: Port): Record<string, string | undefined> | undefined {
  return unlessEmpty({
    'cert-manager.io/issuer': port.cert_manager_issuer,
    'cert-manager.io/cluster-issuer': port.cert_manager_cluster_issuer,
    ...port.ingress_annotations,
    // It is deprecated, so it becomes `ingressClassName`.
    [CLASS_ANNOTATION]: undefined,
  });
}

function hasTls(port: Port): boolean {
  return Boolean(port.cert_manager_issuer ?? port.cert_manager_cluster_issuer ?? port.tls_secret_name);
}

function ingressOf(app: App, port: ExposedPort): V1IngressSpec {
  const preset = port.default_ingress_annotations === 'traefik' ? 'traefik' : undefined;
  const backend = { service: { name: app.name, port: { number: port.number } } };
  const typeOf = (path: string): string =>
    port.path_type ?? (/[*()[\]|^$?+]/.test(path) ? 'ImplementationSpecific' : 'Prefix');
  const secretName = port.tls_secret_name ?? ingressName(app, port);
  return {
    ingressClassName: port.ingress_annotations?.[CLASS_ANNOTATION] ?? port.ingress_class ?? preset,
    rules: port.routes.map(([host, paths]) => ({
      host,
      http: { paths: paths.map((path) => ({ path, pathType: typeOf(path), backend })) },
    })),
    tls: hasTls(port) ? [{ hosts: port.routes.map(([host]) => host), secretName }] : undefined,
  };
}

export interface Addresses {
  /** Unset if it has no ports. It resolves in every pod, whatever the cluster's domain. */
  dns_name?: string;
  ports: { port: number; protocol: string }[];
  urls: string[];
}

export function addressesOf(app: App): Addresses {
  const ports = portsOf(app);
  return {
    dns_name: ports.length > 0 ? `${app.name}.${app.namespace}.svc` : undefined,
    ports: ports.map(({ number, protocol }) => ({ port: number, protocol })),
    urls: ports.flatMap((port) =>
      port.routes.flatMap(([host, paths]) =>
        paths.map((path) => `${hasTls(port) ? 'https' : 'http'}://${host}${path}`),
      ),
    ),
  };
}
