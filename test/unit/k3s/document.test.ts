import { generateKeyPairSync } from 'node:crypto';
import forge from 'node-forge';
import { describeFailure } from '../../../shared/errors';
import { apiUrl, dataDir, DEFAULT_FIXED, fixedSettingsOf, hostSetup } from '../../../shared/k3s/config';
import { checkAgainstFixed } from '../../../shared/k3s/validate';
import { unmark } from '../../../shared/secrets';
import {
  clusterOf,
  expectRefusal,
  manyAgents,
  oneAgent,
  parse,
  rendered,
  seal,
  threeServers,
} from '../document/documents';

const DUAL_STACK = { pods: '10.42.0.0/16,fd00:42::/56', services: '10.43.0.0/16,fd00:43::/112' };
const IPV6 = { pods: 'fd00:42::/56', services: 'fd00:43::/112' };

describe('rendering', () => {
  it('founds the cluster on the first server by key, and joins the rest to it', () => {
    const nodes = rendered({
      api_host: 'k3s.example',
      global_flags: ['--https-listen-port 7443 --tls-san extra.example'],
      servers: threeServers({ connection: { host: '203.0.113.1' } }),
      ...oneAgent({
        labels: { a: 'b' },
        annotations: { note: '"$x" <y>\n' },
        taints: { gpu: 'yes:NoSchedule', spot: ':NoExecute' },
      }),
    });
    expect(nodes.map(({ name, config }) => [name, config['cluster-init'], config.server])).toEqual([
      ['one', true, undefined],
      ...['three', 'two', 'worker'].map((name) => [name, undefined, 'https://192.0.2.1:7443']),
    ]);
    expect(nodes[0].config).toEqual({
      'node-name': 'one',
      'node-ip': ['192.0.2.1'],
      token: '(secret)',
      'agent-token': '(secret)',
      'cluster-init': true,
      'cluster-domain': 'cluster.local',
      'cluster-cidr': ['10.42.0.0/16'],
      'service-cidr': ['10.43.0.0/16'],
      'tls-san': ['203.0.113.1', 'k3s.example', 'extra.example'],
      'https-listen-port': '7443',
    });
    expect(nodes[3]).toEqual({
      name: 'worker',
      role: 'agent',
      ip: '192.0.2.20',
      config: {
        'node-name': 'worker',
        'node-ip': ['192.0.2.20'],
        'node-taint': ['gpu=yes:NoSchedule', 'spot:NoExecute'],
        server: 'https://192.0.2.1:7443',
        token: '(secret)',
      },
      labels: { a: 'b' },
      annotations: { note: '"$x" <y>\n' },
      taints: [
        { key: 'gpu', value: 'yes', effect: 'NoSchedule' },
        { key: 'spot', effect: 'NoExecute' },
      ],
    });
  });

  it("gives agents only the agents' token, and only servers the manifests", () => {
    const cluster = { ...clusterOf(oneAgent()), manifests: { cni: 'x' } };
    const [server, agent] = cluster.nodes.map((node) =>
      hostSetup(cluster, DEFAULT_FIXED, node, { token: 'S', agentToken: 'A' }),
    );
    expect(server).toMatchObject({ config: { token: 'S', 'agent-token': 'A' }, manifests: { cni: 'x' } });
    expect([agent!.config.token, agent!.config['agent-token'], agent!.manifests]).toEqual(['A', undefined, {}]);
  });

  it("leaves a server's config alone when other nodes come", () => {
    expect(rendered({ servers: threeServers(), ...oneAgent() })[0]).toEqual(rendered()[0]);
  });

  it('starts no etcd beside an external datastore', () => {
    const k3s_install_env_vars = { K3S_DATASTORE_ENDPOINT: 'postgres://k3s:pw@db/k3s' };
    const [{ config }] = rendered({ k3s_install_env_vars });
    expect([config['cluster-init'], config['datastore-endpoint']]).toEqual([
      undefined,
      'postgres://k3s:(secret)@db/k3s',
    ]);
    expectRefusal({ k3s_install_env_vars, snapshots: { retention: 3 } }, 'only of its own etcd');
  });

  it('sets labels through the API with their bytes unchanged, since a role label in the config stops k3s', () => {
    const labels = { 'node-role.kubernetes.io/db': 'true', 'example.com/pool': 'a' };
    const [, agent] = rendered(oneAgent({ labels, flags: ['--node-label node-role.kubernetes.io/worker='] }));
    expect(agent.labels).toEqual({ ...labels, 'node-role.kubernetes.io/worker': '' });
    expect(agent.config).not.toHaveProperty('node-label');
  });

  it('sets only managed fields, says so, and still registers with the taints', () => {
    const spec = {
      managed_fields: [],
      ...oneAgent({ labels: { a: 'b' }, annotations: { c: 1 }, taints: { d: 'e:NoSchedule', f: null } }),
    };
    const { labels, annotations, taints, config } = rendered(spec)[1];
    expect([labels, annotations, taints, config['node-taint']]).toEqual([{}, {}, [], ['d=e:NoSchedule']]);
    expect(parse(spec).warnings).toEqual([
      expect.stringContaining('lacks annotation'),
      expect.stringContaining('lacks label'),
    ]);
  });

  it('gives every server the ranges and the domain, in either spelling', () => {
    const spec = {
      name: 'my.k3s.local',
      cidr: { pods: '10.0.0.0/16', service: '10.1.0.0/16' },
      servers: threeServers(),
    };
    expect(rendered(spec).map(({ config }) => fixedSettingsOf(config))).toEqual(
      Array(3).fill({ domain: 'my.k3s.local', podCidrs: ['10.0.0.0/16'], serviceCidrs: ['10.1.0.0/16'] }),
    );
    expect(parse(spec).warnings).toEqual([expect.stringContaining('DNS domain, not its name')]);
  });

  it('puts both addresses in node-ip, and the first in the join URL', () => {
    const [server, agent] = rendered({
      cidr: DUAL_STACK,
      servers: { one: { ip: '10.0.0.2, fd00::2' } },
      ...oneAgent({ ip: '10.0.0.3,fd00::3' }),
    });
    expect([server.config['node-ip'], agent.config.server]).toEqual([['10.0.0.2', 'fd00::2'], 'https://10.0.0.2:6443']);
  });

  it.each(['fd00::1', 'fd00:0:0:0:0:0:0:1'])('puts brackets around %s', (ip) => {
    expect(apiUrl(ip, 6443)).toBe(`https://[${ip}]:6443`);
    expect(rendered({ cidr: IPV6, servers: { one: { ip } }, ...oneAgent({ ip: 'fd00::2' }) })[1].config.server).toBe(
      'https://[fd00::1]:6443',
    );
  });

  it('turns snapshot settings into flags for the servers', () => {
    const s3 = {
      endpoint: 'https://s3.example:9000/',
      bucket: 'b',
      folder: 'prod',
      access_key: 'id',
      secret_key: 'key',
      skip_ssl_verify: 'true',
    };
    const { nodes } = clusterOf({
      snapshots: { schedule: '0 3 * * *', retention: 9, compress: true, dir: '/backup', s3 },
      ...oneAgent(),
    });
    expect(unmark(nodes.map((node) => node.flags))).toEqual([
      {
        'etcd-snapshot-schedule-cron': '0 3 * * *',
        'etcd-snapshot-retention': '9',
        'etcd-snapshot-compress': true,
        'etcd-snapshot-dir': '/backup',
        'etcd-s3': true,
        'etcd-s3-endpoint': 's3.example:9000',
        'etcd-s3-bucket': 'b',
        'etcd-s3-folder': 'prod',
        'etcd-s3-access-key': 'id',
        'etcd-s3-secret-key': 'key',
        'etcd-s3-skip-ssl-verify': true,
      },
      {},
    ]);
  });

  it('keeps a registry that is only named, as the embedded mirror needs', () => {
    expect(clusterOf({ registries: { mirrors: { 'docker.io': null } } }).registries).toEqual({
      mirrors: { 'docker.io': {} },
    });
  });

  it("has the module's defaults, and states no fixed setting of its own accord", () => {
    const { nodes, ...cluster } = clusterOf();
    expect(cluster).toStrictEqual({
      release: {
        version: 'latest',
        assets: 'https://github.com/k3s-io/k3s/releases/download',
        channels: 'https://update.k3s.io/v1-release/channels',
        delivery: 'auto',
      },
      fixed: {},
      env: {},
      manifests: {},
      tlsFiles: {},
      generateCa: true,
      drainTimeoutMs: 0,
      startTimeoutMs: 600_000,
      maxUnavailable: 1,
      selinuxWarn: false,
    });
    expect(clusterOf({ mirror: 'http://m.example/k3s/' }).release).toMatchObject({
      assets: 'http://m.example/k3s',
      channels: 'http://m.example/k3s/channels',
    });
  });

  it.each([
    [3, 3],
    ['25%', 2],
    ['1%', 1],
    ['100%', 10],
  ])('lets max_unavailable %s restart %i of ten agents', (max_unavailable, count) => {
    expect(clusterOf({ max_unavailable, agents: manyAgents(10) }).maxUnavailable).toBe(count);
  });

  it("fills in k3s's defaults for a config that was found", () => {
    expect(fixedSettingsOf({})).toEqual(DEFAULT_FIXED);
    expect(fixedSettingsOf({ 'node-ip': ['fd00::1'] }).podCidrs).toEqual(['fd00:42::/56']);
    expect([dataDir({}), dataDir({ 'data-dir': '/data/k3s/' })]).toEqual(['/var/lib/rancher/k3s', '/data/k3s']);
  });

  it('says which inputs of the module do nothing', () => {
    const { warnings } = parse({ use_sudo: true, separator: '/', depends_on_: ['x'] });
    expect(warnings).toEqual(
      ['use_sudo', 'separator', 'depends_on_'].map((key) => expect.stringContaining(`spec.${key}: has no effect`)),
    );
  });
});

