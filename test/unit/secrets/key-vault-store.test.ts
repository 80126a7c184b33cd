import { k3sDocument, startWithFleet } from '../../fakes';
import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { azureIdentity } from '../../../activities/azure/credential';
import { KeyVault } from '../../../activities/secrets/key-vault';
import { keyVaultSecretStore } from '../../../activities/secrets/key-vault-store';
import { createServices } from '../../../activities/services';
import { azureError } from '../../simulators/azure/server';
import { KeyVaultSimulator } from '../../simulators/key-vault';
import { describeSecretStore } from '../../support/secret-store-contract';

let vault: KeyVaultSimulator;

// The SDK wants a vault's host to be in the domain of vaults, and this one is an address.
const onLoopback = { disableChallengeResourceVerification: true };
const newStore = () => keyVaultSecretStore(new KeyVault(vault.url, azureIdentity(vault.server.settings), onLoopback));
const versionsOf = (prefix: string) =>
  [...vault.secrets.values()].find(({ name }) => name.startsWith(prefix))!.versions;
const large = 'abcdefg'.repeat(10_000);

beforeAll(async () => void (vault = await KeyVaultSimulator.start()));
afterAll(() => vault.server.stop());
beforeEach(() => {
  vault.secrets.clear();
  vault.interfere = () => undefined;
  // A fast clock, so that no test waits for a second to pass.
  let time = Math.floor(Date.now() / 1000) - 300;
  vault.now = () => (time += 3);
});

describeSecretStore('Key Vault', async () => [newStore(), newStore()]);

test("keeps the longest cluster name within the vault's limit", async () => {
  const cluster = `9${'a'.repeat(62)}`;
  await newStore().put(cluster, 'f'.repeat(32), large);
  expect(await newStore().get(cluster, 'f'.repeat(32))).toBe(large);
});

test('adds no version for a value that it has, yet renews its time', async () => {
  const store = newStore();
  await store.put('prod', 'a1', 'one');
  const [before] = await store.list('prod');
  await newStore().put('prod', 'a1', 'one');
  expect(versionsOf('garboard-prod')).toHaveLength(1);
  expect(+(await store.list('prod'))[0].storedAt).toBeGreaterThan(+before.storedAt);
});

test('lists past the first page, and only what it stored', async () => {
  const store = newStore();
  await new KeyVault(vault.url, azureIdentity(vault.server.settings), onLoopback).set('api-key', 'x', { name: 'key' });
  await Promise.all(Array.from({ length: 30 }, (_, index) => store.put('prod', `s${index}`, 'x')));
  expect(await store.list('prod')).toHaveLength(30);
});

test('deletes every part of a large secret, and takes it again', async () => {
  const store = newStore();
  await store.put('prod', 'a1', large);
  expect(await store.list('prod')).toHaveLength(1);
  await store.delete('prod', 'a1');
  expect(vault.liveNames()).toEqual([]);
  await store.put('prod', 'a1', large);
  expect(await store.get('prod', 'a1')).toBe(large);
});

test('lists and deletes the parts that a failed put left', async () => {
  const store = newStore();
  vault.interfere = ({ method, text }) =>
    method === 'PUT' && text.includes('parts') ? azureError(400, 'BadParameter', 'No.') : undefined;
  await expect(store.put('prod', 'a1', large)).rejects.toThrow('No');
  expect(await store.get('prod', 'a1')).toBeUndefined();
  expect(await store.list('prod')).toMatchObject([{ name: 'a1' }]);
  await store.delete('prod', 'a1');
  expect(vault.liveNames()).toEqual([]);
});

test("gives one writer's whole value when two large ones race", async () => {
  await Promise.all(['a', 'b'].map((letter) => newStore().put('prod', 'a1', letter.repeat(60_000))));
  expect(await newStore().get('prod', 'a1')).toMatch(/^(a{60000}|b{60000})$/);
});

