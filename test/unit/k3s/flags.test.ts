import fc from 'fast-check';
import { quote } from 'shlex';
import { parseDocument } from '../../../shared/document/parse';
import { isCronSchedule } from '../../../shared/k3s/flag-rules';
import { FLAG_VARIABLES, SHORT_FLAGS } from '../../../shared/k3s/flag-table';
import * as flags from '../../../shared/k3s/flags';
import { compareTags, isTag, parseTag } from '../../../shared/k3s/version';
import { maskSecrets, unmark } from '../../../shared/secrets';
import { clusterOf, expectRefusal, oneAgent, parse, rendered, seal, SEEDED, threeServers } from '../document/documents';

const flagsOf = (...global_flags: unknown[]) => unmark(clusterOf({ global_flags }).nodes[0]!.flags);

describe("a document's flags", () => {
  it('are split as a shell splits them, across items', () => {
    expect(
      flagsOf(
        '--disable=traefik --disable',
        'servicelb,traefik',
        '',
        null,
        '-d /data/k3s \\\r\n -v 2',
        '--debug',
        '--selinux=false',
        '--kubelet-arg --max-pods=200',
        '--etcd-snapshot-schedule-cron "0 */6',
        '* * *"',
      ),
    ).toEqual({
      disable: ['traefik', 'servicelb'],
      'data-dir': '/data/k3s',
      v: '2',
      debug: true,
      selinux: false,
      'kubelet-arg': ['--max-pods=200'],
      'etcd-snapshot-schedule-cron': '0 */6 * * *',
    });
  });

  it.each([
    [
      'eviction-hard=memory.available<100Mi,nodefs.available<5%',
      'eviction-hard=memory.available<100Mi,nodefs.available<5%',
    ],
    [`"a=it's \\"so\\""`, `a=it's "so"`],
    ['a=$HOME;b|c&d*', 'a=$HOME;b|c&d*'],
    ["'a=$(id) `id`'", 'a=$(id) `id`'],
  ])('reach the config unchanged: %s', (written, value) => {
    expect(flagsOf(`--kubelet-arg ${written}`)).toEqual({ 'kubelet-arg': [value] });
  });

  it('keep any quoted text, secret or not, through a second parse', () => {
    const text = fc.oneof(
      fc.string({ minLength: 1 }),
      fc.string({ minLength: 1, unit: fc.constantFrom(...`'"\\$ \n\t(a=-é`) }),
    );
    fc.assert(
      fc.property(text, (value) => {
        const spec = { global_flags: [`--kubelet-arg=${quote(`a=${value}`)} --etcd-s3-secret-key=${quote(value)}`] };
        expect(flagsOf(...spec.global_flags)).toEqual({ 'kubelet-arg': [`a=${value}`], 'etcd-s3-secret-key': value });
        const sealed = seal(parse(spec).document);
        expect(parseDocument(sealed).document).toEqual(sealed);
      }),
      { ...SEEDED, numRuns: 500 },
    );
  });

  it("go only to the roles that take them, a node's own last", () => {
    const global_flags = ['--tls-san k3s.example --disable-apiserver-lb --flannel-iface a --kubelet-arg x=1'];
    const [server, agent] = clusterOf({
      global_flags,
      ...oneAgent({ flags: ['--flannel-iface b --kubelet-arg y=2'] }),
    }).nodes;
    expect(server!.flags).toEqual({ 'tls-san': ['k3s.example'], 'flannel-iface': 'a', 'kubelet-arg': ['x=1'] });
    expect(agent!.flags).toEqual({ 'disable-apiserver-lb': true, 'flannel-iface': 'b', 'kubelet-arg': ['x=1', 'y=2'] });
    expectRefusal(
      oneAgent({ flags: ['--debug', '--flannel-backend=none'] }),
      'spec.agents.worker.flags[1]: --flannel-backend is only for servers',
    );
  });

  it.each([
    ['--flanel-backend none', 'Did you mean --flannel-backend?'],
    ['--no-deploy traefik', 'Use --disable'],
    ['-s https://lb:6443', 'set api_host'],
    ['--config /etc/k3s.yaml', 'Garboard writes config.yaml. Give its settings as flags'],
    ['--token-file /t', 'K3S_TOKEN'],
    ['--cluster-reset', 'garboard restore'],
    ['--with-node-id', 'a name of its own'],
    ['--node-ip 192.0.2.99', 'put the address in ip'],
    ['--node-external-ip $(curl -s ifconfig.example)', 'no shell runs these flags'],
    ['--kubelet-arg "id=`hostname`"', 'no shell runs these flags'],
    [`--kubelet-arg "it's $(id)'"`, 'no shell runs these flags'],
    ["--kubelet-arg $'a\\0'", 'NUL'],
    ['--kubelet-arg "a', 'never closed'],
    ['--tls-san --debug', '--tls-san needs a value'],
    ['--debug true', 'Write --debug or --debug=false'],
    ['--debug=yes', 'true or false'],
    ['traefik', 'does not begin with a flag'],
    ['--flannel-backend vxlna', 'one of none, vxlan'],
    ['--https-listen-port 70000', 'takes a port'],
    ['--data-dir /var/lib/', 'a folder for k3s alone'],
    ['--data-dir /data/../etc', 'a folder for k3s alone'],
    ['--node-taint a=b', 'key=value:Effect'],
    ['--etcd-snapshot-schedule-cron 0 */6 * * *', 'in quotes'],
    ['--debug '.repeat(5000), 'more than 32 KiB'],
  ])('are refused with the way forward: %#', (flag, message) => {
    expectRefusal({ global_flags: [flag] }, message);
  });

  it('stand for the inputs that Garboard writes itself', () => {
    const cluster = clusterOf({
      global_flags: [
        '--cluster-cidr 10.8.0.0/16 --cluster-domain k.example -t s3cret --node-label a=b --node-taint cni=wait:NoExecute',
      ],
      servers: {
        one: { ip: '192.0.2.1', flags: ['--service-cidr=10.9.0.0/16 -i 192.0.2.1 --node-name other --cluster-init'] },
      },
    });
    expect(unmark(cluster)).toMatchObject({
      token: 's3cret',
      fixed: { domain: 'k.example', podCidrs: ['10.8.0.0/16'], serviceCidrs: ['10.9.0.0/16'] },
    });
    const { name, flags, fields, initialTaints } = cluster.nodes[0]!;
    expect({ name, flags, fields, initialTaints }).toEqual({
      name: 'one',
      flags: {},
      fields: { labels: { a: 'b' }, annotations: {}, taints: [] },
      initialTaints: [{ key: 'cni', value: 'wait', effect: 'NoExecute' }],
    });
  });

  it('may not contradict an input or each other', () => {
    expectRefusal(
      { cidr: { pods: '10.8.0.0/16' }, global_flags: ['--cluster-cidr 10.7.0.0/16'] },
      'differently from spec.cidr.pods',
    );
    expectRefusal(
      { servers: threeServers({ flags: ['-t a'] }, { flags: ['-t b'] }) },
      'sets --token differently from spec.servers.one.flags',
    );
    expectRefusal(
      { snapshots: { retention: 3 }, global_flags: ['--etcd-snapshot-retention 9'] },
      'differently from spec.snapshots',
    );
    expectRefusal(oneAgent({ flags: ['--token a'] }), 'is not one that the servers have');
    expectRefusal({ registries: {}, global_flags: ['--private-registry /r.yaml'] }, 'would hide spec.registries');
  });

  it.each([
    ['--node-name x', '--node-name is ignored'],
    ['--cluster-init', '--cluster-init is ignored'],
    ['--kubelet-arg id=$HOSTNAME', 'no shell expands'],
    ['--disable treafik', 'Did you mean traefik?'],
  ])('are flagged where they may not do what is meant: %s', (flag, message) => {
    expect(parse({ global_flags: [flag] }).warnings).toEqual([expect.stringContaining(message)]);
  });
});

