const CACHE_MS = 10 * 60_000;

export function expiringCache<T>(): (key: string, make: () => Promise<T>) => Promise<T> {
  const entries = new Map<string, Promise<T>>();
  return (key, make) => {
    let entry = entries.get(key);
    if (!entry) {
      entry = make();
      entries.set(key, entry);
      entry.then(
        () => setTimeout(() => entries.delete(key), CACHE_MS).unref(),
        () => entries.delete(key),
      );
    }
    return entry;
  };
}
