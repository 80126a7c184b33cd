import fc from 'fast-check';
import YAML from 'yaml';
import { runSchema } from '../../../shared/document/issues';
import { jsonSchemaOf } from '../../../shared/document/json-schema';
import { parseDocument } from '../../../shared/document/parse';
import { secretSources } from '../../../shared/document/sources';
import { envelope } from '../../../shared/document/envelope';
import { needsProvider, object } from '../../../shared/document/structures';
import { secret, text } from '../../../shared/document/values';
import { resolveCluster } from '../../../shared/k3s/resolve';
import { kinds } from '../../../shared/kinds';
import { MAX_NODES, MAX_STORED_DOCUMENT_BYTES } from '../../../shared/limits';
import { maskSecrets, unmark } from '../../../shared/secrets';
import {
  documentOf,
  errorsIn,
  expectRefusal,
  manyAgents,
  oneAgent,
  parse,
  seal,
  SEEDED,
  threeServers,
} from './documents';

// Every secret in it begins with `hush`.
const full = {
  k3s_version: '1.34.3%2Bk3s1',
  cluster_domain: 'k3s.example',
  cidr: { pods: '10.0.0.9/16', service: '10.1.0.0/16' },
  connection: {
    user: 'ubuntu',
    port: '2222',
    private_key: 'hush-key\nline\n',
    private_key_passphrase: 'hush phrase\n',
  },
  global_flags: [
    '--token',
    "'hush $token'",
    '--datastore-cafile "/my certs/ca.pem" --etcd-s3-proxy=me:hush-s3@proxy:3128',
    `--kube-apiserver-arg "oidc-issuer-url=https://me:hush'oidc@id.example/a b?token=hush@query&x=1"`,
  ],
  k3s_install_env_vars: {
    HTTPS_PROXY: 'http://me:hush/proxy@proxy:3128',
    K3S_AGENT_TOKEN: 'hush-agent',
    AWS_SECRET_ACCESS_KEY: 'hush-aws',
    INSTALL_K3S_EXEC: 'server --vpn-auth name=tailscale,joinKey=hush-vpn',
  },
  mirror: 'https://hush-mirror@mirror.example/k3s/',
  managed_fields: ['label', null, 'taint'],
  registries: {
    mirrors: { 'docker.io': null, '*': { endpoint: ['https://me:hush-url@cache.example'] } },
    configs: { 'cache.example': { auth: { username: 'me', password: 'hush-registry' } } },
  },
  snapshots: { retention: '7', s3: { bucket: 'b', access_key: 'hush-id', secret_key: 'hush-s3-key' } },
  depends_on_: { password: 'hush-dependency' },
  max_unavailable: 2,
  servers: threeServers({ connection: { password: 'hush-ssh', sudo_password: 'hush-sudo' } }),
  ...oneAgent({ name: 'Worker', labels: { env: 'prod', n: 1, gone: null }, taints: { gpu: 'NoSchedule' } }),
};

