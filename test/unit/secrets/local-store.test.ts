import { execFile } from 'node:child_process';
import {
  cpSync,
  existsSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { localSecretStore } from '../../../activities/secrets/local-store';
import { memorySecretStore } from '../../support/memory-secret-store';
import { describeSecretStore } from '../../support/secret-store-contract';

let home: string;
let folder: string;
beforeEach(() => (folder = join((home = mkdtempSync(join(tmpdir(), 'garboard-secrets-'))), 'state', 'secrets')));
afterEach(() => rmSync(home, { recursive: true }));

const open = (key = '') => localSecretStore(folder, key);
const failing = (code: string) => ({ failure: { code } });
const KEY = 'k'.repeat(32);

describeSecretStore('a local folder', async () => [open(), open()]);
describeSecretStore("the tests' memory", async () => Array(2).fill(memorySecretStore()) as any);

it('writes only private files, with no secret in the clear', async () => {
  await open().put('prod', 'a1', 'planted-value');
  const paths = readdirSync(home, { recursive: true }).map((path) => join(home, String(path)));
  const files = paths.filter((path) => statSync(path).isFile());
  expect(files).toHaveLength(3);
  for (const path of paths) expect(statSync(path).mode & 0o777).toBe(files.includes(path) ? 0o600 : 0o700);
  for (const path of files) expect(readFileSync(path, 'latin1')).not.toContain('planted-value');
});

it('refuses a file that was moved to another cluster or name, changed or cut short', async () => {
  const [store, at] = [open(), (path: string) => join(folder, 'clusters', path)];
  await store.put('prod', 'a1', 'value');
  const content = readFileSync(at('prod/a1'));
  cpSync(at('prod'), at('test'), { recursive: true });
  await expect(store.get('test', 'a1')).rejects.toMatchObject(failing('secret-damaged'));
  cpSync(at('prod/a1'), at('prod/a2'));
  await expect(store.get('prod', 'a2')).rejects.toMatchObject(failing('secret-damaged'));
  for (const damaged of [content.with(13, content[13] ^ 1), content.subarray(0, -1), '']) {
    writeFileSync(at('prod/a1'), damaged);
    await expect(store.get('prod', 'a1')).rejects.toMatchObject(failing('secret-damaged'));
  }
});

it.each([[['key']], [['key', 'format']]])(
  'makes no new key when %j is lost, and goes on once it is back',
  async (lost) => {
    await open().put('prod', 'a1', 'value');
    for (const name of lost) renameSync(join(folder, name), join(home, name));
    const store = open();
    await expect(store.put('prod', 'a2', 'value')).rejects.toMatchObject(failing('secret-key-lost'));
    expect(existsSync(join(folder, 'key'))).toBe(false);
    renameSync(join(home, 'key'), join(folder, 'key'));
    expect(await store.get('prod', 'a1')).toBe('value');
  },
);

it('takes a given key, writes it nowhere, and refuses any other', async () => {
  await expect(open('short').namingKey()).rejects.toThrow('shorter than 32 characters');
  await open(KEY).put('prod', 'a1', 'value');
  expect(readdirSync(folder).sort()).toEqual(['clusters', 'format']);
  expect(await open(`${KEY}\r\n`).get('prod', 'a1')).toBe('value');
  await expect(open(`${KEY}x`).put('prod', 'a1', 'other')).rejects.toMatchObject(failing('secret-key-wrong'));
  await expect(open().get('prod', 'a1')).rejects.toMatchObject(failing('secret-key-lost'));
});

it('takes the generated key when it is moved to the environment', async () => {
  await open().put('prod', 'a1', 'value');
  const env = jest.replaceProperty(process, 'env', { GARBOARD_SECRET_KEY: readFileSync(join(folder, 'key'), 'utf8') });
  rmSync(join(folder, 'key'));
  const store = localSecretStore(folder);
  env.restore();
  expect(await store.get('prod', 'a1')).toBe('value');
});

it('refuses a later format', async () => {
  await open().namingKey();
  writeFileSync(join(folder, 'format'), '2 something\n');
  await expect(open().get('prod', 'a1')).rejects.toMatchObject(failing('secret-store-format'));
});

it('refuses a name that would leave its folder', async () => {
  await expect(open().put('..', 'key', 'value')).rejects.toThrow('not a name');
  await expect(open().delete('prod', '../../key')).rejects.toThrow('not a name');
});

it('is set up once by processes that start together', async () => {
  const write = (name: string) => {
    const program = `require('./activities/secrets/local-store').localSecretStore(${JSON.stringify(folder)}, '').put('prod', '${name}', '${name}')`;
    return promisify(execFile)('node_modules/.bin/tsx', ['-e', program]);
  };
  await Promise.all(['a', 'b', 'c'].map(write));
  expect(await Promise.all(['a', 'b', 'c'].map((name) => open().get('prod', name)))).toEqual(['a', 'b', 'c']);
});
