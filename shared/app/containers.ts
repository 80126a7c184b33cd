// An app's containers, whichever form its inputs have, in the order in which Terraform walks them.
import type { Path } from '../errors';
import { DEFAULT_LIMITS, DEFAULT_REQUESTS, NO_LIMIT } from './container-schema';
import { type App, CONTAINER_INPUTS, type ContainerInputs, DEFAULTS, type Port, type Probe, PROBE_TYPES } from './spec';

export interface Container extends ContainerInputs {
  name: string;
  image: string;
  args?: string[];
  command?: string[];
  /** Where one of its inputs stands in the app. */
  pathOf(input: keyof ContainerInputs): Path;
}

/** Sorted as text, so that `1000` comes before `80`. A pod template in another order would be a rollout. */
export function inOrder<T>(table: Record<string, T> = {}): [string, T][] {
  return Object.entries(table).sort(([a], [b]) => (a < b ? -1 : 1));
}

export function containersOf(app: App): Container[] {
  const isSingle = typeof app.image === 'string';
  const images = typeof app.image === 'string' ? { [app.name]: app.image } : app.image;
  return inOrder(images).map(([name, image]) => {
    const own = (table: unknown): unknown => new Map(Object.entries(table ?? {})).get(name);
    const wordsIn = (input: App['args']): string[] | undefined =>
      own(Array.isArray(input) ? { [app.name]: input } : input) as string[] | undefined;
    return {
      ...Object.fromEntries(CONTAINER_INPUTS.map((input) => [input, isSingle ? app[input] : own(app[input])])),
      name,
      image,
      args: wordsIn(app.args),
      command: wordsIn(app.command),
      pathOf: (input) => (isSingle ? [input] : [input, name]),
    };
  });
}

export interface ExposedPort extends Port {
  number: number;
  container: Container;
  /** Paths by host. Empty if it has no Ingress. */
  routes: [host: string, paths: string[]][];
}

export function portsOf(app: App): ExposedPort[] {
  return containersOf(app).flatMap((container) =>
    inOrder(container.ports).map(([number, port]) => {
      const { ingress, path = '/' } = port;
      const routes = inOrder(typeof ingress === 'string' ? { [ingress]: path } : ingress).map(
        ([host, paths]): [string, string[]] => [host, [paths].flat().map((it) => it || '/')],
      );
      return { ...port, number: Number(number), container, routes };
    }),
  );
}

export function resourcesOf(container: Container): Record<'requests' | 'limits', Record<string, string>> {
  const limits = Object.entries({ ...DEFAULT_LIMITS, ...container.resources_limits });
  return {
    requests: { ...DEFAULT_REQUESTS, ...container.resources_requests },
    limits: Object.fromEntries(limits.filter(([, limit]) => limit !== NO_LIMIT)),
  };
}

/** Unset for `{}`, which is how the module's users say that there is no probe. */
export function typeOfProbe(probe: Probe = {}): Probe['type'] {
  return probe.type ?? PROBE_TYPES.find((type) => probe[type]);
}

export function autoscalingOf({ hpa }: App): { min: number; max: number } | undefined {
  if (hpa?.enabled !== true) return undefined;
  return { min: hpa.min_replicas ?? DEFAULTS.min_replicas, max: hpa.max_replicas ?? DEFAULTS.max_replicas };
}

/** With no readiness probe, a container that crashes at once is ready for a moment, and the old pods would go. */
export function minReadySeconds(app: App): number {
  return app.min_ready_seconds ?? (containersOf(app).some((it) => typeOfProbe(it.readiness_probes)) ? 0 : 2);
}
