// Apps on one real node. Garboard makes the cluster, and then also meets it as an external one.
import fc from 'fast-check';
import { KubernetesClient } from '../../activities/kubernetes/client';
import { Failover } from '../../activities/kubernetes/failover';
import { kubeconfigRoute } from '../../activities/kubernetes/kubeconfig-route';
import { Objects } from '../../activities/workloads/objects';
import type { Operation } from '../../shared/api';
import { TestService } from '../support/service';
import { anyApp } from '../unit/app/arbitrary';
import { appDocument, errorsOf, moduleExample, rendered } from '../unit/app/documents';
import { Garboard } from './garboard';
import { images, kubectl, type Lab, startLab, until } from './index';

jest.setTimeout(240_000);

const PASSWORD = 'a-planted-app-password';
const base = {
  namespace: 'default',
  image: images.web,
  resources_requests: { cpu: '1m', memory: '1Mi' },
  readiness_probes: { tcp_socket: { port: 8080 }, initial_delay_seconds: 0, period_seconds: 1 },
};

let lab: Lab;
let cli: Garboard;
let service: TestService;
let kubeconfig: string;
let client: KubernetesClient;
let bare: any;
let firstApply: any;

const PLURALS: Record<string, string> = {
  deployments: '/apis/apps/v1',
  ingresses: '/apis/networking.k8s.io/v1',
  horizontalpodautoscalers: '/apis/autoscaling/v2',
};
const pathOf = (plural: string, name = '', namespace = 'default') =>
  `${PLURALS[plural] ?? '/api/v1'}/namespaces/${namespace}/${plural}${name && `/${name}`}`;
const get = (plural: string, name: string, namespace?: string) => client.get<any>(pathOf(plural, name, namespace));
const podsOf = async (app: string) =>
  (await client.list<any>({ path: pathOf('pods'), labelSelector: `app=${app}` })).items.filter(
    (pod) => !pod.metadata.deletionTimestamp,
  );

const external = (name: string, workloads: object = {}) => ({
  kind: 'external',
  name,
  provider: { kubeconfig },
  ...workloads,
});
const app = (name: string, spec: object = {}, rest: object = {}) => ({
  ...appDocument({ ...base, ...spec }, name),
  ...rest,
});
const put = (document: any, query = '') =>
  service.operate('PUT', `clusters/prod/apps/${document.name}${query}`, document);
const planOf = async (document: any) =>
  (await service.succeed('POST', `clusters/prod/apps/${document.name}/plan`, document)).plan!;

async function deploy(document: any, query = ''): Promise<Operation> {
  const operation = await put(document, query);
  if (operation.problem) throw new Error(operation.problem.detail);
  return operation;
}

async function page(name: string, query = '', namespace?: string): Promise<string> {
  const { spec } = await get('services', name, namespace);
  return lab
    .host('node')
    .exec(`curl -fsS -m 2 --retry 30 --retry-delay 1 --retry-all-errors 'http://${spec.clusterIP}:8080/${query}'`);
}

beforeAll(async () => {
  [lab, service] = await Promise.all([startLab({ hosts: ['node'] }), TestService.start()]);
  cli = new Garboard();
  bare = {
    ...lab.document({ servers: ['node'] }),
    secrets: [{ name: 'db', namespace: 'shop', data: { password: PASSWORD } }],
    apps: [
      {
        ...base,
        name: 'shop',
        namespace: 'shop',
        create_namespace: true,
        ports: { 8080: { protocol: 'TCP' } },
        environment_variables_from_secret: { PASSWORD: { secret_name: 'db', secret_key: 'password' } },
      },
    ],
  };
  firstApply = await cli.apply(bare);
  kubeconfig = await cli.kubeconfig();
  client = new KubernetesClient(new Failover([await kubeconfigRoute(kubeconfig)], {}));
  await service.apply(external('prod'));
});

afterAll(async () => {
  await Promise.all([service?.host.stop(), cli?.dispose()]);
  await lab?.stop();
});

