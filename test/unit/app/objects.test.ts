import { appDocument, moduleExample, rendered } from './documents';

const itemsOf = (spec: object): any[] => rendered(appDocument(spec)).items;
const find = (spec: object, kind: string) => itemsOf(spec).find((item) => item.kind === kind);
const podOf = (spec: object) => find(spec, 'Deployment').spec.template;
const ingressOf = (port: object) => find({ ports: { 80: { protocol: 'TCP', ...port } } }, 'Ingress');

test("the module's full example yields its five objects in current API versions", () => {
  const [account, service, deployment, autoscaler, ingress, ...more] = itemsOf(moduleExample);
  const metadata = { name: 'some-name', namespace: 'my-namespace', labels: { app: 'some-name' } };
  const timing = { initialDelaySeconds: 15, periodSeconds: 10, timeoutSeconds: 5, failureThreshold: 3 };
  expect(more).toEqual([]);
  expect(account).toMatchObject({
    apiVersion: 'v1',
    kind: 'ServiceAccount',
    metadata,
    automountServiceAccountToken: true,
  });
  expect(service).toMatchObject({ kind: 'Service', metadata });
  expect(service.spec).toEqual({
    type: 'ClusterIP',
    selector: { app: 'some-name' },
    ports: [{ name: 'tcp-5000', port: 5000, targetPort: 5000, protocol: 'TCP' }],
  });
  expect(deployment).toMatchObject({ apiVersion: 'apps/v1', metadata });
  expect(deployment.spec).toEqual({
    selector: { matchLabels: { app: 'some-name' } },
    strategy: { type: 'RollingUpdate', rollingUpdate: { maxSurge: '25%', maxUnavailable: '25%' } },
    minReadySeconds: 0,
    progressDeadlineSeconds: 600,
    revisionHistoryLimit: 10,
    template: {
      metadata: { labels: { app: 'some-name' } },
      spec: {
        serviceAccountName: 'some-name',
        automountServiceAccountToken: true,
        restartPolicy: 'Always',
        terminationGracePeriodSeconds: 30,
        dnsPolicy: 'ClusterFirst',
        imagePullSecrets: [{ name: 'my-super-secret' }],
        containers: [
          {
            name: 'my-image',
            image: 'someimage:v1',
            imagePullPolicy: 'IfNotPresent',
            env: [
              { name: 'LOG_LEVEL', value: 'debug' },
              { name: 'USERNAME', value: 'user' },
              { name: 'PASSWORD', valueFrom: { secretKeyRef: { name: 'my-secret', key: 'password' } } },
              { name: 'SECRET_URL', valueFrom: { secretKeyRef: { name: 'my-secret', key: 'secret-url' } } },
            ],
            ports: [{ containerPort: 5000, protocol: 'TCP' }],
            resources: { requests: { cpu: '0.1', memory: '128Mi' }, limits: { cpu: '0.2', memory: '256Mi' } },
            readinessProbe: { tcpSocket: { port: 5000 }, ...timing },
            livenessProbe: { httpGet: { path: '/nginx_status', port: 80 }, ...timing },
          },
        ],
      },
    },
  });
  expect(autoscaler).toMatchObject({ apiVersion: 'autoscaling/v2', metadata });
  expect(autoscaler.spec).toEqual({
    scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'some-name' },
    minReplicas: 4,
    maxReplicas: 20,
    metrics: [{ type: 'Resource', resource: { name: 'cpu', target: { type: 'Utilization', averageUtilization: 50 } } }],
  });
  expect(ingress).toMatchObject({ apiVersion: 'networking.k8s.io/v1', metadata: { name: 'some-name-my-image-5000' } });
  expect(ingress.metadata.annotations).toEqual({
    'cert-manager.io/issuer': 'letsencrypt-prod',
    'foo.annotations.io': 'bar',
  });
  const backend = { service: { name: 'some-name', port: { number: 5000 } } };
  expect(ingress.spec).toEqual({
    ingressClassName: 'traefik',
    rules: [{ host: 'foo.example.com', http: { paths: [{ path: '/', pathType: 'Prefix', backend }] } }],
    tls: [{ hosts: ['foo.example.com'], secretName: 'some-name-my-image-5000' }],
  });
});

