import { app } from '@azure/functions';
import * as df from 'durable-functions';
import type { Services } from '../../activities/services';
import { messageOf } from '../../shared/errors';
import { DRIFT_CHECK_KEY } from '../../shared/operation';
import { cluster } from '../entities/cluster';
import { clusterIndex, INDEX_KEY } from '../entities/cluster-index';
import { readEntity } from '../entities/entity';
import { housekeepingActivities } from '../housekeeping';
import { startOperation } from '../start-operation';

const HOURLY = '0 17 * * * *';

export function registerUpkeep(services: Services): void {
  app.timer('upkeep', {
    schedule: HOURLY,
    extraInputs: [df.input.durableClient()],
    handler: async (_timer, context) => {
      const client = df.getClient(context);
      for (const name of (await readEntity(client, clusterIndex, INDEX_KEY)).names) {
        await keepUp(name, client, services).catch((error) => context.error(`${name}: ${messageOf(error)}`));
      }
    },
  });
}

/** A drift check is a plan of the stored document, so it changes nothing. */
async function keepUp(name: string, client: df.DurableClient, services: Services): Promise<void> {
  await housekeepingActivities.tidy({}, services.scopeOf(name), client);
  const { record, leases } = await readEntity(client, cluster, name);
  if (!record || Object.keys(leases).length > 0) return;
  await startOperation(
    client,
    { cluster: name, action: 'apply', planOnly: true, key: DRIFT_CHECK_KEY },
    { options: {} },
  );
}
