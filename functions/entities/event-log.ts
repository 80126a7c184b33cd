import type { OperationEvent } from '../../shared/api';
import type { Entity } from './entity';

export type NewEvent = Omit<OperationEvent, 'seq'>;

interface EventLog {
  last: number;
  events: OperationEvent[];
}

const MAX_CHARACTERS = 300_000;
const MAX_MESSAGE = 1000;

/** One operation's events, keyed by its id. When it is full, the oldest go. */
export const eventLog = {
  name: 'eventLog',
  initial: (): EventLog => ({ last: 0, events: [] }),
  operations: {
    append(log, events: NewEvent[]): void {
      for (const event of events) {
        log.events.push({ seq: ++log.last, ...event, message: event.message?.slice(0, MAX_MESSAGE) });
      }
      let room = MAX_CHARACTERS;
      const lastDropped = log.events.findLastIndex((event) => (room -= sizeOf(event)) < 0);
      log.events.splice(0, lastDropped + 1);
    },
  },
} satisfies Entity<EventLog>;

function sizeOf({ subject, step, message = '' }: OperationEvent): number {
  const keysAndTime = 90;
  return keysAndTime + subject.length + step.length + message.length;
}
