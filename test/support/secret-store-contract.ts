import type { SecretStore } from '../../activities/secrets/store';

/** What every secret store does. `create` gives two clients of one new, empty store. */
export function describeSecretStore(name: string, create: () => Promise<[SecretStore, SecretStore]>) {
  describe(`${name}, as a secret store,`, () => {
    let store: SecretStore;
    let other: SecretStore;
    beforeEach(async () => void ([store, other] = await create()));

    it.each([
      ['an empty value', ''],
      ['any character', '\uFEFF a\r\n\0"\\é😀\n'],
      ['a megabyte', 'x'.repeat(1024 * 1024)],
    ])('gives back %s exactly', async (_case, value) => {
      await store.put('prod', 'a1', value);
      expect(await other.get('prod', 'a1')).toBe(value);
    });

    it('keeps clusters apart, also where one name begins the other', async () => {
      await store.put('prod-a', 'b', 'one');
      expect(await store.get('prod', 'a-b')).toBeUndefined();
      expect(await store.get('prod', 'b')).toBeUndefined();
      expect(await store.list('prod')).toEqual([]);
    });

    it('lists each secret with a time that a second put renews', async () => {
      await store.put('prod', 'a1', 'one');
      const [first] = await other.list('prod');
      expect(first.name).toBe('a1');
      expect(Math.abs(first.storedAt.getTime() - Date.now())).toBeLessThan(600_000);
      // A store's clock may tick only once a second.
      do await store.put('prod', 'a1', 'two');
      while ((await other.list('prod'))[0].storedAt <= first.storedAt);
      expect(await other.get('prod', 'a1')).toBe('two');
    });

    it('deletes twice without complaint, and takes the name again', async () => {
      await Promise.all([store.put('prod', 'a1', 'one'), store.put('prod', 'a2', 'two')]);
      await store.delete('prod', 'a1');
      await other.delete('prod', 'a1');
      expect(await other.get('prod', 'a1')).toBeUndefined();
      expect(await other.list('prod')).toMatchObject([{ name: 'a2' }]);
      await store.put('prod', 'a1', 'again');
      expect(await other.get('prod', 'a1')).toBe('again');
    });

    it('settles on one naming key and one whole value when clients race', async () => {
      const [key, same] = await Promise.all([store.namingKey(), other.namingKey()]);
      expect(key.length).toBeGreaterThanOrEqual(32);
      expect(Buffer.from(same)).toEqual(Buffer.from(key));
      await Promise.all([store.put('prod', 'a1', 'a'.repeat(9000)), other.put('prod', 'a1', 'b'.repeat(20))]);
      expect(await store.get('prod', 'a1')).toMatch(/^(a{9000}|b{20})$/);
    });
  });
}