describe('validation', () => {
  const maskSize = (size: unknown) => [`--kube-controller-manager-arg node-cidr-mask-size=${size}`];

  it.each([
    ['no server', { servers: {} }, 'at least one server'],
    [
      'an even number of servers',
      { servers: { ...threeServers(), three: null } },
      'there are 2 servers, but the number must be odd',
    ],
    ['one name twice', oneAgent({ name: 'ONE' }), 'spec.agents.worker.name: duplicate node name "one"'],
    ['one address twice', oneAgent({ ip: '192.0.2.1' }), 'duplicate address 192.0.2.1: server "one" has it too'],
    [
      'one address in two spellings',
      { cidr: IPV6, servers: { one: { ip: 'fd00::1' } }, ...oneAgent({ ip: 'FD00:0::01' }) },
      'duplicate address fd00::1',
    ],
    ['one SSH endpoint twice', oneAgent({ connection: { host: '192.0.2.1' } }), 'duplicate SSH endpoint 192.0.2.1:22'],
    [
      'a key that is no node name',
      { agents: { a_b: { ip: '192.0.2.9' } } },
      'spec.agents.a_b: "a_b" is not a valid node name',
    ],
    ['a loopback address', oneAgent({ ip: '127.0.0.1' }), 'connection.host'],
    ['two addresses of one family', oneAgent({ ip: '192.0.2.8,192.0.2.9' }), 'one of each family'],
    ['a node in the default pod range', oneAgent({ ip: '10.42.0.5' }), '10.42.0.5 overlaps the pod range 10.42.0.0/16'],
    ['a node in the service range', { cidr: { services: '192.0.2.0/24' } }, 'overlaps the service range'],
    [
      'overlapping ranges',
      { cidr: { pods: '10.0.0.0/8' } },
      'the service range 10.43.0.0/16 overlaps the pod range 10.0.0.0/8',
    ],
    ['a tiny service range', { cidr: { services: '10.43.0.0/29' } }, 'too small'],
    ['two spellings that differ', { cidr: { service: '10.1.0.0/16', services: '10.2.0.0/16' } }, 'another spelling'],
    ['two domains', { name: 'a.local', cluster_domain: 'b.local' }, 'differently from spec.cluster_domain'],
    ['more nodes than the default range fits', { agents: manyAgents(256) }, /fits 256 nodes .* has 257. Use a \/15/],
    ['more nodes than the mask leaves room for', { global_flags: maskSize(17), agents: manyAgents(2) }, 'fits 2 nodes'],
    ['a mask that is none', { global_flags: maskSize('x') }, 'not a prefix length'],
    [
      'an IPv6 pod range too large to split',
      { cidr: { ...IPV6, pods: 'fd00:42::/32' }, servers: { one: { ip: 'fd00::1' } } },
      'Use a /48',
    ],
    ['dual stack with an IPv4 node', { cidr: DUAL_STACK }, 'spec.servers.one.ip: is IPv4, but the pod range'],
    [
      'a server whose families are in another order',
      { cidr: DUAL_STACK, servers: { one: { ip: 'fd00::1,192.0.2.1' } } },
      'in the same order',
    ],
    [
      'ranges of different families',
      { cidr: { services: DUAL_STACK.services } },
      'is IPv4 and IPv6, but the pod range is IPv4',
    ],
    ['DNS outside the service range', { global_flags: ['--cluster-dns 10.9.0.10'] }, 'outside the service range'],
    [
      'servers that differ in a critical value',
      { servers: threeServers({}, { flags: ['--flannel-backend=none'] }) },
      'spec.servers.two.flags: --flannel-backend must be the same on all servers',
    ],
    [
      'one server with its own datastore',
      { servers: threeServers({}, { flags: ['--datastore-endpoint=mysql://u:pw@db'] }) },
      '"mysql://u:(secret)@db" here',
    ],
    ['a label value with a space', oneAgent({ labels: { a: 'b c' } }), 'not a valid value'],
    ['an annotation key with a space', oneAgent({ annotations: { 'a b': 'c' } }), 'not a valid key'],
    ['annotations past the limit', oneAgent({ annotations: { a: 'x'.repeat(256 * 1024) } }), '256 KiB'],
    ['a taint with no effect', oneAgent({ taints: { a: 'b' } }), 'value:Effect'],
    ['an unknown kind of field', { managed_fields: ['labels'] }, 'Did you mean label?'],
    ['no agent at a time', { max_unavailable: 0 }, 'a count or a percentage'],
    [
      'an S3 endpoint over HTTP',
      { snapshots: { s3: { bucket: 'b', endpoint: 'http://minio:9000' } } },
      'set insecure to true',
    ],
  ])('refuses %s', (_name, spec, message) => {
    expectRefusal(spec, message);
  });

  it.each([
    ['as many nodes as fit', { agents: manyAgents(255) }],
    ['more with a smaller share each', { global_flags: maskSize(25), agents: manyAgents(300) }],
    ['one SSH host behind two bastions', oneAgent({ connection: { host: '192.0.2.1', bastion_host: 'jump' } })],
    [
      'a default that only one server states',
      {
        servers: threeServers(
          { flags: ['--flannel-backend vxlan --disable-kube-proxy=false --disable a,b'] },
          { flags: ['--disable b,a'] },
          { flags: ['--disable b --disable a'] },
        ),
      },
    ],
  ])('takes %s', (_name, spec) => {
    expect(parse(spec).warnings).toEqual([]);
  });

  it("holds a document to a live cluster's fixed settings", () => {
    const live = { domain: 'old.local', podCidrs: ['10.8.0.0/23'], serviceCidrs: ['10.9.0.0/16'] };
    const check = (spec: object) => checkAgainstFixed(clusterOf(spec), live).map(describeFailure);
    expect(check({})).toEqual([]);
    expect(check({ cluster_domain: 'new.local' })).toEqual([
      expect.stringContaining('DNS domain from old.local to new.local'),
    ]);
    expect(check({ agents: manyAgents(2) })).toEqual([expect.stringContaining('fits 2 nodes')]);
    expect(check(oneAgent({ ip: '10.9.0.4' }))).toEqual([expect.stringContaining('overlaps the service range')]);
  });
});

