import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { ApiClient } from '../support/api-client';
import { Garboard, serviceRun, traces } from './garboard';
import { kubectl, nodes, password, startLab, users, waitForReady, type Lab } from './index';

jest.setTimeout(300_000);

let lab: Lab;
let garboard: Garboard;

beforeEach(() => {
  garboard = new Garboard();
});
afterEach(async () => {
  await garboard.dispose();
  await lab.stop();
});

const onAll = <T>(ask: (host: Lab['hosts'][number]) => Promise<T>) => Promise.all(lab.hosts.map(ask));
const byName = async (kubeconfig: string) =>
  Object.fromEntries((await nodes(kubeconfig)).map((node) => [node.metadata.name, node]));

test("the Terraform module's example comes up behind a bastion, stays put, leaks nothing and goes away", async () => {
  const [both, hidden] = [{ network: 'both' }, { network: 'private' }] as const;
  lab = await startLab({ hosts: { s1: both, s2: both, s3: both, a1: hidden, a2: hidden, a3: hidden } });
  const server = (name: string) => ({
    ip: lab.host(name).privateIp,
    connection: { host: lab.host(name).ip, user: users.sudoWithPassword, password, private_key: null },
    flags: ['--flannel-backend=none'],
    labels: { 'node.kubernetes.io/type': 'master' },
    taints: { 'node.k3s.io/type': 'server:NoSchedule' },
  });
  const agent = (name: string, pool: string) => ({
    ip: lab.host(name).ip,
    connection: { user: users.root, bastion_host: lab.host('s1').ip, bastion_user: users.sudo },
    labels: { 'node.kubernetes.io/pool': pool },
    annotations: { 'example.com/unmanaged': 'yes' },
  });
  const document = lab.document({
    servers: [],
    spec: {
      name: 'my.k3s.local',
      cidr: { pods: '10.0.0.0/16', services: '10.1.0.0/16' },
      drain_timeout: '30s',
      managed_fields: ['label', 'taint'],
      global_flags: ['--tls-san k3s.my.domain.com'],
      servers: { 'server-one': server('s1'), 'server-two': server('s2'), 'server-three': server('s3') },
      agents: {
        'agent-one': agent('a1', 'service-pool'),
        'agent-two': agent('a2', 'service-pool'),
        'agent-three': { ...agent('a3', 'gpu-pool'), name: 'gpu-agent-one', taints: { dedicated: 'gpu:NoSchedule' } },
      },
    },
  });

  const applying = garboard.with('apply', document, '--yes');
  const commandLines = new Set<string>();
  // The lab's own /proc shows the processes of every host.
  const sampling = setInterval(
    () => commandLines.add(execFileSync('ps', ['-e', '-ww', '-o', 'args=']).toString()),
    100,
  );
  const { code, stdout, stderr } = await applying.finally(() => clearInterval(sampling));
  expect({ code, stderr }).toMatchObject({ code: 0 });

  // server-one is also the bastion, and so takes one more login.
  expect(await onAll(async (host) => (await host.sshUse()).connections)).toEqual([2, 1, 1, 1, 1, 1]);
  expect(Math.max(...(await onAll(async (host) => (await host.sshUse()).sessions)))).toBeLessThanOrEqual(4);

  const kubeconfig = await garboard.kubeconfig();
  await onAll((host) => host.installCni());
  await waitForReady(kubeconfig, [
    'server-one',
    'server-two',
    'server-three',
    'agent-one',
    'agent-two',
    'gpu-agent-one',
  ]);
  const found = await byName(kubeconfig);
  expect(found['server-two'].metadata.labels).toMatchObject({ 'node.kubernetes.io/type': 'master' });
  expect(found['server-two'].spec.taints).toContainEqual({
    key: 'node.k3s.io/type',
    value: 'server',
    effect: 'NoSchedule',
  });
  expect(found['gpu-agent-one'].metadata.labels).toMatchObject({ 'node.kubernetes.io/pool': 'gpu-pool' });
  expect(found['gpu-agent-one'].spec.podCIDR).toMatch(/^10\.0\./);
  expect(Object.keys(found['agent-one'].metadata.annotations)).not.toContain('example.com/unmanaged');

  const runs = await onAll(serviceRun);
  expect((await garboard.apply(document)).plan.changes).toEqual([]);
  expect(await onAll(serviceRun)).toEqual(runs);

  const tls = '/var/lib/rancher/k3s/server';
  const keys = await lab.host('s1').exec(`cat ${tls}/tls/*-ca.key ${tls}/tls/etcd/*-ca.key ${tls}/tls/service.key`);
  const tokens = await lab.host('s1').exec(`cat ${tls}/token ${tls}/agent-token`);
  const secrets = [
    password,
    ...`${keys}\n${lab.privateKey}`.split('\n').filter((line) => line.length >= 64),
    ...tokens
      .trim()
      .split('\n')
      .map((token) => token.replace(/.*:/, '')),
  ];
  const readable = await onAll((host) =>
    host.exec('find /etc/rancher /etc/systemd/system -type f -perm -004 -exec cat {} +'),
  );
  const journals = await onAll((host) => host.exec('journalctl --quiet --output cat'));
  const seen = [garboard.storedBytes(), stdout, stderr, ...commandLines, ...readable, ...journals].join('\n');
  expect(seen).toContain('server-three');
  expect(secrets.filter((secret) => seen.includes(secret) || seen.includes(btoa(secret)))).toEqual([]);

  await garboard.ok(['destroy', 'lab', '--approve', 'all']);
  expect((await onAll(traces)).flat()).toEqual([]);
});

