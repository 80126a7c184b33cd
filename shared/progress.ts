/** What one look at a condition saw. */
export interface Progress {
  done: boolean;
  /** By subject. Each text completes "waiting for …". */
  waitingFor: Record<string, string>;
  /** How long to leave the outside system alone before the next look. */
  retryAfterMs?: number;
}
