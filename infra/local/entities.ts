import pLimit from 'p-limit';
import { findFunction, type App } from './app';
import { EventType } from './history';
import { invoke, messageOf } from './invoke';
import { checkSize, fromEntityId, toEntityId, type Payload } from './limits';
import { Mailboxes } from './mailboxes';
import { replyName, resultFor, type EntityMessage, type Message, type Outgoing } from './messages';
import type { Runtime } from './runtime';

interface OperationResult {
  isError: boolean;
  result?: string;
}

interface BatchResult {
  entityExists: boolean;
  entityState?: Payload;
  results: OperationResult[];
  signals: { target: { name: string; key: string }; name: string; input: string }[];
}

interface Outcome {
  /** Undefined if the entity does not exist. */
  state: Payload | undefined;
  sent: Outgoing[];
}

/** A signal to an entity, if the app has such an entity and the signal is within the limits. */
export function signalTo(
  app: App,
  target: { name: string; key: string },
  operation: string,
  input: Payload,
): EntityMessage {
  findFunction(app, 'entity', target.name);
  if (input) checkSize(`The input of operation '${operation}'`, input);
  return { kind: 'entity', entityId: toEntityId(target.name, target.key), operation, input: input || null };
}

export function entityWorker(runtime: Runtime): (message: Message<EntityMessage>) => void {
  const { app, store, queue, clock, log } = runtime;
  const limit = pLimit(app.settings.maxEntities);

  function reply({ entityId, operation, replyTo }: EntityMessage, { isError, result }: OperationResult): Outgoing[] {
    if (result) checkSize(`The result of operation '${operation}'`, result);
    if (!replyTo) {
      if (isError) log('error', `Operation '${operation}' of entity ${entityId} failed: ${result}`);
      return [];
    }
    const Input = JSON.stringify({ result: result ?? null, exceptionType: isError ? 'Error' : undefined });
    return [resultFor(replyTo, { EventType: EventType.EventRaised, Name: replyName(replyTo), Input })];
  }

  async function operate(entityId: string, state: Payload | undefined, messages: EntityMessage[]): Promise<Outcome> {
    const self = fromEntityId(entityId);
    const batch = messages.map(({ operation, input, replyTo }) => ({ name: operation, input, isSignal: !replyTo }));
    const json = JSON.stringify({ self, exists: state !== undefined, state: state ?? null, batch });
    const returned = await invoke(runtime, findFunction(app, 'entity', self.name), { json });
    const { entityExists, entityState = null, results, signals }: BatchResult = JSON.parse(returned?.json ?? '');
    if (entityState) checkSize(`The state of entity ${entityId}`, entityState);
    return {
      state: entityExists ? entityState : undefined,
      sent: [
        ...messages.flatMap((message, index) => reply(message, results[index] ?? { isError: false })),
        ...signals.map(({ target, name, input }) => signalTo(app, target, name, input)),
      ],
    };
  }

  async function handle(entityId: string, consumed: Message<EntityMessage>[]): Promise<void> {
    const before = store.entityState(entityId);
    const outcome = await limit(operate, entityId, before, consumed).catch((error: unknown): Outcome | undefined => {
      if (consumed.length > 1) return undefined;
      const failure = { isError: true, result: JSON.stringify(messageOf(error)) };
      return { state: before, sent: consumed.flatMap((message) => reply(message, failure)) };
    });
    if (!outcome) {
      // The host refused the batch. One at a time, only the operation at fault fails.
      for (const message of consumed) await handle(entityId, [message]);
      return;
    }
    const { state, sent } = outcome;
    await queue.commit({
      consumed,
      stored: [state ?? null],
      changed: state === before ? undefined : { entityId, before },
      write() {
        if (state === undefined) store.removeEntity(entityId);
        else if (state !== before) store.saveEntity(entityId, fromEntityId(entityId).name, state, clock.now());
        return sent;
      },
    });
  }

  const mailboxes = new Mailboxes(queue, handle);
  return (message) => mailboxes.post(message.entityId, message);
}
