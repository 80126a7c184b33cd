// Apps with every input. Now and then a value is one that the API refuses, which the schema must then refuse too.
import fc from 'fast-check';

type Any = fc.Arbitrary<unknown>;

const mostly = (good: unknown[], doubtful: unknown[] = good): Any =>
  fc.oneof({ arbitrary: fc.constantFrom(...good), weight: 24 }, { arbitrary: fc.constantFrom(...doubtful), weight: 1 });
const sometimes = (value: Any): Any => fc.oneof({ arbitrary: fc.constant(undefined), weight: 2 }, value);
const shaped = (required: Record<string, Any>, optional: Record<string, Any> = {}): fc.Arbitrary<object> =>
  fc.record({ ...required, ...Object.fromEntries(Object.entries(optional).map(([key, it]) => [key, sometimes(it)])) });
const few = (item: Any, minLength = 0): Any => fc.array(item, { minLength, maxLength: 2 });
const table = (key: Any, value: Any): Any => fc.dictionary(key as fc.Arbitrary<string>, value, { maxKeys: 2 });

const name = mostly(['a', 'data', 'cfg.v1', 'x'.repeat(70)], ['A', 'a_b', '-a', 'a..b', 'a.-b']);
const key = mostly(['tier', 'example.com/pool', 'A_b.c'], ['a/b/c', '/a', 'Example.com/a', 'k'.repeat(64)]);
const value = mostly(['a', '', 1, true], ['a b', '-', 'v'.repeat(64)]);
const flag = mostly([true, false, 'false']);
const number = mostly([1, '3', 30], [0, -1, 2 ** 31, 1.5]);
const share = mostly(['25%', 1, '3', '100%'], [0, '0%', '101%', '-1', '1.5', '007']);
const port = mostly([80, '443', 65535], [0, 65536, 'http']);
const path = mostly(['/', '/api', '', '/a(/|$)(.*)'], ['api', '/a//b', '/a/../b', '/a/.', '/%2F']);
const host = mostly(
  ['a.example.com', '*.example.com', 'b'],
  ['192.0.2.1', 'A.com', 'a.*.com', '*', 'a.com:80', '01.1.1.1'],
);
const variable = mostly(['A', 'b.c', 'DB_PASSWORD', '_x-y', 'Z', 'Y', 'X'], ['1A', 'A=B', '..', 'A B']);
const mountPath = fc.oneof(
  fc.nat(50).map((n) => `/mnt/${n}`),
  mostly(['/a', 'b', '/c/', '/d'], ['', '/a:b', ' ']),
);

const expression = (comparing: boolean): Any =>
  fc.oneof(
    shaped({ key, operator: mostly(['In', 'NotIn'], ['Exists', 'Gt']), values: few(value, 1) }),
    shaped({ key, operator: mostly(['Exists', 'DoesNotExist'], ['In', 'Lt']) }),
    shaped({ key, operator: mostly([comparing ? 'Gt' : 'In']), values: mostly([['1']], [['a'], ['1', '2'], ['-1']]) }),
  );
const weight = mostly([1, 100], [0, 101]);
const nodeTerm = shaped({ match_expressions: few(expression(true), 1) });
const podTerm = shaped(
  {
    label_selector: shaped({}, { match_labels: table(key, value), match_expressions: few(expression(false)) }),
    topology_key: key,
  },
  { namespaces: few(mostly(['a'], ['a.b'])) },
);
const podAffinity = shaped(
  {},
  {
    required_during_scheduling_ignored_during_execution: few(podTerm),
    preferred_during_scheduling_ignored_during_execution: few(shaped({ weight, pod_affinity_term: podTerm })),
  },
);

const timing = {
  initial_delay_seconds: number,
  timeout_seconds: number,
  period_seconds: number,
  failure_threshold: number,
  success_threshold: mostly([1], [0, 2]),
};
const header = shaped({ name: mostly(['X-A', 'Authorization'], ['a b', 'a_b']), value });
const probe = fc.oneof(
  shaped(
    { http_get: shaped({ port }, { path, scheme: mostly(['HTTPS'], ['https']), http_header: few(header) }) },
    timing,
  ),
  shaped({ type: mostly(['tcp_socket'], ['exec']), tcp_socket: shaped({ port }) }, timing),
  shaped({ exec: shaped({ command: mostly([['true']], [[], 'true']) }) }, timing),
);
const mounts = table(
  name,
  shaped({ mount_path: mountPath }, { sub_path: mostly(['', 'a/b', 'a..b'], ['/a', '../a']), read_only: flag }),
);
const identity = { run_as_user: number, run_as_group: number, run_as_non_root: flag };
const capabilities = few(mostly(['ALL', 'NET_ADMIN'], ['CAP_SYS_ADMIN']));