test('both forms of one container give the same objects', () => {
  const inputs = {
    args: ['a', 1],
    ports: { 53: { protocol: 'UDP' } },
    resources_limits: { cpu: 1 },
    liveness_probes: {},
  };
  const keyed = Object.entries({ image: 'web:1', ...inputs }).map(([input, value]) => [input, { web: value }]);
  expect(itemsOf(Object.fromEntries(keyed))).toEqual(itemsOf(inputs));
});

test('each container gets its own inputs and the defaults for the rest', () => {
  const { containers } = podOf({
    image: { main: 'main:1', side: 'side:1' },
    command: { side: ['tail'] },
    environment_variables: { main: { MODE: 'live' } },
    resources_limits: { side: { memory: '1Gi' } },
    readiness_probes: { main: { type: 'exec', exec: { command: ['true'] } } },
  }).spec;
  const own = ({ name, command, env, resources, readinessProbe }: any) => [
    name,
    command,
    env,
    resources.limits,
    readinessProbe?.exec,
  ];
  expect(containers.map(own)).toEqual([
    ['main', undefined, [{ name: 'MODE', value: 'live' }], { cpu: '0.2', memory: '256Mi' }, { command: ['true'] }],
    ['side', ['tail'], undefined, { cpu: '0.2', memory: '1Gi' }, undefined],
  ]);
});

test.each([
  [{}, { type: 'RollingUpdate', rollingUpdate: { maxSurge: '25%', maxUnavailable: '25%' } }],
  [
    { max_surge: '3', max_unavailable: '0' },
    { type: 'RollingUpdate', rollingUpdate: { maxSurge: 3, maxUnavailable: 0 } },
  ],
  [{ strategy: 'Recreate', max_surge: '3' }, { type: 'Recreate' }],
])('%j gives the strategy %j', (spec, strategy) => {
  expect(find(spec, 'Deployment').spec.strategy).toEqual(strategy);
});

test('maps are walked in the order of their keys as text', () => {
  const port = { protocol: 'TCP' };
  const { containers } = podOf({
    image: { b: 'b:1', constructor: 'c:1', a: 'a:1' },
    ports: { a: { 80: port, 1000: port } },
  }).spec;
  expect(containers.map((it: any) => it.name)).toEqual(['a', 'b', 'constructor']);
  expect(containers[0].ports.map((it: any) => it.containerPort)).toEqual([1000, 80]);
});

test('each source has one volume, under its own name where that is legal and free', () => {
  const at = (mount_path: string) => ({ mount_path, sub_path: '' });
  const { volumes, containers } = podOf({
    image: { a: 'a:1', b: 'b:1' },
    volumes_mounts_from_config_map: { a: { db: at('/1'), 'v1.2': at('/2') }, b: { db: at('/1') } },
    volumes_mounts_from_secret: { a: { db: at('/3') } },
    volumes_mounts_from_empty_dir: { b: { tmp: { mount_path: '/tmp' } } },
    volume_mounts: { b: { data: { mount_path: '/data', read_only: false } } },
  }).spec;
  expect(volumes).toEqual([
    { name: 'data', persistentVolumeClaim: { claimName: 'data' } },
    { name: 'db', configMap: { name: 'db' } },
    { name: expect.stringMatching(/^v1-2-\w{8}$/), configMap: { name: 'v1.2' } },
    { name: expect.stringMatching(/^db-\w{8}$/), secret: { secretName: 'db' } },
    { name: 'tmp', emptyDir: {} },
  ]);
  expect(containers[1].volumeMounts).toEqual([
    { name: 'data', mountPath: '/data', readOnly: false },
    { name: 'db', mountPath: '/1', readOnly: true },
    { name: 'tmp', mountPath: '/tmp', readOnly: false },
  ]);
});

