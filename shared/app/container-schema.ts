// The inputs that belong to one container.
import * as z from 'zod';
import { either, list, map, object, optional } from '../document/structures';
import { boolean, converting, host, oneOf, parsed, port, Refusal, text } from '../document/values';
import { isRecord } from '../json';
import { isDnsSubdomain, isQualifiedName } from '../kubernetes/syntax';
import { parseIp } from '../network';
import { markArguments, markNamed } from './passwords';
import type { ContainerInputs, Mount, Port, Probe, SecurityContext } from './spec';
import { amountOf, annotations, count, dataKey, following, labelName, objectName, rule } from './values';

export const NO_LIMIT = 'none';
export const PROBE_DEFAULTS = { initial_delay_seconds: 5, timeout_seconds: 5, period_seconds: 5, failure_threshold: 3 };
export const DEFAULT_REQUESTS = { cpu: '0.1', memory: '128Mi' };
export const DEFAULT_LIMITS = { cpu: '0.2', memory: '256Mi' };

export function words(): z.ZodType<string[]> {
  const refusal = new Refusal('must be a list, not text', 'For a shell command, write ["sh", "-c", "..."]');
  return z.preprocess(
    converting((value) => (typeof value === 'string' ? refusal : value)),
    list(text()).transform(markArguments),
  );
}

const variableName = rule(
  (name) => /^[-._a-zA-Z][-.\w]*$/.test(name) && !/^\.(\.|$)/.test(name),
  'a valid name for a variable',
  'Use letters, digits, underscores, hyphens and dots, and no digit first',
);

const ingressHost = rule(
  (name) => isDnsSubdomain(name.replace(/^\*\./, 'x.')) && !parseIp(name) && !/^[\d.]+$/.test(name),
  'a host name',
  'Give a DNS name in lower case, with no scheme or port',
);

function portSchema(): z.ZodType<Port> {
  const path = parsed(
    (value) => (/^(\/|$)/.test(value) && !/\/\/|\/\.\.?(\/|$)|%2f|\s/i.test(value) ? value : undefined),
    'a path',
    'Start it with a slash, and use no //, /./, /../, %2f or space',
  );
  const paths = either(Array.isArray, list(path), path);
  const bareHost = following((name) => (name === '' ? undefined : ingressHost(name)));
  return object(
    {
      protocol: z
        .preprocess((value) => (typeof value === 'string' ? value.toUpperCase() : value), oneOf(['TCP', 'UDP', 'SCTP']))
        .describe('The protocol.'),
      ingress: optional(
        either(isRecord, map(paths, { checkKey: ingressHost }), bareHost),
        'Makes an Ingress: a map from each host to a path or a list of paths, or one host.',
      ),
      path: optional(path, 'The path, when `ingress` is one host.', '/'),
      path_type: optional(
        oneOf(['Prefix', 'Exact', 'ImplementationSpecific']),
        'How paths match. By default `Prefix`, but `ImplementationSpecific` for a pattern or where the live Ingress has it.',
      ),
      default_ingress_annotations: optional(oneOf(['none', 'traefik']), '`traefik` sets the ingress class.', 'none'),
      ingress_class: optional(following(objectName), 'The ingress class.'),
      ingress_annotations: optional(annotations(), 'Annotations of the Ingress. They win over all others.', {}),
      cert_manager_issuer: optional(
        following(objectName),
        "A cert-manager Issuer in the app's namespace. Turns TLS on.",
      ),
      cert_manager_cluster_issuer: optional(following(objectName), 'A cert-manager ClusterIssuer. Turns TLS on.'),
      tls_secret_name: optional(
        following(objectName),
        'The Secret that holds the certificate. Turns TLS on. With an issuer, it is named like the Ingress by default.',
      ),
    },
    { blankIsAbsent: true },
  );
}

function probeSchema(): z.ZodType<Probe> {
  const target = { port: port().describe('A port number.'), host: optional(host(), "By default, the pod's address.") };
  const header = object({
    name: following(rule((name) => /^[-A-Za-z0-9]+$/.test(name), 'a valid header name')).describe('Its name.'),
    value: text().describe('Its value.'),
  }).transform(({ name, value }) => ({ name, value: markNamed(name, value) }));
  return object({
    type: optional(oneOf(['http_get', 'tcp_socket', 'exec']), 'Which block counts. Needed if there are several.'),
    http_get: optional(
      object({
        path: optional(text(), 'The path to get.', '/'),
        ...target,
        scheme: optional(oneOf(['HTTP', 'HTTPS']), 'The scheme.', 'HTTP'),
        http_header: optional(list(header), 'Headers to send.', []),
      }),
      'Passes on a status from 200 to 399.',
    ),
    tcp_socket: optional(object(target), 'Passes if the port takes a connection.'),
    exec: optional(object({ command: words().describe('The program and its arguments.') }), 'Passes on exit code 0.'),
    initial_delay_seconds: optional(count(), 'Before the first try.', PROBE_DEFAULTS.initial_delay_seconds),
    timeout_seconds: optional(count(1), 'For each try.', PROBE_DEFAULTS.timeout_seconds),
    period_seconds: optional(count(1), 'Between tries.', PROBE_DEFAULTS.period_seconds),
    failure_threshold: optional(count(1), 'Failures in a row that count.', PROBE_DEFAULTS.failure_threshold),
    success_threshold: optional(count(1), 'Passes in a row that count. Above 1 only for readiness.', 1),
  });
}

