// Rules that span several inputs of an app. With the schema's, they refuse what the Kubernetes API would.
import { formatPath, invalidAt, quoted, warningAt } from '../document/findings';
import type { Failure, Path } from '../errors';
import { sameJson } from '../json';
import { isDnsSubdomain, MAX_ANNOTATION_BYTES } from '../kubernetes/syntax';
import {
  autoscalingOf,
  type Container,
  containersOf,
  type ExposedPort,
  inOrder,
  minReadySeconds,
  portsOf,
  resourcesOf,
  typeOfProbe,
} from './containers';
import { CLASS_ANNOTATION, rolloutTimeoutMs } from './objects';
import { type App, DEFAULTS, MOUNT_INPUTS, PROBE_INPUTS, PROBE_TYPES } from './spec';
import { amountOf } from './values';

type Finding = [path: Path, cause: string, remedy?: string];

/** `at` is where the app stands in its document. */
export function checkApp(app: App, at: Path): Failure[] {
  const findings = [
    ...podFaults(app),
    ...containersOf(app).flatMap((it) => [...containerFaults(it)]),
    ...portFaults(app),
  ];
  return findings.map(([path, cause, remedy]) => invalidAt([...at, ...path], cause, remedy));
}

function* podFaults(app: App): Generator<Finding> {
  const containers = containersOf(app);
  const names = containers.map(({ name }) => name);
  if (names.length === 0) yield [['image'], 'names no container'];
  for (const input of ['args', 'command'] as const) {
    const words = app[input] ?? {};
    const remedy = `The containers are: ${names.join(', ')}`;
    if (!Array.isArray(words)) {
      for (const key of Object.keys(words))
        if (!names.includes(key)) yield [[input, key], 'is not a container', remedy];
    } else if (words.length > 0 && !names.includes(app.name)) {
      yield [[input], 'must be keyed by container, as image is', remedy];
    }
  }

  const { strategy, max_surge, max_unavailable } = { ...DEFAULTS, ...app };
  if (strategy !== 'Recreate' && parseInt(max_surge) + parseInt(max_unavailable) === 0) {
    yield [['max_surge'], 'is 0, as is max_unavailable, so no pod could be replaced', 'Raise one of them'];
  }
  if (rolloutTimeoutMs(app) <= minReadySeconds(app) * 1000) {
    yield [['rollout_timeout'], `must be longer than min_ready_seconds, which is ${minReadySeconds(app)}`];
  }
  const { min = 0, max = 0 } = autoscalingOf(app) ?? {};
  if (min > max) yield [['hpa'], `min_replicas is ${min}, above max_replicas, which is ${max}`];
  if (app.disruption_budget && Object.keys(app.disruption_budget).length !== 1) {
    yield [['disruption_budget'], 'takes either min_available or max_unavailable'];
  }
  for (const input of ['annotations', 'service_account_annotations'] as const) yield* sizeFaults([input], app[input]);

  const scratch = containers.flatMap((container) =>
    inOrder(container.volumes_mounts_from_empty_dir).map(([name, { mount_path, ...volume }]) => ({
      container,
      name,
      volume,
    })),
  );
  for (const { container, name, volume } of scratch) {
    if (sameJson(volume, scratch.find((it) => it.name === name)?.volume)) continue;
    yield [
      [...container.pathOf('volumes_mounts_from_empty_dir'), name],
      'has another medium or size_limit in another container',
    ];
  }
}

function* sizeFaults(path: Path, annotations = {}): Generator<Finding> {
  if (Buffer.byteLength(JSON.stringify(annotations)) > MAX_ANNOTATION_BYTES)
    yield [path, 'is over the limit of 256 KiB'];
}

