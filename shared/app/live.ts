// What an app's object takes from the live one, so that an adopted app goes on as it was.
import type { V1Deployment, V1Ingress } from '@kubernetes/client-node';
import { isRecord } from '../json';
import type { Manifest } from '../workloads/objects';
import { portsOf } from './containers';
import type { App } from './spec';

/** Terraform's provider states these defaults, and the server keeps them. Dropping one would restart the pods. */
const STATED_DEFAULTS = new Map<string, unknown>([
  ['enableServiceLinks', true],
  ['shareProcessNamespace', false],
  ['optional', false],
  ['mountPropagation', 'None'],
]);
const RESTARTED_AT = 'kubectl.kubernetes.io/restartedAt';

export function fittedTo(live: Manifest, wanted: Manifest, app: App): Manifest {
  if (wanted.kind === 'Deployment') return withStatedDefaults(wanted, live) as Manifest;
  return wanted.kind === 'Ingress' ? withLivePathTypes(wanted, live, app) : wanted;
}

function withStatedDefaults(wanted: unknown, live: unknown): unknown {
  if (Array.isArray(wanted) && Array.isArray(live)) {
    const namesake = (item: unknown): unknown =>
      live.find((it) => isRecord(it) && isRecord(item) && it.name === item.name);
    return wanted.map((item) => withStatedDefaults(item, namesake(item)));
  }
  if (!isRecord(wanted) || !isRecord(live)) return wanted;
  return Object.fromEntries([
    ...Object.entries(live).filter(([key, value]) => STATED_DEFAULTS.get(key) === value),
    ...Object.entries(wanted).map(([key, value]) => [key, withStatedDefaults(value, live[key])]),
  ]);
}

function withLivePathTypes(wanted: Manifest, live: Manifest, app: App): Manifest {
  const fitted = structuredClone(wanted);
  const pathsOf = (
    ingress: Manifest,
  ): [string, { pathType: string; backend: { service?: { port?: { number?: number } } } }][] =>
    ((ingress as V1Ingress).spec?.rules ?? []).flatMap(({ host, http }) =>
      (http?.paths ?? []).map((it): [string, typeof it] => [`${host}${it.path || '/'}`, it]),
    );
  const livePaths = new Map(pathsOf(live));
  const stated = portsOf(app).flatMap(({ number, path_type }) => (path_type ? [number] : []));
  for (const [id, path] of pathsOf(fitted)) {
    const isOpen = !stated.some((number) => number === path.backend.service?.port?.number);
    if (isOpen && livePaths.get(id)?.pathType === 'ImplementationSpecific') path.pathType = 'ImplementationSpecific';
  }
  return fitted;
}

/** What takes the place of an object that is adopted. Unlike an apply, it drops what the document lacks. */
export function replacementOf(live: Manifest, wanted: Manifest): Manifest {
  const { labels, annotations } = wanted.metadata;
  const metadata = {
    ...live.metadata,
    labels: { ...live.metadata.labels, ...labels },
    // Those of an Ingress are its settings. Those of other objects are mostly other programs' notes.
    annotations: { ...(wanted.kind !== 'Ingress' && live.metadata.annotations), ...annotations },
  };
  if (wanted.kind === 'ServiceAccount') return { ...live, ...wanted, metadata };
  const replacement = structuredClone({ ...wanted, metadata });
  const [before, after] = [(live as V1Deployment).spec, (replacement as V1Deployment).spec];
  if (wanted.kind !== 'Deployment' || !after?.template.metadata) return replacement;
  after.replicas ??= before?.replicas;
  const restartedAt = before?.template.metadata?.annotations?.[RESTARTED_AT];
  const template = after.template.metadata;
  if (restartedAt) template.annotations = { [RESTARTED_AT]: restartedAt, ...template.annotations };
  return replacement;
}
