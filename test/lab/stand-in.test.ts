// Other suites trust the stand-in to refuse what k3s refuses. This one holds it to that.
import { type Host, kubectl, type Lab, nodes, stageK3s, startCluster, startLab, until } from './index';

let lab: Lab;
let server: Host;
let spare: Host;
let kubeconfig: string;
let token: string;
let url: string;

beforeAll(async () => {
  lab = await startLab({ hosts: ['server', 'agent', 'spare'], light: true });
  [server, spare] = [lab.host('server'), lab.host('spare')];
  ({ kubeconfig, token } = await startCluster(lab, { servers: ['server'], agents: ['agent'] }));
  url = `https://${server.ip}:6443`;
}, 180_000);

afterAll(() => lab.stop());

/** Stages k3s on the spare host, with no trace of earlier runs. */
async function stage(role: 'server' | 'agent', config: Record<string, unknown>): Promise<void> {
  await spare.exec('systemctl stop "k3s*"; rm -rf /var/lib/rancher/k3s /etc/rancher');
  await stageK3s(spare, role, config);
}

async function expectExit(host: Host, command: string, message: string): Promise<void> {
  expect(await host.run(`timeout 50 ${command}`)).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
}

describe('an agent', () => {
  test.each([
    ['a key for servers', { 'tls-san': ['a'] }, 'flag provided but not defined: -tls-san'],
    [
      'a role label',
      { 'node-label': ['node-role.kubernetes.io/db=true'] },
      "unknown 'kubernetes.io' or 'k8s.io' labels",
    ],
    ['a malformed taint', { 'node-taint': ['a=b'] }, 'invalid taint spec'],
    ['an argument that the kubelet lacks', { 'kubelet-arg': ['nonsense=1'] }, 'unknown flag: --nonsense'],
    ['an address of another family', { 'node-ip': 'fd77::99' }, 'must share the same IP version'],
  ])('exits on %s', async (name, config, message) => {
    await stage('agent', { server: url, token, 'node-name': name.replaceAll(' ', '-'), ...config });
    await expectExit(spare, 'k3s agent', message);
  });

  test.each([
    ['a wrong token', () => ({ token: 'wrong' }), 'not authorized'],
    ["another CA's token", () => ({ token: `K10${'0'.repeat(64)}::node:${token}` }), 'token CA hash does not match'],
    ["another host's name", () => ({ 'node-name': 'agent' }), 'Node password rejected'],
  ])('keeps trying with %s, and only its log tells', async (_, config, message) => {
    await stage('agent', { server: url, token, ...config() });
    await spare.exec('systemctl start --no-block k3s-agent');
    await until(message, async () => (await spare.journal('k3s-agent')).split(message).length > 2, { seconds: 50 });
    expect((await spare.run('systemctl is-active k3s-agent')).stdout).toBe('activating\n');
  });

  test('reads YAML 1.1 and drop-ins, and lets the command line win', async () => {
    await stage('agent', { server: url, token: 'wrong', 'node-label': ['a=1'] });
    await spare.writeFile('/etc/rancher/k3s/config.yaml.d/1.yaml', 'node-name: 0644\nnode-label+: [b=2]');
    await spare.exec(`systemd-run --unit k3s-once --service-type notify k3s agent --token ${token} --node-label c=3`);
    const node = (await nodes(kubeconfig)).find(({ metadata }) => metadata.name === '420');
    expect(node.metadata.labels).toMatchObject({ a: '1', b: '2', c: '3' });
  });
});

describe('a server', () => {
  test.each([
    [
      'a critical value that differs',
      () => ({ 'service-cidr': '10.50.0.0/16' }),
      'critical configuration value mismatch',
    ],
    ['a wrong token', () => ({ token: 'wrong' }), 'not authorized'],
    ["a member's name", () => ({ 'node-name': 'server' }), 'duplicate node name found'],
  ])('cannot join with %s', async (_, config, message) => {
    await stage('server', { server: url, token, ...config() });
    await expectExit(spare, 'k3s server', message);
  });

  test('exits on an argument that the API server lacks, and only warns of an unknown key', async () => {
    await stage('server', { 'cluster-init': true, typo: 1, 'kube-apiserver-arg': ['nonsense=1'] });
    await expectExit(spare, 'k3s server', 'unknown flag: --nonsense');
    await expectExit(spare, 'k3s server', 'Unknown flag --typo found in config.yaml, skipping');
  });

  test('without cluster-init admits no server, and keeps its data when it gets it', async () => {
    await stage('server', { token });
    await spare.exec('systemctl start k3s && k3s kubectl create namespace kept');
    const join = `k3s server --config /none --data-dir /tmp/k3s --token ${token} --server https://${spare.ip}:6443`;
    await expectExit(lab.host('agent'), join, 'etcd datastore disabled');

    await spare.exec('echo "cluster-init: true" >>/etc/rancher/k3s/config.yaml && systemctl restart k3s');
    expect(await spare.exec('k3s kubectl get namespace kept --output name')).toBe('namespace/kept\n');
    expect(await spare.exec('k3s kubectl get node --selector node-role.kubernetes.io/etcd --output name')).toBe(
      'node/spare\n',
    );
  });

  test('shows strangers only /ping and /cacerts', async () => {
    const get = (path: string): Promise<string> => spare.exec(`curl --silent --insecure ${url}${path}`);
    expect(await get('/ping')).toBe('pong');
    expect(await get('/cacerts')).toBe(await server.exec('cat /var/lib/rancher/k3s/server/tls/server-ca.crt'));
    for (const path of ['/readyz', '/v1-k3s/readyz', '/api/v1/nodes'])
      expect(JSON.parse(await get(path)).code).toBe(401);
  });

  test('restores a snapshot onto a fresh host only with its token, without `server`, and once', async () => {
    await kubectl(kubeconfig, ['create', 'namespace', 'saved']);
    await server.exec('k3s etcd-snapshot save --name pinned');
    await stage('server', {});
    await spare.writeFile(
      '/tmp/snapshot',
      Buffer.from(await server.exec('base64 /var/lib/rancher/k3s/server/db/snapshots/pinned-*'), 'base64'),
    );

    const reset = 'k3s server --cluster-reset --cluster-reset-restore-path /tmp/snapshot';
    await expectExit(spare, `${reset} --token ${token} --server ${url}`, 'while server URL is set');
    await expectExit(spare, `${reset} --token wrong`, 'encrypted with different token');
    await spare.exec(`${reset} --token ${token}`);
    await expectExit(spare, `${reset} --token ${token}`, 'previously reset');

    await spare.exec(`echo "token: '${token}'" >/etc/rancher/k3s/config.yaml && systemctl start k3s`);
    const restored = kubeconfig.replace(server.ip, spare.ip);
    expect(await kubectl(restored, ['get', 'namespace', 'saved', '--output', 'name'])).toBe('namespace/saved\n');
  });

  test('will not start again with another token, or a CA file that was changed', async () => {
    await server.exec('systemctl stop k3s');
    await expectExit(
      server,
      'k3s server --token other',
      'bootstrap data already found and encrypted with different token',
    );
    await server.exec('cd /var/lib/rancher/k3s/server/tls && cat client-ca.crt >server-ca.crt');
    await expectExit(server, 'k3s server', 'server-ca.crt newer than datastore');
  });
});
