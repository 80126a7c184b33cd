import * as df from 'durable-functions';
import { RECORD_FORMAT } from '../../shared/cluster-record';
import { requireFormat, toFailure, type Outcome } from '../../shared/errors';
import { pack, unpack, type Payload } from '../payload';

/** Each changes `state` in place. One that throws changes nothing. */
export type EntityOperations<State> = Record<string, (state: State, input: never) => unknown>;

export interface Entity<State, Operations extends EntityOperations<State> = EntityOperations<State>> {
  name: string;
  initial(): State;
  operations: Operations;
}

export type InputOf<Operation> = Operation extends (state: never, input: infer Input) => unknown ? Input : never;

type Stored<State> = Payload<State> & { format: number };

const DELETE = 'delete';

export function registerEntity<State>(entity: Entity<State>): void {
  df.app.entity<Stored<State>>(entity.name, ({ df: context }) => {
    if (context.operationName === DELETE) return context.destructOnExit();
    context.return(operate(entity, context));
  });
}

// An error thrown out of an entity reaches its caller as "[object Object]", so a failure is a value.
function operate<State>(
  entity: Entity<State>,
  context: df.DurableEntityContext<Stored<State>>,
): Payload<Outcome<unknown>> {
  const subject = context.entityKey;
  try {
    const state = open(entity, context.getState(), subject);
    const operation = entity.operations[context.operationName ?? ''];
    const input = context.getInput<Payload<never>>();
    if (!operation || !input) throw new Error(`${entity.name} cannot do ${context.operationName}`);
    const answer = pack<Outcome<unknown>>({ ok: true, value: operation(state, unpack(input)) }, subject);
    context.setState({ format: RECORD_FORMAT, ...pack(state, subject) });
    return answer;
  } catch (error) {
    return pack({ ok: false, failure: toFailure(error, subject) }, subject);
  }
}

function open<State>(entity: Entity<State>, stored: Stored<State> | undefined, subject: string): State {
  if (!stored) return entity.initial();
  requireFormat(`the state of ${subject}`, stored.format, RECORD_FORMAT);
  return unpack(stored);
}

/** From outside an orchestration. What it returns may be stale. */
export async function readEntity<State>(client: df.DurableClient, entity: Entity<State>, key: string): Promise<State> {
  const { entityState } = await client.readEntityState<Stored<State>>(new df.EntityId(entity.name, key));
  return open(entity, entityState ?? undefined, key);
}

export function signalEntity<State, Operations extends EntityOperations<State>, Name extends keyof Operations & string>(
  client: df.DurableClient,
  [entity, key]: [Entity<State, Operations>, string],
  operation: Name,
  input: InputOf<Operations[Name]>,
): Promise<void> {
  return client.signalEntity(new df.EntityId(entity.name, key), operation, pack(input, key));
}

export function deleteEntity<State>(client: df.DurableClient, entity: Entity<State>, key: string): Promise<void> {
  return client.signalEntity(new df.EntityId(entity.name, key), DELETE);
}
