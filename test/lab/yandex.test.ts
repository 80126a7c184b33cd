// A Yandex cluster's whole life through the built CLI. The cloud is simulated, and its endpoint is a real API server.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { authorizedKey, YandexSimulator } from '../simulators/yandex';
import { Garboard } from './garboard';
import { images, kubectl, type Lab, output, startCluster, startLab } from './index';

let lab: Lab;
let yandex: YandexSimulator;
let garboard: Garboard;
let admin: string;

beforeAll(async () => {
  [lab, yandex] = await Promise.all([startLab({ hosts: ['one'] }), YandexSimulator.start()]);
  ({ kubeconfig: admin } = await startCluster(lab, { servers: ['one'] }));
  // The API server takes the simulator's IAM token, because that is one of its own.
  await kubectl(admin, ['create', 'serviceaccount', 'iam']);
  await kubectl(admin, [
    'create',
    'clusterrolebinding',
    'iam',
    '--clusterrole=cluster-admin',
    '--serviceaccount=default:iam',
  ]);
  const token = (await kubectl(admin, ['create', 'token', 'iam'])).trim();
  yandex.tokens.mint = () => token;
  const { server, 'certificate-authority-data': ca } = parse(admin).clusters[0].cluster;
  yandex.cloud.api = { server, ca: Buffer.from(ca, 'base64').toString() };

  garboard = new Garboard(yandex.settings);
  writeFileSync(join(garboard.folder, 'key.json'), authorizedKey);
  const credential = { apiVersion: 'client.authentication.k8s.io/v1beta1', kind: 'ExecCredential', status: { token } };
  const yc = `#!/bin/sh\n[ "$*" = 'k8s create-token' ] && echo '${JSON.stringify(credential)}'\n`;
  writeFileSync(join(garboard.folder, 'yc'), yc, { mode: 0o755 });
}, 300_000);

afterAll(async () => {
  await garboard?.dispose();
  yandex?.stop();
  await lab?.stop();
});

const document = (spec: object, apps?: object[]) => ({
  kind: 'yandex',
  name: 'lab',
  provider: { service_account_key: { file: 'key.json' } },
  spec: {
    folder_id: 'folder-a',
    network_id: 'network-1',
    master_locations: [{ zone: 'ru-central1-a', subnet_id: 'subnet-a' }],
    master_version: '1.32',
    service_account_name: 'manager',
    ...spec,
  },
  apps,
});

test('a cluster is created, changed, given an app and destroyed, and foreign roles survive', async () => {
  const { cloud } = yandex;
  const foreign = { resource: 'folder-a', role: 'k8s.clusters.agent', account: 'colleague' };
  cloud.bindings.push(foreign);
  const apps = [{ name: 'web', namespace: 'default', image: images.web }];
  await garboard.serve();

  const created = document({ node_groups: { main: { fixed_scale: { size: 1 } } } }, apps);
  await garboard.apply(created);
  const kubeconfig = join(garboard.folder, 'kubeconfig');
  writeFileSync(kubeconfig, await garboard.kubeconfig());
  const env = { PATH: `${garboard.folder}:${process.env.PATH}`, HOME: garboard.folder };
  const query = ['get', 'deployment', 'web', '-o', 'jsonpath={.status.readyReplicas}'];
  expect(await output('kubectl', ['--kubeconfig', kubeconfig, ...query], { env })).toBe('1');

  yandex.calls = [];
  expect((await garboard.apply(created)).plan.changes).toEqual([]);
  expect(yandex.writes).toEqual([]);

  const main = { fixed_scale: { size: 3 } };
  await garboard.apply(
    document({ master_version: '1.33', node_groups: { main, extra: { auto_scale: { min: 1, max: 2 } } } }, apps),
  );
  expect(cloud.finished.slice(-3)).toEqual(['update cluster lab', 'create group extra', 'update group main']);
  expect(cloud.groups[0]).toMatchObject({
    scalePolicy: { fixedScale: main.fixed_scale },
    versionInfo: { currentVersion: '1.33' },
  });
  expect(await garboard.json(['outputs', 'lab'])).toMatchObject({ cluster_id: cloud.clusters[0].id });

  // The one real node now belongs to the autoscaled group, which must be empty by the time it is deleted.
  await kubectl(admin, ['label', 'node', 'one', `yandex.cloud/node-group-id=${cloud.groups[1].id}`]);
  await garboard.apply(document({ master_version: '1.33', node_groups: { main } }), '--approve', 'all');
  expect(await kubectl(admin, ['get', 'node', 'one', '-o', 'jsonpath={.spec.unschedulable}'])).toBe('true');
  expect(await kubectl(admin, ['get', 'pods', '--field-selector', 'spec.nodeName=one', '-o', 'name'])).toBe('');
  expect(cloud.groups).toMatchObject([{ name: 'main' }]);

  await garboard.ok(['destroy', 'lab', '--yes', '--approve', 'all']);
  expect(cloud).toMatchObject({ clusters: [], groups: [], accounts: [], bindings: [foreign] });
  expect(garboard.storedBytes()).not.toContain(yandex.tokens.mint());
}, 300_000);