test('one apply on a bare host brings up an app that reads its password from secrets', async () => {
  expect(firstApply.plan.changes).toEqual(
    expect.arrayContaining([
      expect.objectContaining({ action: 'create', resource: 'secret', name: 'shop/db' }),
      expect.objectContaining({ action: 'create', resource: 'app', name: 'shop' }),
    ]),
  );
  expect((await page('shop', '?PASSWORD', 'shop')).trim()).toBe(PASSWORD);
  expect(await cli.ok(['get', 'lab'])).toMatch(/shop +shop +ready +1\/1/);
  await cli.expectSettled(bare);
  expect(cli.storedBytes()).not.toContain(PASSWORD);
  expect(cli.storedBytes()).not.toContain(Buffer.from(PASSWORD).toString('base64'));
});

test('the CLI applies, shows and destroys an app with a document of its own', async () => {
  const document = app(
    'solo',
    { replicas: 0, ports: { 80: { protocol: 'TCP', ingress: 'solo.example.com' } } },
    { cluster: 'lab' },
  );
  expect((await cli.with('apply', document, '--yes')).stdout).toMatch(/lab\/solo: applied/);
  expect(await cli.json(['outputs', 'lab/solo'])).toMatchObject({
    dns_name: 'solo.default.svc',
    urls: ['http://solo.example.com/'],
  });
  const { changes } = await cli.json(['plan', '--destroy', 'lab']);
  expect(changes.filter((it: any) => it.resource === 'app').map((it: any) => it.name)).toEqual(['shop', 'solo']);
  await cli.ok(['destroy', 'lab/solo', '--approve', 'all']);
  expect(await get('deployments', 'solo')).toBeUndefined();
});

test('an app is created, left alone, rolled, trimmed, autoscaled and deleted', async () => {
  const ports = { 8080: { protocol: 'TCP', ingress: { 'web.example.com': ['/', '/api'] } }, 53: { protocol: 'UDP' } };
  const first = {
    replicas: 2,
    ports,
    environment_variables: { KEPT: 1, GOES: 2 },
    volumes_mounts_from_config_map: { settings: { mount_path: '/etc/web' } },
  };
  await client.create(pathOf('configmaps'), { metadata: { name: 'settings' } });
  await deploy(app('web', first));
  expect(await page('web')).toMatch(/^web 1 /);
  expect((await service.get('clusters/prod/apps/web')).outputs).toMatchObject({ revision: 1, ready_replicas: 2 });

  const objects = [
    ['serviceaccounts', 'web'],
    ['services', 'web'],
    ['deployments', 'web'],
    ['ingresses', 'web-web-8080'],
  ] as const;
  const versions = () =>
    Promise.all(objects.map(async ([plural, name]) => (await get(plural, name)).metadata.resourceVersion));
  const before = await versions();
  expect((await deploy(app('web', first))).plan!.changes).toEqual([]);
  expect(await versions()).toEqual(before);

  const second = {
    ...first,
    image: images.nextWeb,
    ports: { 8080: { protocol: 'TCP' } },
    environment_variables: { KEPT: 1 },
  };
  const [change] = (await deploy(app('web', second))).plan!.changes;
  expect(change).toMatchObject({ action: 'update', effects: ['its pods restart, in a rolling update'] });
  expect(change!.fields).toContainEqual({
    path: 'Deployment/web spec.template.spec.containers.web.env.GOES.value',
    from: '2',
  });
  const [container] = (await get('deployments', 'web')).spec.template.spec.containers;
  expect(container).toMatchObject({ image: images.nextWeb, env: [{ name: 'KEPT' }], ports: [{ containerPort: 8080 }] });
  expect((await get('services', 'web')).spec.ports).toHaveLength(1);
  expect(await get('ingresses', 'web-web-8080')).toBeUndefined();

  const since = (await get('deployments', 'web')).metadata.resourceVersion;
  const scaled = { ...second, replicas: undefined, hpa: { enabled: true, min_replicas: 1, max_replicas: 5 } };
  await deploy(app('web', scaled));
  expect(await get('horizontalpodautoscalers', 'web')).toBeDefined();
  await client.patch(
    `${pathOf('deployments', 'web')}/scale`,
    { spec: { replicas: 3 } },
    { fieldManager: 'autoscaler' },
  );
  expect((await planOf(app('web', scaled))).changes).toEqual([]);
  await deploy(app('web', { ...scaled, max_surge: 1 }));
  await deploy(app('web', { ...second, replicas: 3 }));
  expect(await get('horizontalpodautoscalers', 'web')).toBeUndefined();
  const counts = [];
  for await (const { object } of client.watch<any>(
    { path: pathOf('deployments'), fieldSelector: 'metadata.name=web' },
    since,
    1,
  )) {
    counts.push(object.spec.replicas);
  }
  expect(counts.join('')).toMatch(/^2+3+$/);

  expect((await service.operate('DELETE', 'clusters/prod/apps/web')).problem?.type).toMatch(/approval-required/);
  await service.succeed('DELETE', 'clusters/prod/apps/web?approve=all');
  expect(await Promise.all(objects.map(([plural, name]) => get(plural, name)))).toEqual(objects.map(() => undefined));
  expect(await get('configmaps', 'settings')).toBeDefined();
});

