// Activities on the Durable host's own data, and on the secrets that nothing refers to any more.
import type * as df from 'durable-functions';
import type { Scope } from '../activities/scope';
import { childId } from '../shared/operation';
import { referencesIn, type SecretRef } from '../shared/secrets';
import { cluster } from './entities/cluster';
import { deleteEntity, readEntity, signalEntity } from './entities/entity';
import { eventLog } from './entities/event-log';
import { readInstance } from './instances';

/** Whoever started an operation has read its verdict by then. */
const MIN_AGE_TO_PURGE_MS = 30_000;
/** A request stores its secrets before any record refers to them, and a plan needs them while it runs. */
const SECRET_GRACE_MS = 60 * 60_000;

export type HousekeepingActivities = typeof housekeepingActivities;

export const housekeepingActivities = {
  async hasEnded({ operation }: { operation: string }, _scope: Scope, client: df.DurableClient): Promise<boolean> {
    return !(await readInstance(client, operation))?.running;
  },

  async pruneSecrets({ keep, storedBefore }: { keep: SecretRef[]; storedBefore: string }, scope: Scope): Promise<void> {
    await scope.secrets.prune(keep, new Date(storedBefore));
  },

  async tidy(_input: object, scope: Scope, client: df.DurableClient): Promise<void> {
    const { expired, leases, record, remains } = await readEntity(client, cluster, scope.cluster);
    const purged = [];
    for (const { id, startedAt } of expired) {
      const isRecent = Date.now() - Date.parse(startedAt) < MIN_AGE_TO_PURGE_MS;
      if (isRecent || (await readInstance(client, id))?.running) continue;
      await purgeWithChildren(client, id, id);
      await deleteEntity(client, eventLog, id);
      purged.push(id);
    }
    if (purged.length > 0) await signalEntity(client, [cluster, scope.cluster], 'purged', purged);
    // An operation that is paused may hold secrets that it has not recorded yet.
    if (Object.keys(leases).length > 0) return;
    await scope.secrets.prune(referencesIn([record, remains]), new Date(Date.now() - SECRET_GRACE_MS));
  },
};

/** Children go first, and the last of them before the first, so that a purge cut short can find the rest. */
async function purgeWithChildren(client: df.DurableClient, operation: string, instance: string): Promise<void> {
  let children = 0;
  while (await readInstance(client, childId(operation, instance, children))) children++;
  while (children > 0) await purgeWithChildren(client, operation, childId(operation, instance, --children));
  await client.purgeInstanceHistory(instance);
}
