import { renderConfig, renderEnvFile, renderRegistries } from '../../../activities/k3s/file-formats';
import { k3sHostActivities } from '../../../activities/k3s/hosts';
import { readInstallation, STATE_FOLDER } from '../../../activities/k3s/installation';
import { redactedLog } from '../../../activities/k3s/settings';
import { snapshotsIn } from '../../../activities/k3s/upkeep';
import { sha256 } from '../../../shared/json';
import { markConfigSecrets, markEnvSecrets, markRegistrySecrets } from '../../../shared/k3s/flags';
import { reportOf } from '../../support/host-report';
import { memoryScope } from '../../support/memory-secret-store';

const CONFIG = '/etc/rancher/k3s/config.yaml';
const UNIT = '[Service]\nExecStart=/usr/local/bin/k3s server\n';

const plain = {
  config: {
    token: 'the-join-token',
    'datastore-endpoint': 'postgres://k3s:the-db-password@db/k3s',
    'kubelet-arg': ['eviction-hard=memory.available<100Mi,nodefs.available<5%'],
    'write-kubeconfig-mode': '0644',
    'disable-network-policy': true,
  },
  env: { HTTPS_PROXY: 'http://me:the-proxy-password@proxy:3128', K3S_KUBECONFIG_MODE: '0640' },
  registries: { configs: { 'a.example': { auth: { username: 'me', password: 'the-registry-password' } } } },
};

const ours = {
  unit: '/unit',
  '/unit': UNIT,
  'standard-unit': UNIT,
  'env-files': '/env',
  '/env': renderEnvFile(plain.env),
  config: CONFIG,
  [CONFIG]: renderConfig(plain.config),
  '/etc/rancher/k3s/registries.yaml': renderRegistries(plain.registries),
  modes: '600\n600\n',
  active: 'active',
  fingerprint: 'whole config\nthe rest',
  '/run/garboard/started': 'whole config\nthe rest\n',
};

const read = (changes = {}, scope = memoryScope()) => readInstallation(reportOf({ ...ours, ...changes }), scope);

test('a setup reads back equal, with its secrets as references', async () => {
  const scope = memoryScope();
  const sealed = await scope.secrets.seal({
    config: markConfigSecrets(plain.config),
    env: markEnvSecrets(plain.env),
    registries: markRegistrySecrets(plain.registries),
  });
  const found = await read({}, scope);
  expect(found).toMatchObject({ ...sealed, role: 'server', standard: true, restartPending: false });
  expect(JSON.stringify(found)).not.toMatch(/the-\w+-(token|password)/);
});

test.each([
  ['a broken config', { [CONFIG]: 'token: [the-join-token' }],
  ['broken registries', { '/etc/rancher/k3s/registries.yaml': '- a' }],
  ['a config that others can read', { modes: '644\n600\n' }],
  ['a drop-in', { overrides: `${CONFIG}.d/a.yaml` }],
])('%s is not standard', async (_name, changes) => {
  expect(await read(changes)).toMatchObject({ standard: false });
});

test('a restart is pending for any change but that of the join settings', async () => {
  expect(await read({ fingerprint: 'other config\nthe rest' })).toMatchObject({ restartPending: false });
  expect(await read({ fingerprint: 'other config\nanother rest' })).toMatchObject({ restartPending: true });
});

test("the Terraform module's unit is read as k3s would read it", async () => {
  const words = ['--node-ip', '192.0.2.1', '--node-name', 'one', '--cluster-init', '--token', 'from-the-unit'];
  const lines = [...words, '--disable=traefik'].map((word) => `\t'${word}' \\\n`).join('');
  const scope = memoryScope();
  const found = await read(
    {
      '/unit': `[Service]\nExecStart=/usr/local/bin/k3s \\\n    server \\\n${lines}\n`,
      '/env': "K3S_TOKEN='from-the-environment'\nK3S_KUBECONFIG_MODE='0640'\nNO_PROXY='.example'\n",
      [CONFIG]: 'disable: servicelb\nnode-name: overridden\n',
    },
    scope,
  );
  expect(found).toMatchObject({ standard: false, role: 'server', restartPending: false });
  expect(found.env).toEqual({ NO_PROXY: '.example' });
  expect(found.config).toEqual({
    'node-ip': ['192.0.2.1'],
    'node-name': 'one',
    'cluster-init': true,
    token: await scope.secrets.nameOf('from-the-unit'),
    disable: ['servicelb', 'traefik'],
    'write-kubeconfig-mode': '0640',
  });
});

test('a log loses the secrets of the host, though this process has never seen them', async () => {
  const log = 'a the-join-token\nb the-db-password\nc the-proxy-password\nd the-registry-password\n';
  expect(await redactedLog(log, reportOf(ours), memoryScope())).toEqual([...'abcd'].map((word) => `${word} (secret)`));
});

test("k3s's list of snapshots is merged with the files, without those that failed", () => {
  const item = (location: string, status: object) => ({ spec: { snapshotName: 'a', location }, status });
  const items = [
    item('s3://bucket/a', { size: '2Mi', creationTime: '2027-01-02T00:00:00Z', readyToUse: true }),
    item('file:///my snapshots/a', { size: '1500k', creationTime: '2027-01-01T00:00:00Z' }),
    item('s3://bucket/failed', { readyToUse: false }),
  ];
  expect(snapshotsIn(reportOf({ local: '1 2 /my snapshots/a', listing: JSON.stringify({ items }) }))).toEqual([
    { name: 'a', location: 'file:///my snapshots/a', size: 1_500_000, createdAt: '2027-01-01T00:00:00.000Z' },
    { name: 'a', location: 's3://bucket/a', size: 2_097_152, createdAt: '2027-01-02T00:00:00.000Z' },
  ]);
});

test("a user's token is bound to the CA only where the CA is known", async () => {
  const scope = memoryScope();
  const token = await scope.secrets.keep('my-own-token');
  const create = (generateCa: boolean) =>
    k3sHostActivities({} as any).createCredentials({ tlsFiles: {}, generateCa, token }, scope);
  const bound = await create(true);
  expect(await scope.secrets.reveal(bound.token)).toBe(`K10${bound.caHash}::server:my-own-token`);
  expect(await scope.secrets.reveal(bound.agentToken)).toMatch(/::node:[0-9a-f]{64}$/);
  expect(await create(false)).toEqual({ token, pki: expect.any(String), agentToken: expect.any(String) });
});

test('a manifest is known as the wanted one after its secrets have moved to another store', async () => {
  const scope = memoryScope();
  const sealed = `password: ${await scope.secrets.keep('the-manifest-password')}`;
  const onHost = sha256('password: the-manifest-password');
  const said = reportOf({
    ...ours,
    manifest: `${onHost}  - a.yaml`,
    [`${STATE_FOLDER}/manifests`]: `${onHost} sealed-by-another-store a.yaml\n`,
  });
  const manifestsFor = async (text: string) => (await readInstallation(said, scope, { 'a.yaml': text })).manifests;
  expect(await manifestsFor(sealed)).toEqual({ 'a.yaml': sha256(sealed) });
  expect(await manifestsFor('changed')).toEqual({ 'a.yaml': 'sealed-by-another-store' });
});