function* containerFaults(container: Container): Generator<Finding> {
  const { pathOf, environment_variables = {}, security_context: security } = container;
  for (const name of Object.keys(container.environment_variables_from_secret ?? {})) {
    if (!Object.hasOwn(environment_variables, name)) continue;
    yield [[...pathOf('environment_variables_from_secret'), name], 'is also in environment_variables', 'Remove one'];
  }
  for (const [index, { secret_name, config_map_name }] of (container.env_from ?? []).entries()) {
    if (!secret_name === !config_map_name)
      yield [[...pathOf('env_from'), index], 'takes either secret_name or config_map_name'];
  }

  const mounted = new Map<string, Path>();
  for (const input of MOUNT_INPUTS) {
    for (const [source, { mount_path }] of inOrder<{ mount_path: string }>(container[input])) {
      const path = [...pathOf(input), source];
      const place = mount_path.replace(/\/+$/, '');
      const first = mounted.get(place);
      if (!first) mounted.set(place, path);
      else
        yield [
          [...path, 'mount_path'],
          `${quoted(mount_path)} is also the mount path of ${formatPath(first)}`,
          'Give each mount a path of its own',
        ];
    }
  }

  const gainsRights = security?.privileged || security?.capabilities?.add?.includes('CAP_SYS_ADMIN');
  if (gainsRights && security?.allow_privilege_escalation === false) {
    yield [
      [...pathOf('security_context'), 'allow_privilege_escalation'],
      'cannot be false with privileged or CAP_SYS_ADMIN',
    ];
  }
  yield* resourceFaults(container);
  yield* probeFaults(container);
}

function* resourceFaults(container: Container): Generator<Finding> {
  const { requests, limits } = resourcesOf(container);
  for (const [name, limit] of Object.entries(limits)) {
    const [ofLimit, ofRequest] = [container.pathOf('resources_limits'), container.pathOf('resources_requests')];
    if (name.includes('/') && !/^\d+$/.test(limit)) yield [[...ofLimit, name], 'must be a whole number'];
    const request = requests[name];
    if (request === undefined || amountOf(request) <= amountOf(limit)) continue;
    if (container.resources_requests?.[name] === undefined) {
      yield [
        [...ofLimit, name],
        `${limit} is below the default request of ${request}`,
        `Set ${formatPath([...ofRequest, name])} too`,
      ];
    } else {
      const which = container.resources_limits?.[name] === undefined ? 'the default limit' : 'the limit';
      yield [
        [...ofRequest, name],
        `${request} is above ${which} of ${limit}`,
        `Raise ${formatPath([...ofLimit, name])}, or set it to none`,
      ];
    }
  }
}

function* probeFaults(container: Container): Generator<Finding> {
  for (const input of PROBE_INPUTS) {
    const [probe = {}, path] = [container[input], container.pathOf(input)];
    if (Object.keys(probe).length === 0) continue;
    const type = typeOfProbe(probe);
    if (!type) yield [path, `needs one of ${PROBE_TYPES.join(', ')}`];
    else if (!probe[type]) yield [[...path, type], `is required, as type is ${type}`];
    else if (!probe.type && PROBE_TYPES.some((other) => other !== type && probe[other])) {
      yield [[...path, 'type'], 'is required where there are several blocks'];
    }
    if (type === 'exec' && probe.exec?.command.length === 0) yield [[...path, 'exec', 'command'], 'must not be empty'];
    if (input !== 'readiness_probes' && (probe.success_threshold ?? 1) > 1) {
      yield [[...path, 'success_threshold'], 'must be 1, except in a readiness probe'];
    }
  }
}

function pathOfPort({ container, number }: ExposedPort): Path {
  return [...container.pathOf('ports'), String(number)];
}

