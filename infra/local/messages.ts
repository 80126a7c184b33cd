import type { HistoryEvent } from './history';
import type { Payload } from './limits';

/** One run of an orchestration. Starting its id again, or continuing it as new, makes another execution. */
export interface Address {
  instanceId: string;
  execution: string;
  /** The top-level orchestration that it belongs to. */
  root: string;
}

/** Where the result of a numbered task goes. */
export interface ReplyTo extends Address {
  task: number;
}

export type ActivityMessage = { kind: 'activity'; name: string; input: Payload; replyTo: ReplyTo };
export type EntityMessage = { kind: 'entity'; entityId: string; operation: string; input: Payload; replyTo?: ReplyTo };
export type OrchestrationMessage =
  | { kind: 'start'; to: Address }
  | { kind: 'result'; to: Address; event: HistoryEvent }
  | { kind: 'timer'; to: Address; event: HistoryEvent; dueAt: number }
  | { kind: 'event'; to: Address; event: HistoryEvent }
  | { kind: 'terminate'; to: Address; reason: string };

export type Outgoing = ActivityMessage | EntityMessage | OrchestrationMessage;

/** A message stays in the database until the step that consumes it commits. */
export type Message<T extends Outgoing = Outgoing> = T & { id: number };

/** The name of the event that answers an entity call. */
export function replyName({ execution, task }: Pick<ReplyTo, 'execution' | 'task'>): string {
  return `${execution}:${task}`;
}

export function addressOf({ instanceId, execution, root }: Address): Address {
  return { instanceId, execution, root };
}

export function resultFor(caller: Address, event: HistoryEvent): OrchestrationMessage {
  return { kind: 'result', to: addressOf(caller), event };
}