function resourcesSchema({ limits }: { limits: boolean }): z.ZodType<Record<string, string>> {
  const isDevice = (name: string): boolean =>
    name.includes('/') && isQualifiedName(name) && !/kubernetes\.io\/|^requests\./.test(name);
  const checkKey = rule(
    (name) => ['cpu', 'memory', 'ephemeral-storage'].includes(name) || (limits && isDevice(name)),
    'a resource',
    'Use cpu, memory or ephemeral-storage, or among the limits a device such as nvidia.com/gpu',
  );
  const read = (value: string): string | undefined =>
    amountOf(value) >= 0 || (limits && value === NO_LIMIT) ? value : undefined;
  return map(parsed(read, 'a quantity', 'Write it as 0.5, 500m or 256Mi'), { checkKey });
}

const mountPath = (): z.ZodType<string> =>
  following(rule((path) => /^[^\s:][^:]*$/.test(path), 'a path')).describe('Where it appears in the container.');

function mountsSchema(): z.ZodType<Record<string, Mount>> {
  const isBelow = (path: string): boolean => !path.startsWith('/') && !path.split('/').includes('..');
  const mount = object(
    {
      mount_path: mountPath(),
      sub_path: optional(following(rule(isBelow, 'a path inside the volume')), 'Mount only this part of it.'),
      read_only: optional(boolean(), 'Also for a claim, the default is read-only.', true),
    },
    { blankIsAbsent: true },
  );
  return map(mount, { checkKey: objectName });
}

function securitySchema(): z.ZodType<SecurityContext> {
  const capabilities = list(following(rule((name) => /^[A-Z_]+$/.test(name), 'a capability, such as NET_ADMIN')));
  return object({
    ...identityShape(),
    read_only_root_filesystem: optional(boolean(), 'Mount the image read-only.', false),
    allow_privilege_escalation: optional(boolean(), 'Let a process gain more rights than its parent.', true),
    privileged: optional(boolean(), "Give it root's rights on the node.", false),
    capabilities: optional(
      object({ add: optional(capabilities, 'To add.'), drop: optional(capabilities, 'To drop, or `ALL`.') }),
      'Linux capabilities.',
    ),
  });
}

/** What the security contexts of a pod and of a container share. */
export function identityShape(): {
  run_as_user: z.ZodOptional<z.ZodType<number>>;
  run_as_group: z.ZodOptional<z.ZodType<number>>;
  run_as_non_root: z.ZodOptional<z.ZodType<boolean>>;
} {
  return {
    run_as_user: optional(count(), "The user id. By default, the image's."),
    run_as_group: optional(count(), "The group id. By default, the image's."),
    run_as_non_root: optional(boolean(), 'Refuse to start as root.', false),
  };
}

type Described = { [Key in keyof ContainerInputs]-?: [z.ZodType<ContainerInputs[Key]>, string, fallback?: unknown] };

export function containerInputs(): Described {
  const [probe, mounts] = [probeSchema(), mountsSchema()];
  const portNumber = rule(
    (key) => /^[1-9]\d{0,4}$/.test(key) && Number(key) <= 65535,
    'a port number',
    'Use a number from 1 to 65535',
  );
  const variables = map(text(), { checkKey: variableName }).transform((all) =>
    Object.fromEntries(Object.entries(all).map(([name, value]) => [name, markNamed(name, value)])),
  );
  const secretKey = object({
    secret_name: following(objectName).describe('The Secret.'),
    secret_key: following(dataKey).describe('The key in it.'),
  });
  const wholeSource = object({
    secret_name: optional(following(objectName), 'A Secret.'),
    config_map_name: optional(following(objectName), 'Or a ConfigMap.'),
    prefix: optional(following(variableName), 'Put before each name.'),
  });
  const emptyDir = object({
    mount_path: mountPath(),
    medium: optional(oneOf(['Memory']), "`Memory` for a tmpfs. By default, the node's disk."),
    size_limit: optional(following(rule((value) => amountOf(value) >= 0, 'a quantity')), 'Such as `64Mi`.'),
  });
  return {
    ports: [map(portSchema(), { checkKey: portNumber }), 'By number. Each is also a port of the Service.'],
    environment_variables: [variables, 'Values by name.'],
    environment_variables_from_secret: [map(secretKey, { checkKey: variableName }), 'Keys of Secrets, by name.'],
    env_from: [list(wholeSource), 'Secrets and ConfigMaps whose every key becomes a variable.'],
    resources_requests: [resourcesSchema({ limits: false }), 'What it is sure to get.', DEFAULT_REQUESTS],
    resources_limits: [resourcesSchema({ limits: true }), 'The most it may use. `none` lifts a limit.', DEFAULT_LIMITS],
    readiness_probes: [probe, 'While this fails, the pod gets no traffic.'],
    liveness_probes: [probe, 'When this fails, the container is restarted.'],
    startup_probes: [probe, 'Until this passes, the other probes wait.'],
    volume_mounts: [mounts, 'By the name of a PersistentVolumeClaim.'],
    volumes_mounts_from_config_map: [mounts, 'By the name of a ConfigMap.'],
    volumes_mounts_from_secret: [mounts, 'By the name of a Secret.'],
    volumes_mounts_from_empty_dir: [
      map(emptyDir, { checkKey: labelName }),
      'Scratch space that ends with the pod. Containers that use one name share it.',
    ],
    security_context: [securitySchema(), "The container's user and rights."],
  };
}
