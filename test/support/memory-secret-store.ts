import { randomBytes } from 'node:crypto';
import { clusterSecrets } from '../../activities/secrets/cluster-secrets';
import type { SecretStore } from '../../activities/secrets/store';
import type { Scope } from '../../activities/scope';

export function memorySecretStore(): SecretStore {
  const key = randomBytes(32);
  const clusters = new Map<string, Map<string, { value: string; storedAt: Date }>>();
  const of = (cluster: string) => clusters.get(cluster) ?? clusters.set(cluster, new Map()).get(cluster)!;
  return {
    put: async (cluster, name, value) => void of(cluster).set(name, { value, storedAt: new Date() }),
    get: async (cluster, name) => of(cluster).get(name)?.value,
    list: async (cluster) => [...of(cluster)].map(([name, { storedAt }]) => ({ name, storedAt })),
    delete: async (cluster, name) => void of(cluster).delete(name),
    namingKey: async () => key,
  };
}

export function memoryScope(cluster = 'prod'): Scope {
  return { cluster, secrets: clusterSecrets(memorySecretStore(), cluster) };
}
