import type { ActivityCall } from './activities';
import type { Payload } from './limits';
import type { Message } from './messages';

/** One committed unit of work: an episode, an activity, a batch of entity operations or a client's request. */
export interface Step {
  consumed: Message[];
  sent: Message[];
  /** What it stored besides messages: inputs, outputs, custom status, entity state. */
  stored: Payload[];
  /** The entity whose state it changed, and the state before (undefined: it did not exist). */
  changed?: { entityId: string; before: Payload | undefined };
}

/** Seams through which tests watch the host and make it as unreliable as a distributed one. */
export interface Interceptor {
  /** Holds a message back until the returned promise resolves. */
  beforeDelivery?(message: Message): Promise<void>;
  /** Runs an activity: `run` does so here, and may be called any number of times. */
  activity?(call: ActivityCall, run: () => Promise<Payload>): Promise<Payload>;
  /** Chooses what a client's read sees, given the entity's current state (undefined: it does not exist). */
  readEntity?(entityId: string, state: Payload | undefined): Payload | undefined;
  committed?(step: Step): void;
  /** Nothing more will happen until a timer fires or a client calls. */
  quiet?(): void;
}