describe('parseDocument', () => {
  it('marks every secret, wherever it hides', () => {
    const { document, warnings } = parse(full);
    expect(JSON.stringify([document, warnings, kinds.k3s.render(document)])).not.toContain('hush');
    expect(unmark(resolveCluster(document.spec))).toMatchObject({
      token: 'hush $token',
      agentToken: 'hush-agent',
      env: { HTTPS_PROXY: 'http://me:hush/proxy@proxy:3128' },
      release: { assets: 'https://hush-mirror@mirror.example/k3s' },
    });
  });

  it('gives back the same document when it is sent again with references', () => {
    const { document, warnings } = parse(full);
    const sealed = seal(document);
    expect(parseDocument(sealed)).toStrictEqual({ document: sealed, warnings });
    expect(resolveCluster(sealed.spec)).toStrictEqual(seal(resolveCluster(document.spec)));
  });

  it('converts values as Terraform does', () => {
    const { spec } = parse({
      generate_ca_certificates: 'false',
      drain_timeout: null,
      api_host: '',
      ...oneAgent({
        name: '',
        annotations: { index: 0, on: true, off: null },
        connection: { port: '22.0', password: 1234 },
      }),
    }).document;
    expect(unmark(spec)).toStrictEqual({
      servers: { one: { ip: '192.0.2.1' } },
      generate_ca_certificates: false,
      ...oneAgent({ annotations: { index: '0', on: 'true' }, connection: { port: 22, password: '1234' } }),
    });
  });

  it("drops the newline that ends a password's file, and keeps a key's", () => {
    const { connection } = parse({ connection: { password: ' pass word\r\n', private_key: 'a\nb\n' } }).document.spec;
    expect(unmark(connection)).toEqual({ password: ' pass word', private_key: 'a\nb\n' });
  });

  it('reports all errors at once, those across fields too', () => {
    const errors = errorsIn({
      kind: 'k3s',
      name: 'Not Valid',
      spec: {
        k3s_verison: 'stable',
        k3s_install_env_vars: { K3S_TOKEN: { env: 'TOKEN' }, INSTALL_K3S_VERSION: 'v1' },
        servers: { one: { ip: '10.42.0.5', labels: { 'a b': 'c' } }, two: { ip: '10.1' } },
        agents: { a: { ip: '192.0.2.9', name: 'one', connection: { port: 0 } } },
      },
    });
    expect(errors.map((error) => error.split(': ')[0]).sort()).toEqual([
      'name',
      'spec.agents.a.connection.port',
      'spec.agents.a.name',
      'spec.k3s_install_env_vars.INSTALL_K3S_VERSION',
      'spec.k3s_install_env_vars.K3S_TOKEN',
      'spec.k3s_verison',
      'spec.servers',
      'spec.servers.one.ip',
      'spec.servers.one.labels["a b"]',
      'spec.servers.two.ip',
    ]);
  });

  it('invents no error from a part that it could not read', () => {
    expectRefusal({ servers: threeServers({ ip: 'nowhere' }) }, 'is not an IP address');
    expectRefusal({ cidr: { pods: '10.0.0.0' }, servers: { one: { ip: '10.42.0.5' } } }, 'is not a range');
    const flags = ['--flannel-backend=none'];
    expectRefusal({ servers: threeServers({ flags }, { flags }, { flags: [...flags, '--nope'] }) }, 'is not a flag');
    const behind = (port: unknown) => ({ connection: { host: 'nat.example', port } });
    expectRefusal({ servers: threeServers(behind(22), behind('x'), behind(23)) }, 'must be a whole number');
  });

  it.each([
    [{ ...documentOf(), kind: 'k8s' }, 'kind: "k8s" is not a known kind. Did you mean k3s?'],
    [{ ...documentOf(), kind: 'constructor' }, 'is not a known kind'],
    [documentOf().spec, '--kind and --name'],
    [{ ...documentOf(), agents: {} }, 'agents: unknown key. Move it under spec'],
    [{ ...documentOf(), provider: { url: 'x' } }, 'provider.url: unknown key. Remove it'],
    [documentOf({ agent: {} }), 'spec.agent: unknown key. Did you mean agents?'],
    [documentOf({ connection: { privateKey: 'x' } }), 'Did you mean private_key?'],
    [documentOf({ toString: 1 }), 'spec.toString: unknown key'],
    [documentOf({ agent_nodes: {} }), 'It is now agents'],
    [documentOf({ cluster_name: 'x' }), 'It is now cluster_domain'],
    [documentOf({ servers: [{ ip: '192.0.2.1' }] }), 'spec.servers: must be a map, not a list'],
    [documentOf({ servers: { one: {} } }), 'spec.servers.one.ip: is required'],
    [documentOf({ global_flags: '--debug' }), 'must be a list, not text'],
    [documentOf({ k3s_version: 1.3 }), 'Put it in quotes'],
    [documentOf({ connection: { password: 1e21 } }), 'Put it in quotes'],
    [documentOf({ connection: { password: { file: '/etc/shadow' } } }), 'the service reads no path or variable'],
    [documentOf({ drain_timeout: 30 }), 'Write it as 30s'],
    [documentOf({ connection: { user: 'a\0b' } }), 'contains a NUL'],
    [documentOf(oneAgent({ labels: JSON.parse('{"__proto__":"x"}') })), 'is not allowed as a key'],
    [null, 'must be a map'],
    [[], 'must be a map'],
  ])('names the cause and the way forward: %#', (raw, message) => {
    expect(errorsIn(raw)).toEqual([expect.stringContaining(message)]);
  });

  it("takes an editor's $schema and an empty provider, and keeps neither", () => {
    expect(parseDocument({ ...documentOf(), $schema: 'x', provider: {} }).document).toStrictEqual(documentOf());
  });

  it('echoes no secret in an error', () => {
    const errors = errorsIn(
      documentOf({
        connection: {
          password: ['hush'],
          host: 'me:hush@host',
          private_key: '/hush',
          host_key: 'hush',
          pasword: 'hush',
        },
        global_flags: [
          '--token hush1 hush2',
          '--tokn=hush',
          '"--token hush"',
          '--tls-san https://a:hush@b',
          "--token 'hush",
        ],
        mirror: 'ftp://me:hush@mirror',
        k3s_install_env_vars: { K3S_TOKEN: 'hush\nhush' },
      }),
    );
    expect(errors).toHaveLength(12);
    expect(errors.join()).not.toContain('hush');
  });

  it('refuses a tree without end', () => {
    const loop: any = {};
    loop.a = loop.b = loop;
    expectRefusal({ loop }, 'levels deep');
    let wide: unknown = 'x';
    for (let level = 0; level < 12; level++) wide = Array(10).fill(wide);
    expectRefusal({ wide }, 'holds more than');
  });

  it('fits the largest cluster in the record, and refuses a larger one', () => {
    const agent = {
      labels: { 'example.com/pool': 'general' },
      connection: { user: 'ubuntu', private_key: 'k\n'.repeat(1600) },
    };
    const cidr = { pods: '10.64.0.0/14' };
    const { document } = parse({ cidr, agents: manyAgents(MAX_NODES - 1, agent) });
    expect(JSON.stringify(seal(document)).length).toBeLessThan(MAX_STORED_DOCUMENT_BYTES / 2);
    expectRefusal({ cidr, agents: manyAgents(MAX_NODES) }, 'has 1001 nodes, over the limit of 1000');
    expectRefusal({ agents: manyAgents(100, { annotations: { a: 'x'.repeat(5000) } }) }, 'over the limit of 384 KiB');
  });

  it('either refuses a damaged document with paths, or gives one that parses again', () => {
    const paths = (value: any, path: string[] = []): string[][] =>
      value && typeof value === 'object'
        ? [path, ...Object.keys(value).flatMap((key) => paths(value[key], [...path, key]))]
        : [path];
    const edit = fc.tuple(
      fc.constantFrom(...paths(documentOf(full)).slice(1)),
      fc.oneof(fc.string(), fc.jsonValue({ maxDepth: 2 })),
    );
    fc.assert(
      fc.property(edit, ([path, value]) => {
        const raw: any = JSON.parse(JSON.stringify(documentOf(full)));
        path.slice(0, -1).reduce((parent, key) => parent[key], raw)[path.at(-1)!] = value;
        if (errorsIn(raw).length > 0) return;
        const sealed = seal(parseDocument(raw).document);
        expect(parseDocument(sealed).document).toEqual(sealed);
        expect(kinds.k3s.render(sealed)).toEqual(maskSecrets(kinds.k3s.render(parseDocument(raw).document)));
      }),
      SEEDED,
    );
  });

  it.each(['prod', '123', 'null', '1e3'])('takes the example for a cluster named %s', (name) => {
    expect(parseDocument(YAML.parse(kinds.k3s.example(name)))).toMatchObject({ document: { name }, warnings: [] });
  });
});