describe('k3s_install_env_vars', () => {
  it('sets flags, the release, and the environment of the service', () => {
    const k3s_install_env_vars = {
      K3S_KUBECONFIG_MODE: 644,
      K3S_TOKEN: 't\n',
      K3S_OTHER: 'x',
      no_proxy: '10.0.0.0/8',
      CONTAINERD_LOG_LEVEL: 'debug',
      INSTALL_K3S_EXEC: 'server --disable traefik',
      INSTALL_K3S_CHANNEL: 'v1.34',
      INSTALL_K3S_CHANNEL_URL: 'https://c.example/',
      INSTALL_K3S_SELINUX_WARN: true,
      INSTALL_K3S_SKIP_START: false,
    };
    const spec = { k3s_install_env_vars, mirror: 'https://m.example', ...oneAgent() };
    const { release, env, nodes, token, selinuxWarn } = unmark(clusterOf(spec));
    expect({ release, env, token, selinuxWarn }).toEqual({
      release: { version: 'v1.34', assets: 'https://m.example', channels: 'https://c.example', delivery: 'auto' },
      env: { K3S_OTHER: 'x', no_proxy: '10.0.0.0/8', CONTAINERD_LOG_LEVEL: 'debug' },
      token: 't',
      selinuxWarn: true,
    });
    expect(nodes.map((node) => node.flags)).toEqual([{ 'write-kubeconfig-mode': '644', disable: ['traefik'] }, {}]);
    expect(parse(spec).warnings).toEqual([]);
  });

  it.each([
    [{ INSTALL_K3S_VERSION: 'v1.34.3+k3s1' }, 'Set k3s_version'],
    [{ INSTALL_K3S_SKIP_DOWNLOAD: true }, 'set delivery to upload'],
    [{ INSTALL_K3S_CHANEL: 'stable' }, 'Did you mean INSTALL_K3S_CHANNEL?'],
    [{ INSTALL_K3S_EXEC: '--tls-sans a' }, 'Did you mean --tls-san?'],
    [{ K3S_URL: 'https://a:6443' }, 'set api_host'],
    [{ K3S_KUBECONFIG_MODE: 0o644 }, 'Put it in quotes'],
    [{ 'A B': 'c' }, 'not the name of an environment variable'],
    [{ HTTP_PROXY: 'a\nB=c' }, 'must be one line'],
  ])('refuses %j', (k3s_install_env_vars, message) => {
    expectRefusal({ k3s_install_env_vars }, message);
  });

  it.each(['INSTALL_K3S_FORCE_RESTART', 'INSTALL_K3S_SKIP_SELINUX_RPM', 'INSTALL_K3S_CHANNEL', 'PATH'])(
    'says that %s does nothing',
    (name) => {
      const { warnings } = parse({ k3s_version: 'stable', k3s_install_env_vars: { [name]: 'true' } });
      expect(warnings).toEqual([expect.stringContaining(`${name}: has no effect`)]);
    },
  );
});

