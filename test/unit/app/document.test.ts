import { parseDocument } from '../../../shared/document/parse';
import { unmark } from '../../../shared/secrets';
import { kindOf } from '../../../shared/kinds';
import { secretEntrySchema } from '../../../shared/workloads/secrets';
import { appDocument, errorsOf, rendered } from './documents';

const two = { image: { api: 'a:1', worker: 'w:1' } };
const tcp = { protocol: 'TCP' };
const external = (workloads: object) => ({ kind: 'external', name: 'prod', ...workloads });
const app = (name: string, spec: object = {}) => ({ name, namespace: 'shop', image: 'web:1', ...spec });

test.each<[string, object, RegExp]>([
  [
    'a flat input beside keyed images',
    { ...two, resources_limits: { cpu: 1 } },
    /^spec.resources_limits.cpu: is not a container.*: api, worker$/,
  ],
  [
    'an unknown container',
    { ...two, ports: { apl: { 80: tcp } } },
    /^spec.ports.apl: is not a container.*: api, worker$/,
  ],
  [
    'a list of arguments beside keyed images',
    { ...two, args: ['a'] },
    /^spec.args: must be keyed by container.*api, worker$/,
  ],
  [
    'keyed ports beside one image',
    { ports: { web: { 80: tcp } } },
    /^spec.ports.web: names a container, but image does not/,
  ],
  [
    'keyed variables beside one image',
    { environment_variables: { main: { A: 1 } } },
    /^spec.environment_variables.main: names a container/,
  ],
  ['a misspelt key', { replica: 2 }, /^spec.replica: unknown key. Did you mean replicas\?$/],
  [
    'a command as text',
    { liveness_probes: { exec: { command: 'exit 0' } } },
    /exec.command: must be a list.*"sh", "-c"/,
  ],
  ['a probe without its block', { liveness_probes: { type: 'exec' } }, /^spec.liveness_probes.exec: is required/],
  ['a request above the default limit', { resources_requests: { cpu: 0.5 } }, /0.5 is above the default limit of 0.2/],
  [
    'one port in two containers',
    { ...two, ports: { api: { 80: tcp }, worker: { 80: tcp } } },
    /^spec.ports.worker.80: is also a port of the container api/,
  ],
  [
    'two mounts on one path',
    { volume_mounts: { a: { mount_path: '/x' }, b: { mount_path: '/x/' } } },
    /b.mount_path: .* also the mount path of volume_mounts.a/,
  ],
  ['no room to roll', { max_surge: 0, max_unavailable: '0%' }, /^spec.max_surge: is 0/],
  ['a Service name with a digit first', { name: '1web', ports: { 80: tcp } }, /^spec.name: must begin with a letter/],
  [
    'a URL as a host',
    { ports: { 80: { ...tcp, ingress: 'https://a.example.com' } } },
    /^spec.ports.80.ingress: .* is not a host name/,
  ],
])('%s is one error that names the key', (_what, spec, error) => {
  expect(errorsOf(appDocument(spec))).toEqual([expect.stringMatching(error)]);
});

test('errors of all sorts come at once', () => {
  const spec = { ...two, replicas: -1, ports: { db: {} }, resources_requests: { api: { cpu: 2 } } };
  expect(errorsOf(appDocument(spec)).map((it) => it.split(':')[0])).toEqual([
    'spec.replicas',
    'spec.ports.db',
    'spec.resources_requests.api.cpu',
  ]);
});

test('inputs that do nothing, and deprecated labels, are flagged', () => {
  const spec = {
    hpa: { enabled: 'true' },
    ports: { 80: { ...tcp, cert_manager_issuer: 'a' } },
    node_selector: { 'failure-domain.beta.kubernetes.io/zone': 'a' },
  };
  expect(parseDocument(appDocument(spec)).warnings).toEqual([
    expect.stringMatching(/^spec.hpa.enabled: is text, which leaves the autoscaler off/),
    'spec.ports.80.cert_manager_issuer: has no effect without ingress',
    expect.stringMatching(/Nodes now have topology.kubernetes.io\/zone$/),
  ]);
});

test.each([
  [{ disruption_budget: { min_available: 1 } }, 1],
  [{ replicas: 3, disruption_budget: { min_available: '70%' } }, 1],
  [{ replicas: 3, disruption_budget: { max_unavailable: 0 } }, 1],
  [{ replicas: 3, disruption_budget: { max_unavailable: '10%' } }, 0],
  [{ hpa: { enabled: true }, disruption_budget: { min_available: 1 } }, 0],
])('%j gets %d warnings that it blocks drains', (spec, count) => {
  expect(parseDocument(appDocument(spec)).warnings).toEqual(
    Array(count).fill(expect.stringContaining('blocks every drain')),
  );
});

test('only the service needs to know the cluster', () => {
  const { cluster: _none, ...document } = appDocument({});
  expect(errorsOf(document)).toEqual([]);
  expect(() => parseDocument(document)).toThrow('cluster: is required');
});