describe('kubernetes_certificates', () => {
  function pair(cA: boolean) {
    const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 1024 });
    const key = privateKey.export({ type: 'pkcs1', format: 'pem' }) as string;
    const signer = forge.pki.privateKeyFromPem(key);
    const certificate = forge.pki.createCertificate();
    certificate.publicKey = forge.pki.setRsaPublicKey(signer.n, signer.e);
    certificate.setSubject([{ name: 'commonName', value: 'test' }]);
    certificate.setIssuer(certificate.subject.attributes);
    certificate.setExtensions([{ name: 'basicConstraints', cA }]);
    certificate.sign(signer, forge.md.sha256.create());
    return { key, crt: forge.pki.certificateToPem(certificate) };
  }
  const [ca, leaf] = [pair(true), pair(false)];
  const ecdsa = generateKeyPairSync('ec', { namedCurve: 'P-384' }).privateKey;
  const files = (contents: Record<string, unknown>) => ({
    kubernetes_certificates: Object.entries(contents).map(([file_name, file_content]) => ({ file_name, file_content })),
  });

  it('keeps the bytes of a matching pair, and takes its references back', () => {
    const contents = { 'etcd/peer-ca.crt': ca.crt, 'etcd/peer-ca.key': ca.key };
    const { tlsFiles } = clusterOf(files(contents));
    expect(unmark(tlsFiles)).toEqual(contents);
    expect(clusterOf(files(seal(tlsFiles))).tlsFiles).toEqual(seal(tlsFiles));
  });

  it.each([
    ["another certificate's key", { 'server-ca.crt': ca.crt, 'server-ca.key': leaf.key }, 'does not match'],
    [
      'a key of another type',
      { 'server-ca.crt': ca.crt, 'server-ca.key': ecdsa.export({ type: 'sec1', format: 'pem' }) },
      'does not match',
    ],
    [
      'an encrypted key',
      { 'service.key': ecdsa.export({ type: 'pkcs8', format: 'pem', cipher: 'aes-128-cbc', passphrase: 'x' }) },
      'unencrypted',
    ],
    ['a leaf as a CA', { 'server-ca.crt': leaf.crt, 'server-ca.key': leaf.key }, 'not the certificate of a CA'],
    ['text that is no certificate', { 'server-ca.crt': 'ca.crt', 'server-ca.key': ca.key }, 'not a certificate'],
    ['half a pair', { 'client-ca.crt': ca.crt }, 'comes without client-ca.key'],
    ['a name that leaves the folder', { '../token': 'x' }, 'tls folder'],
    ['an absolute name', { '/etc/passwd': 'x' }, 'tls folder'],
  ])('refuses %s', (_name, contents, message) => {
    expectRefusal(files(contents), message);
  });

  it('flags a name that k3s does not read', () => {
    const { warnings } = parse(files({ 'request-header-key-ca.crt': ca.crt }));
    expect(warnings).toEqual([expect.stringContaining('Did you mean request-header-ca.crt?')]);
  });
});