describe('settings found on a host', () => {
  it("are read from a unit's command line, unknown flags too", () => {
    const words =
      '/usr/local/bin/k3s server --node-ip 10.0.0.2,fd00::2 --cluster-init -t x --future a --beta --disable=a --disable b';
    expect(flags.parseFlags(words.split(' '))).toEqual({
      'node-ip': ['10.0.0.2', 'fd00::2'],
      'cluster-init': true,
      token: 'x',
      future: 'a',
      beta: 'true',
      disable: ['a', 'b'],
    });
  });

  it('are read from config.yaml and its drop-ins', () => {
    const main = flags.normalizeConfig({
      'tls-san': 'a,b',
      disable: ['x'],
      debug: 'true',
      v: 2,
      'kubelet-arg': 'a=1,2',
      log: null,
    });
    expect(flags.normalizeConfig({ 'tls-san+': ['c'], disable: 'y' }, main)).toEqual({
      'tls-san': ['a', 'b', 'c'],
      disable: ['y'],
      debug: true,
      v: '2',
      'kubelet-arg': ['a=1,2'],
    });
    expect(flags.normalizeConfig(null)).toEqual({});
  });

  it('are read from the environment', () => {
    expect(
      flags.environmentConfig({ K3S_URL: 'https://a:6443', K3S_SELINUX: 'true', K3S_TOKEN: '', HTTP_PROXY: 'p' }),
    ).toEqual({ server: 'https://a:6443', selinux: true });
  });

  it('equal the config that was written', () => {
    const spec = {
      global_flags: ['--disable a,b --debug --kubelet-arg x=1,2 -v 3'],
      ...oneAgent({ taints: { a: ':NoSchedule' } }),
    };
    for (const { config } of rendered(spec)) expect(flags.normalizeConfig(config)).toEqual(config);
  });

  it('have the same marks as the same values from a document', () => {
    const words = [
      '--datastore-endpoint=postgres://u:pw@db/k',
      '--etcd-s3-secret-key=s',
      '--etcd-arg=client-password=p',
    ];
    const env = { HTTP_PROXY: 'u:pw@proxy:3128', K3S_OTHER_TOKEN: 't' };
    const registries = { configs: { r: { auth: { username: 'u', password: 'p', auth: 'a' } } } };
    const cluster = clusterOf({ global_flags: words, k3s_install_env_vars: env, registries });
    const found = [
      flags.markConfigSecrets(flags.parseFlags(words)),
      flags.markEnvSecrets(env),
      flags.markRegistrySecrets(registries),
    ];
    expect(found).toEqual([cluster.nodes[0]!.flags, cluster.env, cluster.registries]);
    expect(JSON.stringify(maskSecrets(found)).match(/\(secret\)/g)).toHaveLength(7);
  });

  it('keep in the clear what only sounds secret', () => {
    const config = {
      'token-file': '/t',
      'etcd-s3-config-secret': 's3',
      'secrets-encryption-provider': 'aescbc',
      'kube-controller-manager-arg': ['use-service-account-credentials=true'],
      'etcd-arg': ['auth-token=simple'],
    };
    expect(flags.markConfigSecrets(config)).toEqual(config);
  });

  it('have other spellings only for flags in the table', () => {
    const names = [...SHORT_FLAGS.values(), ...FLAG_VARIABLES.values(), ...flags.CRITICAL_FLAGS];
    expect(names.filter((name) => !flags.FLAGS.has(name))).toEqual([]);
  });
});

