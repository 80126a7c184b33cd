// An AKS cluster's whole life through the built CLI. Azure is simulated, and its kubeconfigs lead to a real API server.
import { parse } from 'yaml';
import { AzureSimulator, REGISTRY, SUBSCRIPTION } from '../simulators/azure';
import { AKS_SERVER_APP } from '../simulators/azure/aks';
import { Garboard } from './garboard';
import { images, kubectl, type Lab, startCluster, startLab } from './index';

let lab: Lab;
let azure: AzureSimulator;
let garboard: Garboard;
let admin: string;

beforeAll(async () => {
  [lab, azure] = await Promise.all([startLab({ hosts: ['one'] }), AzureSimulator.start()]);
  ({ kubeconfig: admin } = await startCluster(lab, { servers: ['one'] }));
  const { clusters, users } = parse(admin);
  azure.aks.api = { cluster: clusters[0].cluster, user: users[0].user };
  garboard = new Garboard(azure.settings);
  await garboard.serve();
}, 300_000);

afterAll(async () => {
  await garboard?.dispose();
  await azure?.stop();
  await lab?.stop();
});

const document = (spec: object, apps?: object[]) => ({
  kind: 'aks',
  name: 'lab',
  provider: { subscription_id: SUBSCRIPTION },
  spec: {
    name: 'demo',
    resource_group_name: 'rg-demo',
    dns_prefix: 'demo',
    default_pool_name: 'system',
    kubernetes_version: '1.34',
    enable_attach_acr: true,
    acr_id: REGISTRY,
    ...spec,
  },
  apps,
});

test('a cluster is created, given an app, scaled, upgraded and destroyed, and foreign grants survive', async () => {
  const { arm } = azure;
  const foreign = arm.set({
    id: `${REGISTRY}/providers/Microsoft.Authorization/roleAssignments/theirs`,
    properties: {},
  });
  const apps = [{ name: 'web', namespace: 'default', image: images.web }];

  await garboard.apply(document({}, apps));
  const ready = ['get', 'deployment', 'web', '-o', 'jsonpath={.status.readyReplicas}'];
  expect(await kubectl(await garboard.kubeconfig(), ready)).toBe('1');

  arm.calls.length = 0;
  expect((await garboard.apply(document({}, apps))).plan.changes).toEqual([]);
  expect(arm.writes).toEqual([]);

  const grown = { kubernetes_version: '1.35', node_count: 3 };
  await garboard.apply(document({ ...grown, node_pools: [{ name: 'extra', node_count: 1 }] }, apps));
  expect(arm.all('agentPools')).toMatchObject([
    { name: 'system', properties: { count: 3, currentOrchestratorVersion: '1.35.6' } },
    { name: 'extra' },
  ]);

  // The one real node now belongs to the extra pool, which must be empty by the time it is deleted.
  await kubectl(admin, ['label', 'node', 'one', 'kubernetes.azure.com/agentpool=extra']);
  await kubectl(admin, ['run', 'tenant', '--image', images.pause, '--overrides', '{"spec":{"nodeName":"one"}}']);
  await garboard.apply(document(grown), '--approve', 'all');
  expect(await kubectl(admin, ['get', 'pods', '--field-selector', 'spec.nodeName=one', '-o', 'name'])).toBe('');
  expect(arm.all('agentPools')).toMatchObject([{ name: 'system' }]);
  await kubectl(admin, ['uncordon', 'one']);

  const { client_key: key } = await garboard.json(['outputs', 'lab']);
  await garboard.ok(['destroy', 'lab', '--yes', '--approve', 'all']);
  expect([...arm.all('managedClusters'), ...arm.all('roleAssignments')]).toEqual([foreign]);
  expect(garboard.storedBytes()).not.toContain(key);
}, 300_000);

test("an Entra ID cluster without local accounts gets its app through the service's own token", async () => {
  const entra = { name: 'entra', enable_azure_active_directory: true };
  await garboard.apply(document(entra));
  azure.arm.all('managedClusters').at(-1).properties.disableLocalAccounts = true;
  // The API server takes Entra ID's token, because that is one of its own.
  await kubectl(admin, ['create', 'serviceaccount', 'entra']);
  await kubectl(admin, [
    'create',
    'clusterrolebinding',
    'entra',
    '--clusterrole=cluster-admin',
    '--serviceaccount=default:entra',
  ]);
  const token = (await kubectl(admin, ['create', 'token', 'entra'])).trim();
  const { mint } = azure.server.entra;
  azure.server.entra.mint = (audience) => (audience === AKS_SERVER_APP ? token : mint(audience));

  await garboard.apply(document(entra, [{ name: 'second', namespace: 'default', image: images.web }]));
  expect(await kubectl(admin, ['get', 'deployment', 'second', '-o', 'jsonpath={.status.readyReplicas}'])).toBe('1');
  expect(azure.server.entra.tokens.has(token)).toBe(true);
  expect(garboard.storedBytes()).not.toContain(token);
}, 300_000);
