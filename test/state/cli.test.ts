import { cpSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'libsql';
import { Cli } from '../support/cli';
import { fixture } from './fixture';

const env = { GARBOARD_PASSPHRASE: fixture.passphrase };
let old: Cli;
let fresh: Cli;

beforeEach(() => {
  [old, fresh] = [new Cli({ env: { GARBOARD_SECRET_KEY: fixture.passphrase } }), new Cli({ env })];
  cpSync(fixture.home, old.home, { recursive: true });
});
afterEach(() => Promise.all([old.dispose(), fresh.dispose()]));

test('a home of format 1 opens, and its cluster moves to another', async () => {
  expect(await old.json(['watch', 'prod'])).toMatchObject({ action: 'apply', status: 'succeeded' });
  const file = join(old.folder, 'prod.json');
  await old.ok(['state', 'export', 'prod', '-f', file], { env });
  expect(statSync(file).mode & 0o777).toBe(0o600);
  expect(await fresh.json(['state', 'import', '-f', file])).toMatchObject({ cluster: 'prod' });
  const [before, after] = await Promise.all([old, fresh].map((cli) => cli.json(['outputs', 'prod'])));
  expect(JSON.stringify(before)).toMatch(/BEGIN CERTIFICATE/);
  expect(after.kubernetes.cluster_ca_certificate).toContain(before.kubernetes.cluster_ca_certificate);
});

test('an export of format 1 imports, also as a Windows editor saves it', async () => {
  const input = `\uFEFF${JSON.stringify(fixture.export, null, 2).replaceAll('\n', '\r\n')}`;
  expect(await fresh.ok(['state', 'import', '-f', '-'], { input })).toMatch(/^Imported prod as it was at/);
});

test('a record of a newer format is refused, and left as it is', async () => {
  const database = new Sqlite(join(old.home, 'state.db'));
  const stored = () => database.prepare("SELECT state FROM entities WHERE entityId = '@cluster@prod'").all();
  database.exec(
    `UPDATE entities SET state = replace(state, '"format":1', '"format":2') WHERE entityId = '@cluster@prod'`,
  );
  const before = stored();
  const { code, stderr } = await old.run(['forget', 'prod', '--yes']);
  expect([code, stderr]).toEqual([1, expect.stringMatching(/has format 2, and this Garboard reads up to 1\. Upgrade/)]);
  expect(stored()).toEqual(before);
  database.close();
});

test('an export replaces no file', async () => {
  const file = join(old.folder, 'cluster.yaml');
  writeFileSync(file, 'kind: k3s');
  expect((await old.run(['state', 'export', 'prod', '-f', file], { env })).stderr).toMatch(/already exists/);
  expect(readFileSync(file, 'utf8')).toBe('kind: k3s');
});

test('on a terminal it asks for the passphrase twice, and shows none of it', async () => {
  const running = old.start(['state', 'export', 'prod', '-f', 'prod.json'], { terminal: true });
  for (const question of [/Passphrase:/, /Once more:/]) {
    await running.waitFor(question);
    running.process.stdin.write('typed and never shown\r');
  }
  const { code, stdout } = await running.ended;
  expect([code, stdout]).toEqual([0, expect.stringContaining('Exported prod to prod.json')]);
  expect(stdout).not.toContain('never shown');
});

test.each([
  [['export', 'prod'], /no terminal to ask for it\. Set GARBOARD_PASSPHRASE/],
  [['import', '-f', '-'], /stdin: it is not an export of a cluster/],
])('state %j says what is missing', async (args, cause) => {
  expect((await old.run(['state', ...args], { input: 'kind: k3s' })).stderr).toMatch(cause);
});