test("Linkerd's annotations come only when asked for, and the user's win", () => {
  const own = { 'config.linkerd.io/proxy-cpu-limit': '2' };
  expect(podOf({ annotations: own }).metadata.annotations).toEqual(own);
  expect(podOf({ inject_linkerd: true, annotations: own }).metadata.annotations).toMatchObject({
    'linkerd.io/inject': 'enabled',
    ...own,
  });
});

test('affinities take the shape of the API, and label keys stay as they are', () => {
  const match_expressions = [{ key: 'a_b', operator: 'Exists' }];
  const term = { label_selector: { match_labels: { my_key: 'x' } }, topology_key: 'zone' };
  expect(
    podOf({
      node_affinity: {
        required_during_scheduling_ignored_during_execution: [{ node_selector_term: [{ match_expressions }] }],
      },
      pod_anti_affinity: {
        preferred_during_scheduling_ignored_during_execution: [{ weight: 1, pod_affinity_term: term }],
      },
    }).spec.affinity,
  ).toEqual({
    nodeAffinity: {
      requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [{ matchExpressions: match_expressions }] },
    },
    podAntiAffinity: {
      preferredDuringSchedulingIgnoredDuringExecution: [
        { weight: 1, podAffinityTerm: { labelSelector: { matchLabels: { my_key: 'x' } }, topologyKey: 'zone' } },
      ],
    },
  });
});

test.each([
  [{ enabled: true }, ['cpu']],
  [{ enabled: true, target_memory: 70 }, ['memory']],
  [{ enabled: 'true' }, undefined],
])('the autoscaler %j watches %j', (hpa, resources) => {
  expect(find({ hpa }, 'HorizontalPodAutoscaler')?.spec.metrics.map((it: any) => it.resource.name)).toEqual(resources);
});

test('an Ingress takes several paths, a certificate that exists, and a class from its annotation', () => {
  const { metadata, spec } = ingressOf({
    ingress: { 'a.example.com': ['', '/v(1|2)'] },
    tls_secret_name: 'mine',
    default_ingress_annotations: 'traefik',
    ingress_annotations: { 'kubernetes.io/ingress.class': 'nginx' },
  });
  expect(metadata).toEqual(expect.not.objectContaining({ annotations: expect.anything() }));
  expect(spec).toMatchObject({ ingressClassName: 'nginx', tls: [{ secretName: 'mine' }] });
  expect(spec.rules[0].http.paths).toMatchObject([
    { path: '/', pathType: 'Prefix' },
    { path: '/v(1|2)', pathType: 'ImplementationSpecific' },
  ]);
});

test('passwords in arguments are masked', () => {
  const args = ['--api-token=hunter22', '--token=$(TOKEN)', 'get https://example.com/a && mail a@example.com'];
  expect(podOf({ args }).spec.containers[0].args).toEqual(['--api-token=(secret)', ...args.slice(1)]);
});

test.each([
  [
    ['--password', 'hunter22', '--port', '80'],
    ['--password', '(secret)', '--port', '80'],
  ],
  [
    ['--db-pass=hunter22', '--secret-name', 'db'],
    ['--db-pass=(secret)', '--secret-name', 'db'],
  ],
  [['Server=db;Password=hunter22;Pooling=true'], ['Server=db;Password=(secret);Pooling=true']],
])('the password in %j is masked', (args, masked) => {
  expect(podOf({ args }).spec.containers[0].args).toEqual(masked);
});

test('passwords in plain variables are masked', () => {
  const environment_variables = { DB: 'postgres://app:hunter22@db/app', DB_PASSWORD: 'hunter22', USE_TOKEN: true };
  expect(podOf({ environment_variables }).spec.containers[0].env.map((it: any) => it.value)).toEqual([
    'postgres://app:(secret)@db/app',
    '(secret)',
    'true',
  ]);
});

test('passwords in annotations are masked', () => {
  const annotations = { 'example.com/auth-url': 'https://app:hunter22@sso/check?token=abc', note: 'as it is' };
  expect(podOf({ annotations }).metadata.annotations).toEqual({
    'example.com/auth-url': 'https://app:(secret)@sso/check?token=(secret)',
    note: 'as it is',
  });
});