test('stuck rollouts name their pods and causes, and fail with the old pods still serving', async () => {
  const serving = { ...base, name: 'crash', ports: { 8080: { protocol: 'TCP' } } };
  const quota = {
    apiVersion: 'v1',
    kind: 'ResourceQuota',
    metadata: { name: 'none', namespace: 'full' },
    spec: { hard: { pods: '0' } },
  };
  const manifests = [quota, { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'full' } }];
  await service.apply(external('stuck', { manifests, apps: [serving] }));
  const stuck = {
    crash: [
      { command: ['false'] },
      /1 old still serving\): pod crash-\S+ is in a crash loop: crash exited with code 1/,
    ],
    image: [
      { image: 'lab.test/absent:1', image_pull_policy: 'Never' },
      /pod image-\S+ cannot pull the image lab.test\/absent:1/,
    ],
    variable: [
      { env_from: [{ secret_name: 'lost' }] },
      /pod variable-\S+ cannot start variable \(secret "lost" not found/,
    ],
    mount: [
      { volumes_mounts_from_secret: { lost: { mount_path: '/x' } } },
      /pod mount-\S+ is not ready .*secret "lost" not found/,
    ],
    nowhere: [{ node_selector: { disk: 'gold' } }, /pod nowhere-\S+ cannot be scheduled \(0\/1 nodes/],
    quota: [{ namespace: 'full' }, /a pod cannot be created .*quota/],
  } as const;
  const apps = (rollout_timeout: string) =>
    Object.entries(stuck).map(([name, [spec]]) => ({ ...serving, name, rollout_timeout, ...spec }));

  const id = await service.begin('PUT', 'clusters/stuck', external('stuck', { manifests, apps: apps('2m') }));
  for (const [name, [, cause]] of Object.entries(stuck)) {
    const events = await service.follow(id, ({ state, message = '' }) => state === 'waiting' && cause.test(message));
    expect(events).toContainEqual(
      expect.objectContaining({ subject: `app/${name}`, state: 'waiting', message: expect.stringMatching(cause) }),
    );
  }
  await service.request('POST', `operations/${id}/cancel`);
  expect((await service.ended(id)).status).toBe('cancelled');

  const { problem } = await service.tryApply(external('stuck', { manifests, apps: apps('1s') }));
  for (const [, cause] of Object.values(stuck)) expect(problem?.detail).toMatch(cause);
  expect(await page('crash')).toMatch(/^web 1 /);
  expect((await service.get('clusters/stuck')).status.apps.map((it: any) => it.phase)).toEqual(Array(6).fill('failed'));
  await service.apply(external('stuck'), '?approve=all');
});