describe('the envelope of a kind with a provider', () => {
  const schema = envelope('cloud', { spec: object({ zone: text() }), provider: object({ token: secret() }) });

  it("needs one, and marks the provider's secrets", () => {
    expect([needsProvider(schema), needsProvider(kinds.k3s.schema)]).toEqual([true, false]);
    const { value } = runSchema(schema, { kind: 'cloud', name: 'a', spec: { zone: 1 }, provider: { token: 't' } });
    expect(maskSecrets(value)).toEqual({
      kind: 'cloud',
      name: 'a',
      spec: { zone: '1' },
      provider: { token: '(secret)' },
    });
  });
});

describe('secretSources', () => {
  it('finds files and variables where the schema takes them, and nowhere else', () => {
    const sources = secretSources(
      documentOf({
        connection: { private_key: { file: '~/key' }, host_key: { file: 'host.pub' }, user: { env: 'USER' } },
        k3s_install_env_vars: { env: 'x', K3S_TOKEN: { env: 'TOKEN' } },
        kubernetes_certificates: [{ file_name: 'server-ca.crt', file_content: { file: 'ca.crt' } }],
        registries: { configs: { r: { auth: { password: { env: 'PASSWORD' } } } } },
        unknown: { file: 'x' },
        ...oneAgent({
          labels: { env: 'prod' },
          annotations: { file: 'x' },
          connection: { password: { file: 'a', env: 'b' } },
        }),
      }),
    );
    expect(sources).toEqual([
      { path: ['spec', 'connection', 'private_key'], source: { file: '~/key' } },
      { path: ['spec', 'connection', 'host_key'], source: { file: 'host.pub' } },
      { path: ['spec', 'k3s_install_env_vars', 'K3S_TOKEN'], source: { env: 'TOKEN' } },
      { path: ['spec', 'kubernetes_certificates', 0, 'file_content'], source: { file: 'ca.crt' } },
      { path: ['spec', 'registries', 'configs', 'r', 'auth', 'password'], source: { env: 'PASSWORD' } },
    ]);
  });

  it.each([null, 'text', { kind: 'other', spec: { file: 'x' } }])('finds none in %j', (raw) => {
    expect(secretSources(raw)).toEqual([]);
  });
});

describe('jsonSchemaOf', () => {
  const schema: any = jsonSchemaOf('k3s');

  it('describes every input', () => {
    const inputs = (node: any): [string, any][] =>
      typeof node === 'object' && node && !node['x-source']
        ? [...Object.entries<any>(node.properties ?? {}), ...Object.values(node).flatMap(inputs)]
        : [];
    expect(inputs(schema).length).toBeGreaterThan(100);
    expect(inputs(schema).filter(([, input]) => !input.description)).toEqual([]);
  });

  it('gives defaults and what is required, and takes no other key', () => {
    const { spec } = schema.properties;
    expect(schema.required).toEqual(['kind', 'name', 'spec']);
    expect(spec).toMatchObject({ required: ['servers'], additionalProperties: false });
    expect(spec.properties.servers.additionalProperties.required).toEqual(['ip']);
    expect(spec.properties.start_timeout.default).toBe('10m');
    expect(spec.properties.delivery.enum).toEqual(['auto', 'download', 'upload', null]);
    expect(spec.properties.connection.properties.port).toMatchObject({
      default: 22,
      type: ['integer', 'string', 'null'],
    });
  });
});
