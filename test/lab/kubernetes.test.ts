// The Kubernetes client and the node activities against a real API server, kubelet and sshd.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { createConnector } from '../../activities/kubernetes/connect';
import { nodeActivities } from '../../activities/kubernetes/nodes';
import { clusterSecrets } from '../../activities/secrets/cluster-secrets';
import { localSecretStore } from '../../activities/secrets/local-store';
import { createSsh } from '../../activities/ssh/ssh';
import { keysOf, NO_KEYS } from '../../shared/kubernetes/fields';
import { images, kubectl, type Lab, numbered, startCluster, startLab, until, users } from './index';

const folder = mkdtempSync(`${tmpdir()}/garboard-secrets-`);
const scope = { cluster: 'lab', secrets: clusterSecrets(localSecretStore(folder), 'lab') };
const ssh = createSsh();
const connect = createConnector(ssh);
const activities = nodeActivities(connect);

const NODES = '/api/v1/nodes';
const PODS = '/api/v1/namespaces/default/pods';
const done = { done: true, waitingFor: {} };

let lab: Lab;
let kubeconfig: string;
let token: string;
let access: any;
/** Goes by the kubeconfig, so what it checks does not rest on the k3s routes. */
let api: any;

beforeAll(async () => {
  lab = await startLab({ hosts: ['one'] });
  ({ kubeconfig, token } = await startCluster(lab, { servers: ['one'] }));
  const host = lab.host('one');
  const files: Record<string, string> = {};
  for (const file of ['server-ca.crt', 'client-ca.crt', 'client-ca.key']) {
    files[file] = await host.exec(`cat /var/lib/rancher/k3s/server/tls/${file}`);
  }
  const target = { host: host.ip, port: 22, user: users.sudo, privateKey: await scope.secrets.keep(lab.privateKey) };
  const pki = await scope.secrets.keep(JSON.stringify(files));
  access = { via: 'k3s', pki, servers: [{ host: host.ip, port: 6443, ssh: target }] };
  api = await connect({ via: 'kubeconfig', kubeconfig: await scope.secrets.keep(kubeconfig) }, scope);
  await until('the default service account', () => api.get('/api/v1/namespaces/default/serviceaccounts/default'));
  // A kubelet may be Ready some seconds before its first heartbeat.
  await until('a heartbeat', () => api.get('/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/one'));
}, 300_000);

afterAll(async () => {
  ssh.close();
  rmSync(folder, { recursive: true });
  await lab?.stop();
});

const addNode = (name: string, metadata = {}, spec = {}) =>
  api.create(NODES, { metadata: { name, ...metadata }, spec });
const getNode = (name: string) => api.get(`${NODES}/${name}`);

function addPod(name: string, nodeName: string, metadata = {}) {
  const containers = [{ name: 'web', image: images.web }];
  const spec = { nodeName, containers, terminationGracePeriodSeconds: 1, tolerations: [{ operator: 'Exists' }] };
  return api.create(PODS, { metadata: { name, labels: { app: name }, ...metadata }, spec });
}

async function addGuardedPod(name: string) {
  const budgets = '/apis/policy/v1/namespaces/default/poddisruptionbudgets';
  await addPod(name, 'one');
  await api.create(budgets, {
    metadata: { name: `${name}-budget` },
    spec: { minAvailable: 1, selector: { matchLabels: { app: name } } },
  });
  const budget = `${budgets}/${name}-budget`;
  await until(`${name} to be ready`, async () => (await api.get(budget)).status.currentHealthy === 1);
  return budget;
}

it('finds that the server takes joiners, and that its node is a Ready voter', async () => {
  expect(await activities.awaitApi({ access, token: await scope.secrets.keep(token) }, scope)).toMatchObject(done);
  expect(
    await activities.awaitNodes({ access, nodes: [{ name: 'one', ready: true, voter: true }] }, scope),
  ).toMatchObject(done);
});

