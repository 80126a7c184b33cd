import type { Payload } from './limits';

/** The SDK's numbers for the events of a history. */
export const EventType = {
  ExecutionStarted: 0,
  TaskScheduled: 4,
  TaskCompleted: 5,
  TaskFailed: 6,
  ChildCreated: 7,
  ChildCompleted: 8,
  ChildFailed: 9,
  TimerCreated: 10,
  TimerFired: 11,
  EpisodeStarted: 12,
  EpisodeEnded: 13,
  EventSent: 14,
  EventRaised: 15,
} as const;

export interface HistoryEvent {
  EventType: (typeof EventType)[keyof typeof EventType];
  EventId?: number;
  Timestamp?: string;
  Name?: string;
  Version?: string;
  InstanceId?: string;
  Input?: Payload;
  Result?: Payload;
  Reason?: string;
  Details?: string | null;
  TaskScheduledId?: number;
  TimerId?: number;
  FireAt?: string;
}

/** Events as the comma-separated members of a JSON array, so that episodes join without being parsed. */
export function serialize(events: HistoryEvent[], time: string, played: boolean): string {
  const complete = events.map((event) => ({ EventId: -1, IsPlayed: played, Timestamp: time, ...event }));
  return JSON.stringify(complete).slice(1, -1);
}

/** A live orchestration's past: as text for the SDK, and without payloads for the host's own replay. */
export class History {
  text = '';
  readonly outline: HistoryEvent[] = [];

  append(text: string, events: HistoryEvent[] = JSON.parse(`[${text}]`)): void {
    this.text = this.followedBy(text);
    for (const { Input, Result, Reason, Details, ...outline } of events) this.outline.push(outline);
  }

  followedBy(text: string): string {
    return this.text ? `${this.text},${text}` : text;
  }
}
