// Turns an operation's events into the stretches of time that the timeline draws.
import type { OperationEvent } from '../shared/api';

export interface Span {
  step: string;
  start: number;
  end?: number;
  state: Exclude<OperationEvent['state'], 'warning'>;
  /** What it waits for, or why it failed. */
  message?: string;
  /** Steps of one subject that overlap lie in different lanes. */
  lane: number;
}

/** By subject, in order of appearance. */
export function spansOf(events: OperationEvent[]): Map<string, Span[]> {
  const subjects = new Map<string, Span[]>();
  // A wait may name a subject on which no step began. It ends with the step that it is part of.
  const bareWaits = new Set<Span>();
  for (const { subject, step, state, message, time } of events) {
    if (state === 'warning') continue;
    const at = Date.parse(time);
    const spans = subjects.get(subject) ?? [];
    subjects.set(subject, spans);
    const open = spans.filter(({ end }) => end === undefined);
    const own = open.findLast((span) => span.step === step) ?? (state === 'waiting' ? open.at(-1) : undefined);
    let span = state === 'started' ? undefined : own;
    if (!span) {
      const taken = spans.filter(({ end = Infinity }) => end > at).map(({ lane }) => lane);
      span = { step, state, start: at, lane: Math.max(-1, ...taken) + 1 };
      spans.push(span);
      if (state === 'waiting') bareWaits.add(span);
    }
    Object.assign(span, { state, message });
    if (state !== 'done' && state !== 'failed') continue;
    span.end = at;
    bareWaits.delete(span);
    for (const wait of bareWaits) {
      if (wait.step !== step) continue;
      Object.assign(wait, { state, end: at, message: undefined });
      bareWaits.delete(wait);
    }
  }
  return subjects;
}