describe('cron schedules', () => {
  it.each(['0 */12 * * *', '5/15 1-5 ? JAN,jul mon-fri', '@daily', '@every 90m', 'CRON_TZ=UTC 0 3 * * 0'])(
    'takes %s',
    (text) => {
      expect(isCronSchedule(text)).toBe(true);
    },
  );

  it.each(['0 0 */12 * * *', '61 * * * *', '0 0 L * *', '0 0 * * 7', '@often', '@every 0s', 'daily'])(
    'refuses %s',
    (text) => {
      expect(isCronSchedule(text)).toBe(false);
    },
  );
});

describe('versions', () => {
  it('are ordered by every part', () => {
    const ordered = [
      'v1.9.0+k3s1',
      'v1.34.2+k3s1',
      'v1.34.10-rc2+k3s1',
      'v1.34.10-rc10+k3s1',
      'v1.34.10+k3s1',
      'v1.34.10-rc1+k3s2',
      'v1.34.10+k3s2',
      'v1.34.10+k3s10',
    ];
    const index = fc.nat(ordered.length - 1);
    fc.assert(
      fc.property(index, index, (a, b) => compareTags(ordered[a]!, ordered[b]!) === Math.sign(a - b)),
      SEEDED,
    );
    expect(parseTag('v1.34.3-rc2+k3s1')).toEqual({ major: 1, minor: 34, patch: 3, candidate: 2, revision: 1 });
    expect(['stable', 'v1.34.3', 'v1.34.3+k3s1\n', 'v1.34.3+k3s1/..'].filter(isTag)).toEqual([]);
  });

  it.each([
    ['v1.34.3%2Bk3s1', 'v1.34.3+k3s1'],
    ['1.34.3-k3s1', 'v1.34.3+k3s1'],
    ['1.34', 'v1.34'],
    ['stable', 'stable'],
    [null, 'latest'],
  ])('reads %s', (k3s_version, version) => {
    expect(clusterOf({ k3s_version }).release.version).toBe(version);
  });

  it.each([
    ['v1.34.3', 'Did you mean v1.34.3+k3s1?'],
    ['v1.0.0', 'Use a channel'],
    ['v1.18.2+k3s1', 'too old'],
    ['../x', 'not a release or a channel'],
  ])('refuses %s', (k3s_version, message) => {
    expectRefusal({ k3s_version }, message);
  });
});
