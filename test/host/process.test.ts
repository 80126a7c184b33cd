import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import Database from 'libsql';
import { tempDatabase } from '../support/host';
import { buildFixture } from './fixture/build';
import { hostOf } from './harness';

let script: string;

beforeAll(async () => {
  script = await buildFixture(dirname(tempDatabase()));
});

function runHost(args: string[], { shell = '', env = {} } = {}) {
  const command = ['-c', `${shell} exec "$@"`, 'sh', process.execPath, script, ...args];
  const { stdout, stderr, signal } = spawnSync('sh', command, { encoding: 'utf8', env: { ...process.env, ...env } });
  return { ...JSON.parse(stdout || '{}'), stderr, signal };
}

test('after kill -9, the next host repeats only the activity that was under way', () => {
  const database = tempDatabase();
  const journal = `${database}.journal`;
  const killed = runHost([database, 'run', 'steps', JSON.stringify(journal)], { env: { KILL_AT_STEP: '3' } });
  expect(killed.signal).toBe('SIGKILL');
  expect(runHost([database, 'run'])).toMatchObject({ runtimeStatus: 'Completed', output: 10, stderr: '' });
  expect(readFileSync(journal, 'utf8')).toBe('1\n2\n3\n3\n4\n');
});

test('another process is refused the database, even after a refusal within the owner', async () => {
  const { database } = await hostOf({});
  await expect(hostOf({}, { database })).rejects.toThrow('in use');
  expect(runHost([database, 'run']).stderr).toContain('DatabaseInUse');
});

test('when the database cannot grow, the host says so, and the next one finishes the work', () => {
  const database = tempDatabase();
  const input = JSON.stringify({ length: 12, bytes: 100_000 });
  const { failure, answer } = runHost([database, 'run', 'chain', input], { shell: 'ulimit -f 2048;' });
  expect(failure).toMatch(/^Cannot write to .*host\.db: .*If the disk is full/);
  expect(answer).toMatchObject({ status: 503, detail: failure });
  expect(runHost([database, 'run'])).toMatchObject({ runtimeStatus: 'Completed', output: 1_200_000 });
  expect(new Database(database).pragma('integrity_check')).toEqual([{ integrity_check: 'ok' }]);
});

test('a thousand children of four activities each finish in under 512 MB', () => {
  const { output, peakMb } = runHost([tempDatabase(), 'run', 'tree', '[20, 50]']);
  expect(output).toBe(1000 * 4 * 500);
  expect(peakMb).toBeLessThan(512);
});