test('after kill -9 of the service, the same operation finishes with one CA and one cluster', async () => {
  lab = await startLab({ hosts: ['s1', 's2', 's3', 'a1'], light: true });
  const document = lab.document({ servers: ['s1', 's2', 's3'], agents: ['a1'] });
  let service = await garboard.serve({ env: { GARBOARD_API_KEY: 'a-key-for-the-lab' } });
  const api = new ApiClient(service.url, service.key);
  const id = await api.begin('PUT', 'clusters/lab', document);

  for (const moment of ['s1 install', 's2 install', 's2 join']) {
    await api.follow(id, ({ subject, step }) => `${subject} ${step}` === moment);
    service.process.kill('SIGKILL');
    await service.ended;
    service = await garboard.serve({ env: { GARBOARD_API_KEY: api.key } });
    api.url = service.url;
  }

  expect(await api.ended(id)).toMatchObject({ id, status: 'succeeded' });
  const kubeconfig = await garboard.kubeconfig();
  const ca = atob(parse(kubeconfig).clusters[0].cluster['certificate-authority-data']);
  for (const name of ['s1', 's2', 's3']) {
    expect(await lab.host(name).exec('cat /var/lib/rancher/k3s/server/tls/server-ca.crt')).toBe(ca);
    const listed = await kubectl(kubeconfig, [
      '--server',
      `https://${lab.host(name).ip}:6443`,
      'get',
      'nodes',
      '-o',
      'name',
    ]);
    expect(listed).toBe('node/a1\nnode/s1\nnode/s2\nnode/s3\n');
  }
  await garboard.expectSettled(document);
});

test('bad input names its cause and leaves the hosts as they were', async () => {
  lab = await startLab({ hosts: ['s1', 's2', 'a1'], light: true });
  const [s1, s2, a1] = lab.hosts.map(({ ip }) => ({ ip }));
  const base = { servers: ['s1'], agents: ['a1'] };
  const strangerKey = `${mkdtempSync(`${garboard.folder}/`)}/key`;
  execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', strangerKey]);
  const cases: [object, RegExp][] = [
    [{ servers: { s1, s2 } }, /2 servers, but the number must be odd/],
    [{ agents: { a1: { ...a1, name: 's1' } } }, /duplicate node name "s1"/],
    [{ agents: { a1: s1 } }, /duplicate address/],
    [{ cidr: { pods: '10.42.0.0/16', services: '10.42.128.0/20' } }, /overlap/],
    [{ cidr: { pods: '10.42.0.0/24' } }, /10\.42\.0\.0\/24.*1 node/],
    [{ global_flgas: [] }, /global_flgas.*global_flags/],
    [{ connection: { user: users.sudo, private_key: { file: strangerKey } } }, /s1: .*refused[^]*a1: .*refused/],
    [{ agents: { a1: { ...a1, connection: { host_key: lab.host('s1').hostKey() } } } }, /a1: .*host key/],
    [{ connection: { user: users.noSudo, private_key: lab.privateKey } }, /s1: .*sudo[^]*a1: .*sudo/],
    [{ k3s_version: 'v1.34.99+k3s1' }, /v1\.34\.99.*404/],
  ];
  for (const [spec, cause] of cases) {
    expect(await garboard.refusal(lab.document({ ...base, spec: { ...spec } }))).toMatch(cause);
  }

  lab.mirror.set({ badChecksum: true });
  expect(await garboard.refusal(lab.document(base))).toMatch(/s1: .*checksum/);
  lab.mirror.reset();
  // That attempt pinned the hosts' keys.
  await lab.host('a1').wipe();
  expect(await garboard.refusal(lab.document(base))).toMatch(/a1: .*host key[^]*--replace a1/);

  expect((await lab.host('a1').sshUse()).connections).toBe(0);
  expect((await onAll(traces)).flat()).toEqual([]);
});

