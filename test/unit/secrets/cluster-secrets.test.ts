import { clusterSecrets } from '../../../activities/secrets/cluster-secrets';
import type { SecretStore } from '../../../activities/secrets/store';
import { markSecret } from '../../../shared/secrets';
import { memorySecretStore } from '../../support/memory-secret-store';

let store: SecretStore;
beforeEach(() => (store = memorySecretStore()));

const prod = () => clusterSecrets(store, 'prod');
/** The same store, with nothing cached. */
const anotherProcess = () => clusterSecrets({ ...store }, 'prod');
const unknown = { failure: { code: 'unknown-secret' } };
const later = () => new Date(Date.now() + 60_000);

it('names a value by the store, the cluster and the value', async () => {
  const reference = await prod().nameOf('value');
  expect(reference).toMatch(/^secret:[0-9a-f]{32}$/);
  expect(await store.list('prod')).toEqual([]);
  expect(await anotherProcess().keep('value')).toBe(reference);
  expect(await clusterSecrets(store, 'test').nameOf('value')).not.toBe(reference);
  expect(await clusterSecrets(memorySecretStore(), 'prod').nameOf('value')).not.toBe(reference);
});

it('seals and reveals secrets that stand alone or inside text', async () => {
  const document = (mark: (text: string) => string) => ({ a: [mark('$& "x"\n'), 1], b: `--token=${mark('two')} --x` });
  const sealed = await prod().seal(document(markSecret));
  expect(sealed.b).toBe(`--token=${await prod().nameOf('two')} --x`);
  expect(await prod().seal(sealed)).toEqual(sealed);
  expect(await anotherProcess().reveal(sealed)).toEqual(document((text) => text));
});

it('writes and reads once for a thousand equal secrets', async () => {
  const [put, get] = [jest.spyOn(store, 'put'), jest.spyOn(store, 'get')];
  const sealed = await prod().seal(Array(1000).fill(markSecret('shared')));
  const reader = anotherProcess();
  expect(await Promise.all(sealed.map((reference) => reader.reveal(reference)))).toEqual(Array(1000).fill('shared'));
  expect([put.mock.calls.length, get.mock.calls.length]).toEqual([1, 1]);
});

it("refuses another cluster's reference, and stores nothing of that document", async () => {
  const foreign = await clusterSecrets(store, 'test').keep('value');
  await expect(prod().seal([foreign, markSecret('new')])).rejects.toMatchObject(unknown);
  await expect(prod().reveal(foreign)).rejects.toMatchObject(unknown);
  expect(await store.list('prod')).toEqual([]);
});

it('reads again after a failure of the store', async () => {
  const reference = await anotherProcess().keep('value');
  jest.spyOn(store, 'get').mockRejectedValueOnce(new Error('busy'));
  await expect(prod().reveal(reference)).rejects.toThrow('busy');
  expect(await prod().reveal(reference)).toBe('value');
});

it('prunes only what is neither kept nor recent', async () => {
  const [kept, unused] = [await prod().keep('kept'), await prod().keep('unused')];
  await prod().prune([], new Date(0));
  expect(await store.list('prod')).toHaveLength(2);
  await prod().prune([kept], later());
  expect(await anotherProcess().reveal(kept)).toBe('kept');
  await expect(prod().reveal(unused)).rejects.toMatchObject(unknown);
});

it('does not trust its cache for what another process has pruned', async () => {
  const reference = await prod().keep('value');
  await anotherProcess().prune([], later());
  await expect(prod().seal(reference)).rejects.toMatchObject(unknown);
  await prod().keep('value');
  expect(await anotherProcess().reveal(reference)).toBe('value');
});

it('keeps a secret that is sealed again while a prune is under way', async () => {
  const reference = await prod().keep('value');
  const list = store.list;
  jest.spyOn(store, 'list').mockImplementationOnce(async (cluster) => {
    const stale = await list(cluster);
    await prod().seal(reference);
    return stale;
  });
  await prod().prune([], later());
  expect(await anotherProcess().reveal(reference)).toBe('value');
});