test('a worker that wrote the first naming key waits for rivals from the same second', async () => {
  let writes = 0;
  const rival = { id: '0'.repeat(32), value: `{"format":1,"value":"${'A'.repeat(43)}="}`, created: 100, updated: 100 };
  vault.now = () => (++writes === 1 ? 100 : 200);
  vault.interfere = ({ method }) => {
    if (method === 'PUT' && writes === 1) versionsOf('garboard-naming-key').push(rival);
    return undefined;
  };
  expect(await newStore().namingKey()).toEqual(Buffer.alloc(32));
  expect(await newStore().namingKey()).toEqual(Buffer.alloc(32));
  expect(writes).toBe(2);
});

test('recovers a naming key that someone deleted', async () => {
  const key = await newStore().namingKey();
  vault.secrets.get('garboard-naming-key')!.state = 'deleted';
  expect(await newStore().namingKey()).toEqual(key);
});

test.each([
  ['with Retry-After', { 'retry-after': '0' }],
  ['without it', undefined],
])('waits out throttling %s', async (_case, headers) => {
  let refusals = 4;
  vault.interfere = () => (refusals-- > 0 ? azureError(429, 'Throttled', 'Too many requests.', headers) : undefined);
  await newStore().put('prod', 'a1', 'one');
  expect(await newStore().get('prod', 'a1')).toBe('one');
});

test('names the missing role, and never takes a refusal for absence', async () => {
  vault.interfere = () => azureError(403, 'Forbidden', 'Caller is not authorized to perform action.\r\nCaller: x');
  const store = newStore();
  for (const call of [() => store.get('prod', 'a1'), () => store.delete('prod', 'a1'), () => store.namingKey()]) {
    await expect(call()).rejects.toThrow(/(not authorized to perform action|403)\. Give .* Key Vault Secrets Officer/);
  }
  vault.interfere = () => undefined;
  expect(await store.namingKey()).toHaveLength(32);
});

test.each([
  ['{"format":2,"other":"hunter2"}', 'it has format 2, and this Garboard reads up to 1. Upgrade'],
  ['hunter2', 'Garboard did not write this value'],
])('refuses the stored text %s', async (text, cause) => {
  await newStore().put('prod', 'a1', 'one');
  versionsOf('garboard-prod')[0].value = text;
  await expect(newStore().get('prod', 'a1')).rejects.toThrow(cause);
});

test('a cluster is destroyed, and made again under its name with the same secrets', async () => {
  const { service } = await startWithFleet({ store: newStore() });
  const document = k3sDocument('s1');
  await service.apply(document);
  vault.now = () => Math.floor(Date.now() / 1000);
  for (const { versions } of vault.secrets.values()) versions.at(-1)!.updated = 0;
  await service.destroy('prod');
  expect(vault.liveNames()).toEqual(['garboard-naming-key']);
  await service.apply(document);
  expect(await service.secretsOf('prod')).toContain(document.spec.connection.password);
});

describe('the choice of store', () => {
  let home: string;
  const keep = (settings: object) =>
    createServices({ ...vault.server.settings, ...settings })
      .scopeOf('prod')
      .secrets.keep('x');
  beforeEach(() => void (home = mkdtempSync(join(tmpdir(), 'garboard-home-'))));
  afterEach(() => rmSync(home, { recursive: true }));

  test('on Azure the app does not start without a vault, whatever folder it is given', () => {
    expect(() => createServices({ WEBSITE_SITE_NAME: 'app', GARBOARD_HOME: home })).toThrow(/needs a key vault/);
  });

  test('on Azure it is the vault, and no token goes to a host outside the domain of vaults', async () => {
    const settings = { WEBSITE_SITE_NAME: 'app', GARBOARD_HOME: home, GARBOARD_KEY_VAULT_URL: vault.url };
    await expect(keep(settings)).rejects.toThrow(/the key vault https:.*does not match the requested domain/);
    expect(readdirSync(home)).toEqual([]);
  });

  test('elsewhere a home comes before a vault', async () => {
    await keep({ GARBOARD_HOME: home, GARBOARD_KEY_VAULT_URL: vault.url });
    expect(readdirSync(home)).toEqual(['secrets']);
  });
});
