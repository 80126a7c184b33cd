import type { App } from './app';
import type { Clock } from './clock';
import type { Interceptor } from './interceptor';
import type { Environment } from './invoke';
import type { Queue } from './queue';
import type { Store } from './store';

/** What the parts of a running host share. */
export interface Runtime extends Environment {
  app: App;
  store: Store;
  queue: Queue;
  clock: Clock;
  interceptor: Interceptor;
}