test("with the user's ECDSA CAs, on two address families, text arrives as it was written", async () => {
  lab = await startLab({ hosts: { s1: { hostname: 'raspberrypi' }, a1: { hostname: 'raspberrypi' } }, light: true });
  const folder = mkdtempSync(`${garboard.folder}/`);
  const kubernetes_certificates = ['server-ca', 'client-ca'].flatMap((name) => {
    const request = [
      'req',
      '-x509',
      '-newkey',
      'ec',
      '-pkeyopt',
      'ec_paramgen_curve:P-384',
      '-nodes',
      '-subj',
      `/CN=${name}`,
    ];
    execFileSync('openssl', [...request, '-keyout', `${name}.key`, '-out', `${name}.crt`], {
      cwd: folder,
      stdio: 'ignore',
    });
    return ['crt', 'key'].map((end) => ({
      file_name: `${name}.${end}`,
      file_content: { file: `${folder}/${name}.${end}` },
    }));
  });
  const [s1, a1] = lab.hosts;
  const note = `$(touch /tmp/run) "quoted" 'too' 100% <b>\nsecond line`;
  const labels = { 'node-role.kubernetes.io/db': 'true', 'example.com/pool': 'a' };
  const document = lab.document({
    servers: [],
    spec: {
      kubernetes_certificates,
      cidr: { pods: '10.42.0.0/16,fd42::/56', services: '10.43.0.0/16,fd43::/112' },
      global_flags: ['--kubelet-arg "eviction-hard=memory.available<5%"'],
      servers: { one: { ip: `${s1.ip},${s1.ipv6}`, connection: { host: s1.ipv6 } } },
      agents: { two: { ip: `${a1.ip},${a1.ipv6}`, labels, annotations: { note } } },
    },
  });

  await garboard.apply(document);

  const outputs = await garboard.json(['outputs', 'lab']);
  expect(outputs.kubernetes.api_endpoint).toBe(`https://[${s1.ipv6}]:6443`);
  expect(outputs.kubernetes.cluster_ca_certificate).toBe(readFileSync(`${folder}/server-ca.crt`, 'utf8'));
  expect((await byName(outputs.kube_config)).two.metadata).toMatchObject({ labels, annotations: { note } });
  expect(parse(await a1.exec('cat /etc/rancher/k3s/config.yaml'))).toMatchObject({
    server: `https://${s1.ip}:6443`,
    'node-ip': [a1.ip, a1.ipv6],
    'kubelet-arg': ['eviction-hard=memory.available<5%'],
  });
  await garboard.expectSettled(document);
});

test("with k3s's own CAs and a channel, hosts that have no way out get the binary from the service", async () => {
  lab = await startLab({ hosts: { s1: { network: 'private' }, a1: { network: 'both', sshPort: 2222 } }, light: true });
  await onAll((host) => host.cutOffFromMirror());
  const connection = { user: users.noisyShell, private_key: lab.privateKey };
  const spec = { generate_ca_certificates: false, k3s_version: 'stable', connection };
  const document = lab.document({ servers: ['s1'], agents: ['a1'], spec });

  await garboard.apply(document);

  await lab.host('a1').writeFile('/root/kubeconfig', await garboard.kubeconfig());
  const listed = await lab.host('a1').exec('k3s kubectl --kubeconfig /root/kubeconfig get nodes -o name');
  expect(listed).toBe('node/a1\nnode/s1\n');
  lab.mirror.set({ channelsDown: true });
  await garboard.expectSettled(document);
});
