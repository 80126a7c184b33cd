import type { EventPage, Operation } from '../../shared/api';
import { changesCluster } from '../../shared/operation';
import { titleOf } from '../../shared/words';
import { onExit } from '../exit';
import { startProgress } from '../output/progress';
import { hint } from '../output/terminal';
import type { Service } from '../service/service';

const LONG_POLL_SECONDS = 20;

const FATE: Record<Service['host'], string> = {
  remote: 'goes on in the service',
  serve: 'goes on in the service',
  'other-command': 'goes on until the other garboard command on this home ends, and then pauses',
  'this-command': 'is paused',
};

/** Shows an operation's progress, and resolves to it once it has ended. */
export async function follow(service: Service, operation: Operation): Promise<Operation> {
  const path = ['operations', operation.id];
  const progress = await startProgress(operation);
  // This also runs if the service is lost, which leaves the user with the same choices.
  const stayed = onExit(() => {
    if (!changesCluster(operation)) return;
    hint(`\n${titleOf(operation)} ${FATE[service.host]}.`);
    hint(`Go on with: garboard watch ${operation.cluster}`);
    hint(`Or end it with: garboard cancel ${operation.cluster}`);
  });
  const ended = onExit(() => progress.end());
  try {
    await service.release({ operation: operation.id });
    let page: EventPage | undefined;
    do {
      page = await service.json<EventPage>({
        path: [...path, 'events'],
        query: { after: page?.next, wait: LONG_POLL_SECONDS },
      });
      progress.show(page.events);
    } while (page.status === 'running');
  } finally {
    ended();
    progress.end();
  }
  stayed();
  return service.json<Operation>({ path });
}