it('applies an object: as a dry run, strictly, and without a write when nothing differs', async () => {
  const client = await connect(access, scope);
  const path = '/api/v1/namespaces/default/configmaps/settings';
  const object = {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: 'settings' },
    data: { greeting: 'grüß "dich"' },
  };
  expect(await client.apply(path, object, { dryRun: true })).toMatchObject(object);
  expect(await client.get(path)).toBeUndefined();
  expect(await client.apply(path, object)).toEqual(await client.apply(path, object));
  await expect(client.apply(path, { ...object, dta: {} })).rejects.toMatchObject({
    transient: false,
    message: expect.stringContaining('dta'),
  });

  await client.get('/api/v1/componentstatuses');
  expect([...client.warnings]).toEqual([expect.stringContaining('deprecated')]);
});

it("tunnels over one SSH connection, with no command, when a firewall drops the API's port", async () => {
  const host = lab.host('one');
  const chain = 'chain input { type filter hook input priority 0; iifname eth0 tcp dport 6443 drop; }';
  await host.exec('nft -f -', `table inet firewall { ${chain}; }`);
  try {
    const tunnelled = nodeActivities(createConnector(ssh));
    const fields = { annotations: {}, labels: { via: 'tunnel' }, taints: [] };
    const [before] = await tunnelled.readNodes({ access, names: ['one'] }, scope);
    await tunnelled.applyNodeFields({ access, nodes: [{ name: 'one', fields, owned: NO_KEYS }] }, scope);
    const goal = { name: 'one', ready: true, heartbeatAfter: before!.heartbeat };
    expect(await tunnelled.awaitNodes({ access, nodes: [goal] }, scope)).toMatchObject(done);

    const [after] = await tunnelled.readNodes({ access, names: ['one'], keys: { one: keysOf(fields) } }, scope);
    expect(after).toMatchObject({ labels: { via: 'tunnel' }, addresses: [host.ip] });
    expect(after!.heartbeat! > before!.heartbeat!).toBe(true);
    expect(await host.sshUse()).toEqual({ connections: 1, sessions: 0 });
  } finally {
    await host.exec('nft delete table inet firewall');
  }
});

it("sets and removes its own fields, and keeps everyone else's while they write", async () => {
  await addNode('shared', { labels: { theirs: 'kept' } });
  const apply = (fields: any, owned = NO_KEYS) =>
    activities.applyNodeFields(
      { access, nodes: [{ name: 'shared', fields: { annotations: {}, labels: {}, taints: [], ...fields }, owned }] },
      scope,
    );
  const ours: any = {
    annotations: { 'example.com/note': 'a "b" $c\n' },
    labels: { 'node-role.kubernetes.io/db': '' },
    taints: [{ key: 'ours', value: 'x', effect: 'NoSchedule' }],
  };
  const theirs = numbered('theirs', 8);
  await Promise.all([
    apply(ours),
    apply(ours),
    ...theirs.map((key) => apply({ taints: [{ key, effect: 'NoExecute' }] })),
  ]);

  const state = async () => {
    const { metadata, spec } = await getNode('shared');
    return {
      ...metadata,
      taints: spec.taints
        .map(({ key }: any) => key)
        .filter((key: string) => !key.includes('/'))
        .sort(),
    };
  };
  expect(await state()).toMatchObject({ ...ours, taints: ['ours', ...theirs] });

  await apply({}, keysOf(ours));
  const after = await state();
  expect(after.labels).toEqual({ theirs: 'kept' });
  expect(after.annotations).not.toHaveProperty(['example.com/note']);
  expect(after.taints).toEqual(theirs);
  await expect(apply({ labels: { bad: 'two words' } })).rejects.toMatchObject({
    transient: false,
    message: expect.stringContaining('two words'),
  });
});

it('lifts only the cordons that it made', async () => {
  await Promise.all([addNode('ours'), addNode('theirs', {}, { unschedulable: true })]);
  const names = ['ours', 'theirs', 'absent'];
  const cordons = async () =>
    (await activities.readNodes({ access, names }, scope)).map((node) => [node.cordoned, node.cordonedByGarboard]);
  await Promise.all([1, 2].map(() => activities.cordonNodes({ access, names }, scope)));
  expect(await cordons()).toEqual([
    [true, true],
    [true, false],
  ]);
  await activities.uncordonNodes({ access, names }, scope);
  expect(await cordons()).toEqual([
    [false, false],
    [true, false],
  ]);
});

