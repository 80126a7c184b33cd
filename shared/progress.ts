/** What one look at a condition saw. */
export interface Progress {
  done: boolean;
  /** By subject. Each text completes "waiting for …". */
  waitingFor: Record<string, string>;
  /** How long to leave the outside system alone before the next look. */
  retryAfterMs?: number;
}

/** Done when no subject has anything to wait for. */
export function progressOf(subjects: [subject: string, waitingFor: string | undefined][]): Progress {
  const waiting = subjects.filter((entry): entry is [string, string] => entry[1] !== undefined);
  return { done: waiting.length === 0, waitingFor: Object.fromEntries(waiting) };
}
