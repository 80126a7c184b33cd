import { captureApp } from '../support/host';
import { type ChildProcess, execFileSync, fork, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { unzipSync } from 'fflate';
import { createServices } from '../../activities/services';
import { registerApp } from '../../functions/app';
import { describeApi } from '../conformance/api';
import { describeWorkflows } from '../conformance/workflows';
import { KeyVaultSimulator } from '../simulators/key-vault';
import { ApiClient } from '../support/api-client';

const scratch = mkdtempSync(join(tmpdir(), 'garboard-zip-'));
const folder = join(scratch, 'app');
const env = { WEBSITE_SITE_NAME: 'app', GARBOARD_API_KEY: 'zip-test-key' };
let vault: KeyVaultSimulator;
let zip: Buffer;
let paths: string[];
let host: ChildProcess;
let functions: { name: string; trigger: any }[];
let service: ApiClient;

beforeAll(async () => {
  execFileSync(process.execPath, ['scripts/package.js', join(scratch, 'app.zip')], { stdio: 'pipe' });
  zip = readFileSync(join(scratch, 'app.zip'));
  const files = unzipSync(zip);
  paths = Object.keys(files);
  for (const path of paths) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), files[path]);
  }
  vault = await KeyVaultSimulator.start('garboard.vault.test');
  // The first write lies in the past, so that the naming key is settled without a wait.
  let writes = 0;
  vault.now = () => Math.floor(Date.now() / 1000) - (writes++ === 0 ? 60 : 0);
  const settings = { ...env, ...vault.server.settings, GARBOARD_KEY_VAULT_URL: vault.url };
  host = fork('test/package/scaled-host.js', [folder, join(scratch, 'host.db')], { env: settings, execArgv: [] });
  const [started] = await once(host, 'message');
  [service, functions] = [new ApiClient(started.url, env.GARBOARD_API_KEY), started.functions];
});
afterAll(async () => {
  host.disconnect();
  await once(host, 'exit');
  await vault.server.stop();
  rmSync(scratch, { recursive: true });
});

test('the zip is under 25 MB, and holds the app alone', () => {
  expect(zip.length).toBeLessThan(25 * 2 ** 20);
  expect(paths.filter((path) => !path.startsWith('dist/app/')).sort()).toEqual([
    'LICENSE',
    'dist/LICENSES.txt',
    'host.json',
    'package.json',
  ]);
  const code = paths
    .filter((path) => path.endsWith('.cjs'))
    .map((path) => readFileSync(join(folder, path), 'utf8'))
    .join();
  for (const foreign of ['libsql', 'The embedded host', 'hcl2json', 'commander'])
    expect(code.includes(foreign) && foreign).toBe(false);
  expect(readFileSync(join(folder, 'dist/LICENSES.txt'), 'utf8')).toMatch(/^ssh2 \d/m);
});

test('every chunk loads with no package beside it', () => {
  const script = 'for (const path of process.argv.slice(1)) await import(path)';
  const chunks = paths.filter((path) => /(?<!\/index)\.cjs$/.test(path)).map((path) => join(folder, path));
  expect(chunks.length).toBeGreaterThan(3);
  const { status, stderr } = spawnSync(process.execPath, ['--input-type=module', '-e', script, ...chunks], { env });
  expect(status && String(stderr).slice(-2000)).toBe(0);
});

test('it starts without the heavy SDKs', () => {
  const loaded = new Map<string, number>();
  (function load(file: string) {
    const code = readFileSync(join(folder, 'dist/app', file), 'utf8');
    loaded.set(file, code.length);
    for (const [, name] of code.matchAll(/(?<!__toESM\()require\("\.\/([\w-]+\.cjs)"/g))
      if (!loaded.has(name)) load(name);
  })('index.cjs');
  expect(loaded.size).toBeGreaterThan(1);
  expect([...loaded.values()].reduce((sum, size) => sum + size)).toBeLessThan(3 * 2 ** 20);
});

test("it registers every function of the source, by Microsoft's rules", async () => {
  const source = await captureApp(() => registerApp(createServices({})));
  expect(functions.map(({ name }) => name).sort()).toEqual(
    [...source.functions.values()].map(({ name }) => name).sort(),
  );
  expect(functions.filter(({ name }) => /^host$/i.test(name))).toEqual([]);
  const routes = functions.filter(({ trigger }) => trigger.type === 'httpTrigger').map(({ trigger }) => trigger);
  expect(
    routes.filter(({ route, authLevel }) => /^(admin|runtime|\/)/i.test(route) || authLevel !== 'anonymous'),
  ).toEqual([]);
  expect(new Set(routes.map(({ methods, route }) => `${methods} ${route.replace(/\{.*?\}/g, '*')}`)).size).toBe(
    routes.length,
  );
});

test('on Azure it refuses to start without a key vault', () => {
  const { status, stderr } = spawnSync(process.execPath, [join(folder, 'dist/app/index.cjs')], {
    env: { ...env, GARBOARD_HOME: scratch },
  });
  expect([status, /GARBOARD_KEY_VAULT_URL: on Azure/.test(String(stderr))]).toEqual([1, true]);
});

describe('unpacked alone, with Key Vault, and its activities in two other processes:', () => {
  describeApi(() => service);
  describeWorkflows(() => service);

  test('both workers took part', async () => {
    host.send('count');
    const [ran] = await once(host, 'message');
    expect(Math.min(...ran)).toBeGreaterThan(17);
  });
});