it('drains a dead node without waiting for its pods to confirm', async () => {
  await addNode('dead');
  await addPod('stranded', 'dead');
  expect(await activities.drainNode({ access, node: 'dead', dead: true, waitMs: 0 }, scope)).toEqual(done);
  expect(await activities.drainNode({ access, node: 'dead', waitMs: 0 }, scope)).toEqual({
    done: false,
    waitingFor: { dead: 'pod default/stranded to end' },
  });
  await api.delete(`${PODS}/stranded`, { gracePeriodSeconds: 0 });
});

it('deletes a Node with its password, twice over', async () => {
  const secrets = '/api/v1/namespaces/kube-system/secrets';
  await Promise.all([addNode('gone'), api.create(secrets, { metadata: { name: 'gone.node-password.k3s' } })]);
  await activities.deleteNode({ access, name: 'gone' }, scope);
  await activities.deleteNode({ access, name: 'gone' }, scope);
  expect([await getNode('gone'), await api.get(`${secrets}/gone.node-password.k3s`)]).toEqual([undefined, undefined]);
  expect(await activities.awaitEtcdRemoval({ access, node: 'gone' }, scope)).toEqual(done);
});

it('frees a name for another machine and keeps its Node', async () => {
  const secrets = '/api/v1/namespaces/kube-system/secrets';
  await Promise.all([addNode('rebuilt'), api.create(secrets, { metadata: { name: 'rebuilt.node-password.k3s' } })]);
  await activities.deleteNodePasswords({ access, names: ['rebuilt', 'absent'] }, scope);
  expect(await api.get(`${secrets}/rebuilt.node-password.k3s`)).toBeUndefined();
  expect(await getNode('rebuilt')).toBeDefined();
});

it('asks k3s to remove an etcd member, and waits for its word', async () => {
  await addNode('leaving');
  const removal = activities.awaitEtcdRemoval({ access, node: 'leaving' }, scope);
  await until(
    'the request',
    async () => (await getNode('leaving')).metadata.annotations?.['etcd.k3s.cattle.io/remove'] === 'true',
  );
  expect(await activities.awaitEtcdRemoval({ access, node: 'leaving', waitMs: 0 }, scope)).toMatchObject({
    done: false,
  });
  await kubectl(kubeconfig, ['annotate', 'node', 'leaving', 'etcd.k3s.cattle.io/removed-node-name=leaving-1']);
  expect(await removal).toEqual(done);
});

it('drains around a DaemonSet, and names the pod and the budget that block until the budget goes', async () => {
  const labels = { app: 'daemon' };
  const spec = {
    nodeSelector: { 'kubernetes.io/hostname': 'one' },
    containers: [{ name: 'pause', image: images.pause }],
  };
  await api.create('/apis/apps/v1/namespaces/default/daemonsets', {
    metadata: { name: 'daemon' },
    spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec } },
  });
  const [budget] = await Promise.all([addGuardedPod('guarded'), addPod('free', 'one')]);
  const pods = async () => (await api.list({ path: PODS })).items;
  const daemon = await until('the daemon', async () =>
    (await pods()).find(({ metadata }: any) => metadata.labels.app === 'daemon'),
  );

  await activities.cordonNodes({ access, names: ['one'] }, scope);
  const blocked = await activities.drainNode({ access, node: 'one', waitMs: 1000 }, scope);
  expect(blocked.waitingFor.one).toMatch(/^pod default\/guarded to be let go \(.*guarded-budget/);
  expect((await api.get(`${PODS}/guarded`)).metadata.deletionTimestamp).toBeUndefined();

  const [drained] = await Promise.all([activities.drainNode({ access, node: 'one' }, scope), api.delete(budget)]);
  expect(drained).toEqual(done);
  expect((await pods()).map(({ metadata }: any) => metadata.uid)).toEqual([daemon.metadata.uid]);
});

it('ends pods for a destroy, whatever their budgets say', async () => {
  await activities.uncordonNodes({ access, names: ['one'] }, scope);
  await addGuardedPod('last');
  expect(await activities.endPods({ access, graceSeconds: 5 }, scope)).toEqual(done);
  expect(await api.get(`${PODS}/last`)).toBeUndefined();
  expect((await getNode('one')).spec.unschedulable).toBe(true);
});