test("the module's own objects are adopted, and the plan says truly whether pods restart", async () => {
  const spec = {
    ports: { 8080: { protocol: 'TCP', ingress: 'old.example.com' } },
    replicas: 2,
    environment_variables_from_secret: { A: { secret_name: 'old', secret_key: 'a' } },
  };
  await client.create(pathOf('secrets'), { metadata: { name: 'old' }, stringData: { a: 'b' } });
  const paths = new Objects(client, '');
  // As Terraform's provider writes them: with updates, and with defaults spelt out.
  const makeAsTerraform = async (name: string, extra: object) => {
    for (const object of rendered(app(name, { ...spec, ...extra })).items) {
      object.metadata.labels = object.kind === 'Ingress' ? undefined : { app: name };
      if (object.kind === 'Ingress') object.spec.rules[0].http.paths[0].pathType = 'ImplementationSpecific';
      if (object.kind === 'Deployment') {
        Object.assign(object.spec.template.spec, { enableServiceLinks: true, shareProcessNamespace: false });
        object.spec.template.spec.containers[0].env.at(-1).valueFrom.secretKeyRef.optional = false;
      }
      const path = await paths.pathOf({ ...object, ...object.metadata });
      await client.create(path.replace(/\/[^/]+$/, ''), object, { fieldManager: 'HashiCorp' });
    }
    await until(name, async () => (await get('deployments', name)).status.availableReplicas > 0);
    return (await podsOf(name)).map((pod) => pod.metadata.name);
  };
  const differing = {
    replicas: 1,
    environment_variables: { GOES: 1 },
    readiness_probes: { ...base.readiness_probes, tcp_socket: undefined, http_get: { port: 8080 } },
  };
  const [samePods, otherPods] = await Promise.all([makeAsTerraform('same', {}), makeAsTerraform('other', differing)]);
  expect((await put(app('same', spec))).problem?.detail).toMatch(
    /Deployment default\/same: it exists, and Garboard did not make it.*adopt: true/,
  );

  const same = app('same', { ...spec, replicas: undefined, hpa: { enabled: true, min_replicas: 1 } }, { adopt: true });
  const other = app('other', { ...spec, replicas: 1 }, { adopt: true });
  const [samePlan, otherPlan] = await Promise.all([planOf(same), planOf(other)]);
  expect(samePlan.changes).toMatchObject([
    { action: 'adopt', needsApproval: true, effects: ['its pods keep running'] },
  ]);
  expect(otherPlan.changes).toMatchObject([{ action: 'adopt', effects: ['its pods restart, in a rolling update'] }]);
  await Promise.all([deploy(same, `?approve=${samePlan.digest}`), deploy(other, `?approve=${otherPlan.digest}`)]);

  expect((await podsOf('same')).map((pod) => pod.metadata.name)).toEqual(samePods);
  expect((await get('ingresses', 'same-same-8080')).spec.rules[0].http.paths[0].pathType).toBe(
    'ImplementationSpecific',
  );
  const [pod] = await podsOf('other');
  expect(otherPods).not.toContain(pod.metadata.name);
  expect(pod.spec.containers[0].env.map((it: any) => it.name)).toEqual(['A']);
  expect((await planOf(same)).changes).toEqual([]);

  await deploy(app('other', { replicas: 0 }));
  expect((await get('deployments', 'other')).spec.template.spec.containers[0].env).toBeUndefined();
});