describe("a cluster's workloads", () => {
  const account = { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'web', namespace: 'shop' } };
  const secret = (stringData: object) => ({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 's' }, stringData });

  test.each<[string, object, RegExp]>([
    ['an app with no name', { apps: [{ namespace: 'a', image: 'a:1' }] }, /^apps\[0\].name: is required/],
    [
      'two apps of one name',
      { apps: [app('web'), app('web', { namespace: 'b' })] },
      /^apps\[1\]: the app web is also in apps\[0\]/,
    ],
    [
      'an object with two owners',
      { manifests: [account], apps: [app('web')] },
      /^apps\[0\]: ServiceAccount shop\/web is also in manifests/,
    ],
    ['a secret of no sort', { secrets: [{ name: 'a', namespace: 'b' }] }, /exactly one of data, tls and registry/],
    [
      'a path in place of a file',
      { manifests: ['crds.yaml'] },
      /^manifests\[0\]: is not a Kubernetes object. For a file, write/,
    ],
    [
      'an object with no name',
      { manifests: [`${JSON.stringify(account)}\n---\n{apiVersion: v1, kind: Pod}`] },
      /object number 2 needs a metadata.name/,
    ],
    ['broken YAML', { manifests: ['a: b\npassword: "hunter22'] }, /^manifests\[0\]: is not valid YAML \(line 2\)$/],
    ['a number in a Secret', { manifests: [secret({ pin: 123456 })] }, /^[^1]*value for pin that is not text[^1]*$/],
  ])('%s is refused', (_what, workloads, error) => {
    expect(errorsOf(external(workloads))).toEqual([expect.stringMatching(error)]);
  });

  test('YAML text is read as kubectl reads it, less what the server adds', () => {
    const text =
      'apiVersion: v1\nkind: X\nmetadata: { name: a, uid: u }\nstatus: {}\nspec: [0644, no, 2027-01-02, 12:30]\n---\n';
    expect(rendered(external({ manifests: [text] })).items).toEqual([
      { apiVersion: 'v1', kind: 'X', metadata: { name: 'a' }, spec: [420, false, '2027-01-02', '12:30'] },
    ]);
  });

  test('a manifest larger than a stored document may be is taken', () => {
    const large = { ...account, note: 'x'.repeat(900_000) };
    expect(rendered(external({ manifests: [large] })).items).toEqual([large]);
  });

  test('render shows the keys of secrets and none of their values', () => {
    const secrets = [
      { name: 'pull', namespace: 'a', registry: { server: 'ghcr.io', username: 'ci', password: 'hunter22' } },
    ];
    const { items } = rendered(external({ secrets, manifests: [secret({ key: 'hunter22' })] }));
    expect(items.map((it: any) => it.stringData)).toEqual([{ '.dockerconfigjson': '(secret)' }, { key: '(secret)' }]);
  });

  test("a registry's user name loses the newline that ends its file", () => {
    const registry = { server: 'ghcr.io', username: 'ci\n', password: 'hunter22\n' };
    const entry = secretEntrySchema().parse({ name: 'pull', namespace: 'shop', registry });
    expect(unmark(entry).registry).toEqual({ server: 'ghcr.io', username: 'ci', password: 'hunter22' });
  });

  test('a file of several lines and an empty value reach their Secret unchanged', () => {
    const secrets = [{ name: 'a', namespace: 'a', data: { file: 'a\nb\n', empty: '' } }];
    expect(unmark(parseDocument(external({ secrets }), { offline: true }).document)).toMatchObject({ secrets });
  });
});

test.each([
  [{ exec: { command: 'aws' } }, /`exec` would run a program on the service. Use a service account's token/],
  [{ 'client-key': '/etc/key' }, /`client-key` would read a file on the service. Embed it/],
])('a kubeconfig with %j is refused with what to use', (user, error) => {
  const kubeconfig = JSON.stringify({
    clusters: [{ name: 'c', cluster: { server: 'https://192.0.2.1' } }],
    users: [{ name: 'u', user }],
    contexts: [{ name: 'x', context: { cluster: 'c', user: 'u' } }],
  });
  expect(errorsOf(external({ provider: { kubeconfig } }))).toEqual([expect.stringMatching(error)]);
});

test.each([
  { apiVersion: 'core/v1', kind: 'Secret', data: { key: 'aHVudGVyMjI=' } },
  { apiVersion: 'v1', kind: 'Sercet', stringData: { key: 'hunter22' } },
])('render masks the values of the mistyped Secret %j', (manifest) => {
  const manifests = [{ ...manifest, metadata: { name: 'db', namespace: 'shop' } }];
  const { document } = parseDocument(external({ manifests }), { offline: true });
  const { items } = kindOf(document).render(document) as any;
  expect([items[0].data, items[0].stringData]).toEqual([undefined, { key: '(secret)' }]);
});