function* portFaults(app: App): Generator<Finding> {
  const ports = portsOf(app);
  if (ports.length > 0 && /^\d/.test(app.name)) yield [['name'], 'must begin with a letter, as it names a Service'];
  for (const port of ports) {
    const path = pathOfPort(port);
    const first = ports.find(({ number, protocol }) => number === port.number && protocol === port.protocol);
    if (first !== port)
      yield [
        path,
        `is also a port of the container ${first?.container.name}`,
        'The containers of a pod share its ports',
      ];
    if (port.routes.length === 0) continue;
    if (port.protocol !== 'TCP') yield [[...path, 'ingress'], 'needs a TCP port'];
    for (const [host, paths] of port.routes) if (paths.length === 0) yield [[...path, 'ingress', host], 'has no path'];
    if (port.cert_manager_issuer && port.cert_manager_cluster_issuer) {
      yield [path, 'takes either cert_manager_issuer or cert_manager_cluster_issuer'];
    }
    const annotated = port.ingress_annotations?.[CLASS_ANNOTATION];
    const ofAnnotation = [...path, 'ingress_annotations', CLASS_ANNOTATION];
    if (annotated !== undefined && !isDnsSubdomain(annotated))
      yield [ofAnnotation, 'is not the name of an IngressClass'];
    else if (annotated && port.ingress_class && annotated !== port.ingress_class)
      yield [ofAnnotation, 'differs from ingress_class'];
    yield* sizeFaults([...path, 'ingress_annotations'], port.ingress_annotations);
  }
}

export function appWarnings(app: App, at: Path): string[] {
  return [...idleInputs(app), ...oldLabels(app), ...tightBudget(app)].map(([path, message]) =>
    warningAt([...at, ...path], message),
  );
}

function* idleInputs(app: App): Generator<Finding> {
  const { hpa } = app;
  if (hpa?.enabled === 'true') {
    yield [['hpa', 'enabled'], 'is text, which leaves the autoscaler off, as in the module. Write true without quotes'];
  } else if (hpa && hpa.enabled === undefined && Object.keys(hpa).length > 0) {
    yield [['hpa'], 'has no effect without enabled: true'];
  }
  if (autoscalingOf(app) && app.replicas !== undefined) yield [['replicas'], 'has no effect while hpa is enabled'];
  for (const input of ['max_surge', 'max_unavailable'] as const) {
    if (app.strategy === 'Recreate' && app[input]) yield [[input], 'has no effect with the strategy Recreate'];
  }
  for (const port of portsOf(app)) {
    const { number, container, routes, protocol, ingress, ...settings } = port;
    const [given, path] = [Object.keys(settings), pathOfPort(port)];
    if (routes.length === 0) for (const key of given) yield [[...path, key], 'has no effect without ingress'];
    else if (port.path && typeof ingress !== 'string')
      yield [[...path, 'path'], 'has no effect, as ingress gives the paths'];
  }
  for (const container of containersOf(app)) {
    for (const input of PROBE_INPUTS) {
      const probe = container[input];
      for (const block of PROBE_TYPES.filter((it) => probe?.[it] && it !== probe.type && probe.type)) {
        yield [[...container.pathOf(input), block], `has no effect, as type is ${probe?.type}`];
      }
    }
  }
}

function* tightBudget(app: App): Generator<Finding> {
  const { min_available, max_unavailable } = app.disruption_budget ?? {};
  const pods = autoscalingOf(app)?.min ?? app.replicas ?? DEFAULTS.replicas;
  const countOf = (share: string): number => Math.ceil((parseInt(share) * (share.endsWith('%') ? pods : 100)) / 100);
  const spare = min_available ? pods - countOf(min_available) : countOf(max_unavailable ?? '1');
  if (pods === 0 || spare > 0) return;
  yield [
    ['disruption_budget'],
    `spares no pod of ${pods}, so it blocks every drain. Run more pods, or use max_unavailable: 1`,
  ];
}

/** The API takes these without a word, and current nodes may lack them. */
function* oldLabels(app: App): Generator<Finding> {
  for (const input of ['node_selector', 'node_affinity', 'pod_affinity', 'pod_anti_affinity'] as const) {
    const found = JSON.stringify(app[input] ?? {}).match(/(?<=")(failure-domain\.)?beta\.kubernetes\.io\/[\w-]+/g);
    for (const label of new Set(found)) {
      const current = label
        .replace('failure-domain.beta.', 'topology.')
        .replace(/^beta\.(?=.*instance)/, 'node.')
        .replace('beta.', '');
      yield [[input], `the label ${label} is deprecated. Nodes now have ${current}`];
    }
  }
}