test('manifests go in the order that they need, stay secret, and are pruned only with approval', async () => {
  const definition = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: { name: issuers.example.com }
spec:
  group: example.com
  scope: Namespaced
  names: { kind: Issuer, plural: issuers }
  versions:
    - { name: v1, served: true, storage: true, schema: { openAPIV3Schema: { type: object, x-kubernetes-preserve-unknown-fields: true } } }
---
{ apiVersion: v1, kind: Namespace, metadata: { name: tools } }`;
  const workloads = (word: string, stringData: object) => ({
    secrets: [
      { name: 'pull', namespace: 'tools', registry: { server: 'example.com', username: 'ci', password: word } },
    ],
    manifests: [
      {
        apiVersion: 'example.com/v1',
        kind: 'Issuer',
        metadata: { name: 'acme', namespace: 'tools' },
        spec: { key: `${word}!` },
      },
      { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'raw', namespace: 'tools' }, stringData },
      definition,
    ],
  });
  await service.apply(external('tools', workloads('planted-one', { a: 'planted-raw-one', b: 'x' })));
  const changed = external('tools', workloads('planted-two', { a: 'planted-raw-two' }));
  const { plan } = await service.apply(changed);
  expect(plan!.changes.map(({ name, fields }) => [name, fields!.map(({ path }) => path)])).toEqual([
    ['tools/pull', ['data..dockerconfigjson']],
    ['Issuer tools/acme', ['spec.key']],
    ['tools/raw', ['data.a', 'data.b']],
  ]);
  expect(JSON.stringify([plan, await service.get('clusters/tools')])).not.toMatch(/planted|cGxhbnRl/);
  expect((await get('secrets', 'raw', 'tools')).data).toEqual({ a: Buffer.from('planted-raw-two').toString('base64') });
  expect(await kubectl(kubeconfig, ['get', '--raw', '/apis/example.com/v1/namespaces/tools/issuers/acme'])).toContain(
    'planted-two!',
  );
  expect((await service.plan((await service.get('clusters/tools')).document)).changes).toEqual([]);

  const trimmed = external('tools', { manifests: [definition] });
  expect((await service.tryApply(trimmed)).problem?.type).toMatch(/approval-required/);
  expect(await get('secrets', 'raw', 'tools')).toBeDefined();
  await service.apply(trimmed, '?approve=all');
  expect(await get('secrets', 'raw', 'tools')).toBeUndefined();

  await service.destroy('tools');
  expect((await client.get<any>('/api/v1/namespaces/tools')).status.phase).toBe('Active');
});

test('what the server refuses is refused all at once, before any object changes', async () => {
  const metadata = (name: string, namespace?: string) => ({ name, namespace });
  const manifests = [
    { apiVersion: 'v1', kind: 'ConfigMap', metadata: metadata('fine') },
    { apiVersion: 'v1', kind: 'ConfigMap', metadata: metadata('typo'), dta: {} },
    { apiVersion: 'v1', kind: 'Service', metadata: metadata('portless', 'soon') },
    { apiVersion: 'extensions/v1beta1', kind: 'Ingress', metadata: metadata('old') },
    { apiVersion: 'v1', kind: 'Namespace', metadata: metadata('soon') },
  ];
  const { problem } = await service.tryApply(
    external('bad', { manifests, apps: [{ ...base, name: 'lost', namespace: 'absent' }] }),
  );
  expect(problem?.errors?.map(({ subject }) => subject)).toEqual([
    'ConfigMap typo',
    'Ingress old',
    'Namespace absent',
    'Service soon/portless',
  ]);
  expect(await get('configmaps', 'fine')).toBeUndefined();
  expect((await service.request('GET', 'clusters/bad')).status).toBe(404);
});

test("the API server strictly accepts the module's example, and whatever else the schema accepts", async () => {
  const objects = new Objects(client, 'test');
  const documents = [{ ...moduleExample, namespace: 'default' }, ...fc.sample(anyApp, { seed: 4, numRuns: 500 })]
    .map((spec) => ({ kind: 'app', name: 'any', spec }))
    .filter((document) => errorsOf(document).length === 0);
  expect(documents[0]?.spec.name).toBe(moduleExample.name);
  expect(documents.length).toBeGreaterThan(80);
  const refusals: string[] = [];
  for (const document of documents) {
    const tryOut = (object: any) =>
      objects.apply(object, { dryRun: true }).catch(({ message }) => refusals.push(message));
    await Promise.all(rendered(document).items.map(tryOut));
  }
  expect(refusals).toEqual([]);
});

test('fifty apps deploy side by side', async () => {
  const apps = Array.from({ length: 50 }, (_, index) => ({
    ...base,
    name: `many-${index}`,
    replicas: 0,
    ports: { 80: { protocol: 'TCP' } },
  }));
  const { id } = await service.apply(external('many', { apps }));
  const states = (await service.follow(id)).map(({ state }) => state).filter((state) => state !== 'waiting');
  expect(states).toEqual([...Array(50).fill('started'), ...Array(50).fill('done')]);
  expect((await service.plan(external('many', { apps }))).changes).toEqual([]);
});