const containerInputs = {
  ports: table(
    fc.oneof(fc.integer({ min: 1, max: 65535 }).map(String), mostly(['80', '53', '8080'], ['0', '080'])),
    fc.oneof(
      shaped({ protocol: mostly(['UDP', 'SCTP', 'tcp'], ['HTTP']) }),
      shaped(
        { protocol: mostly(['TCP']), ingress: fc.oneof(host, table(host, fc.oneof(path, few(path, 1)))) },
        {
          path,
          path_type: mostly(['Prefix', 'Exact', 'ImplementationSpecific']),
          default_ingress_annotations: mostly(['none', 'traefik']),
          ingress_annotations: table(
            mostly(['a.io/B', 'kubernetes.io/ingress.class'], ['a b']),
            mostly(['nginx'], ['A/b', '']),
          ),
          cert_manager_issuer: name,
          tls_secret_name: name,
        },
      ),
    ),
  ),
  environment_variables: table(variable, value),
  environment_variables_from_secret: table(
    variable,
    shaped({ secret_name: name, secret_key: mostly(['a', '.a_B'], ['..a', 'a/b']) }),
  ),
  env_from: few(fc.oneof(shaped({ secret_name: name }, { prefix: variable }), shaped({ config_map_name: name }))),
  resources_requests: shaped(
    {},
    {
      cpu: mostly([0.05, '100m', 0, '.1'], [1, '201m', '-1', '1e-9', '0.2001']),
      memory: mostly(['64Mi', '1e6', '0.25Gi'], ['1Gi', '64mb', '1.Ki']),
    },
  ),
  resources_limits: shaped(
    {},
    {
      cpu: mostly([1, 'none', '200m'], ['10m']),
      memory: mostly(['1G', '1024Mi'], ['1k']),
      'example.com/gpu': mostly([1], [0.5]),
    },
  ),
  readiness_probes: probe,
  liveness_probes: probe,
  startup_probes: probe,
  volume_mounts: mounts,
  volumes_mounts_from_config_map: mounts,
  volumes_mounts_from_secret: mounts,
  volumes_mounts_from_empty_dir: table(
    mostly(['a', 'tmp'], ['a.b']),
    shaped({ mount_path: mountPath }, { medium: mostly(['Memory']), size_limit: mostly(['1Mi'], ['-1']) }),
  ),
  security_context: shaped(
    {},
    {
      ...identity,
      allow_privilege_escalation: flag,
      privileged: mostly([false], [true]),
      capabilities: shaped({}, { add: capabilities, drop: capabilities }),
    },
  ),
};

const podInputs = {
  replicas: number,
  strategy: mostly(['RollingUpdate', 'Recreate']),
  max_surge: share,
  max_unavailable: share,
  min_ready_seconds: number,
  rollout_timeout: mostly(['1m', '1h'], ['1ms', '30s', '999999h']),
  image_pull_policy: mostly(['Always', 'Never'], ['always']),
  image_pull_secrets: few(name),
  annotations: table(key, value),
  service_account_annotations: table(key, value),
  inject_linkerd: flag,
  host_aliases: table(mostly(['192.0.2.1', '2001:db8::1'], ['192.0.2.01', '::ffff:192.0.2.1', 'a']), few(name)),
  node_selector: table(key, value),
  node_affinity: shaped(
    {},
    {
      required_during_scheduling_ignored_during_execution: fc.tuple(shaped({ node_selector_term: few(nodeTerm, 1) })),
      preferred_during_scheduling_ignored_during_execution: few(shaped({ weight, preference: nodeTerm })),
    },
  ),
  pod_affinity: podAffinity,
  pod_anti_affinity: podAffinity,
  tolerations: few(
    fc.oneof(
      shaped({ key }, { value, effect: mostly(['NoSchedule', '']) }),
      shaped(
        { operator: mostly(['Exists'], ['Equal']), effect: mostly(['NoExecute'], ['']) },
        { key, toleration_seconds: number },
      ),
    ),
  ),
  pod_security_context: shaped(
    {},
    { ...identity, fs_group: number, seccomp_profile: shaped({ type: mostly(['RuntimeDefault'], ['Localhost']) }) },
  ),
  hpa: shaped(
    { enabled: flag },
    {
      target_cpu: number,
      target_memory: number,
      min_replicas: mostly([1, 2], [0, 7]),
      max_replicas: mostly([2, 9], [1]),
    },
  ),
  disruption_budget: fc.oneof(shaped({ min_available: share }), shaped({ max_unavailable: share })),
};

const head = { name: mostly(['web', 'a'.repeat(63)], ['1web', 'a.b']), namespace: fc.constant('default') };
const image = mostly(['web:1', 'example.com/a@sha256:0'], ['', 'a b']);
const byContainer = Object.entries(containerInputs).map(([input, it]) => [
  input,
  table(mostly(['one', '2'], ['three']), it),
]);

export const anyApp = fc
  .oneof(
    shaped({ ...head, image }, { ...podInputs, ...containerInputs, args: few(value), command: few(value) }),
    shaped(
      { ...head, image: fc.record({ one: image, 2: image }) },
      { ...podInputs, ...Object.fromEntries(byContainer) },
    ),
  )
  .map((spec) => JSON.parse(JSON.stringify(spec)));
