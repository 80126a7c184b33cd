// Upgrades, drift, rotation and restores, on real etcd.
import { X509Certificate } from 'node:crypto';
import { parse } from 'yaml';
import { Garboard, etcdMembers, keepWriting, serviceRun } from './garboard';
import { kubectl, nodes, startLab, type Lab } from './index';

jest.setTimeout(400_000);

const NEXT = 'v1.34.3+k3s2';
const TOKEN = 'cat /var/lib/rancher/k3s/server/token';

let lab: Lab;
let kubeconfig: string;
const garboard = new Garboard();

function documentOf(spec: Record<string, unknown> = {}, servers = ['s1', 's2', 's3']) {
  const { endpoint, bucket, accessKey, secretKey } = lab.mirror.s3;
  const snapshots = { s3: { endpoint, bucket, access_key: accessKey, secret_key: secretKey } };
  return lab.document({ servers, agents: ['a1'], spec: { snapshots, ...spec } });
}
const upgraded = (spec: object = {}, servers?: string[]) =>
  documentOf({ k3s_version: NEXT, global_flags: ['--kubelet-arg max-pods=77'], ...spec }, servers);
const runs = () => Promise.all(lab.hosts.map(serviceRun));
const hasConfigMap = async (name: string) =>
  (await kubectl(await garboard.kubeconfig(), ['get', 'configmap', name, '--ignore-not-found'])) !== '';

beforeAll(async () => {
  lab = await startLab({ hosts: ['s1', 's2', 's3', 'a1'], light: true });
  await garboard.apply(documentOf());
  kubeconfig = await garboard.kubeconfig();
});
afterAll(async () => {
  await garboard.dispose();
  await lab.stop();
});

// Each test takes the cluster as the one before left it.
test('a release whose files are missing, a downgrade and a skipped minor restart nothing', async () => {
  const before = await runs();
  lab.mirror.set({ missing: ['k3s'] });
  expect(await garboard.refusal(upgraded())).toMatch(/404/);
  lab.mirror.set({});
  expect(await garboard.refusal(documentOf({ k3s_version: 'v1.33.7+k3s3' }))).toMatch(/cannot go back/);
  expect(await garboard.refusal(documentOf({ k3s_version: 'v1.36.3+k3s1' }))).toMatch(/skip a minor/);
  expect(await runs()).toEqual(before);
});

test('an upgrade with a new flag keeps the token and every acknowledged write', async () => {
  const token = await lab.host('s1').exec(TOKEN);
  const writer = keepWriting(kubeconfig, lab.hosts.slice(0, 3));

  await garboard.apply(upgraded());

  const { acknowledged, lost } = await writer.stop();
  expect(acknowledged).toBeGreaterThan(10);
  expect(lost).toEqual([]);
  expect((await nodes(kubeconfig)).map(({ status }) => status.nodeInfo.kubeletVersion)).toEqual([
    NEXT,
    NEXT,
    NEXT,
    NEXT,
  ]);
  expect(await lab.host('a1').exec('cat /etc/rancher/k3s/config.yaml')).toContain('max-pods=77');
  expect(await lab.host('s3').exec(TOKEN)).toBe(token);
  await garboard.expectSettled(upgraded());
});

test('a bad argument stops at the first server, which gets its config back', async () => {
  const [, ...others] = await runs();

  const refusal = await garboard.refusal(upgraded({ global_flags: ['--kube-apiserver-arg no-such-argument=1'] }));

  expect(refusal).toMatch(/s1: .*old files again[^]*no-such-argument/);
  expect((await runs()).slice(1)).toEqual(others);
  await garboard.expectSettled(upgraded());
});

test('an edited config, a binary swapped under a running process, a stopped service and a lost label are mended', async () => {
  const document = upgraded();
  document.spec.agents.a1.labels = { pool: 'a' };
  await garboard.apply(document);
  const a1 = lab.host('a1');
  const drift = async () => {
    const { code, stdout } = await garboard.with('plan', document, '--detailed-exitcode');
    await garboard.apply(document);
    return code === 2 ? stdout : `exit ${code}`;
  };

  await a1.exec('echo "debug: true" >>/etc/rancher/k3s/config.yaml');
  await kubectl(kubeconfig, ['label', 'node', 'a1', 'pool-']);
  expect(await drift()).toMatch(/config\.debug[^]*labels\.pool[^]*restarts/);
  await a1.exec('cd /usr/local/bin && cp k3s k3s.copy && mv k3s.copy k3s');
  expect(await drift()).toMatch(/changed after it started/);
  await a1.exec('systemctl stop k3s-agent');
  expect(await drift()).toMatch(/its service is stopped/);

  await garboard.expectSettled(document);
  await garboard.apply(upgraded());
});

test('rotation renews the certificates and the token, and a kubeconfig can be short-lived', async () => {
  const leaf = 'cat /var/lib/rancher/k3s/server/tls/serving-kube-apiserver.crt';
  const before = [await lab.host('s2').exec(leaf), await lab.host('s2').exec(TOKEN)];

  await garboard.ok(['rotate', 'lab', 'certificates']);
  await garboard.ok(['rotate', 'lab', 'token']);

  expect(before).not.toContain(await lab.host('s2').exec(leaf));
  expect(before).not.toContain(await lab.host('s2').exec(TOKEN));
  const { status } = await garboard.json(['get', 'lab']);
  expect(Date.parse(status.certificatesExpireAt)).toBeGreaterThan(Date.now() + 360 * 24 * 3600_000);
  const brief = await garboard.ok(['kubeconfig', 'lab', '--ttl', '10m']);
  const certificate = new X509Certificate(atob(parse(brief).users[0].user['client-certificate-data']));
  expect(Date.parse(certificate.validTo)).toBeLessThanOrEqual(Date.now() + 600_000);
  expect(await nodes(brief)).toHaveLength(4);
  await garboard.expectSettled(upgraded());
});

test('a ConfigMap deleted after a snapshot is back after a restore, also from S3 onto a fresh host', async () => {
  await kubectl(kubeconfig, ['create', 'configmap', 'precious']);
  const { name } = (await garboard.json(['snapshot', 'lab', '--name', 'nightly'])).result;
  expect(await garboard.ok(['snapshot', 'lab', '--list'])).toContain(name);
  await kubectl(kubeconfig, ['delete', 'configmap', 'precious']);
  await lab.host('s3').exec('systemctl stop k3s');
  await lab.host('s2').exec('systemctl stop k3s');

  await garboard.ok(['restore', 'lab', name, '--approve', 'all']);

  expect(await hasConfigMap('precious')).toBe(true);
  expect(await etcdMembers(lab.host('s1'))).toEqual(['s1', 's2', 's3']);
  expect(await lab.host('s2').exec('ls /var/lib/rancher/k3s/server')).toMatch(/^db\S+$/m);
  await garboard.expectSettled(upgraded());

  await garboard.ok(['destroy', 'lab', '--approve', 'all']);
  await lab.addHost('s4');
  const fresh = upgraded({}, ['s4']);
  await garboard.ok(['restore', 'lab', name, '-f', '-', '--approve', 'all'], { input: JSON.stringify(fresh) });

  expect(await hasConfigMap('precious')).toBe(true);
  await garboard.expectSettled(fresh);
});
