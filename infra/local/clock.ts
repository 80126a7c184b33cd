export interface Clock {
  now(): number;
  /** Calls `wake` later, once `now()` has reached `time`. Returns a function that cancels the call. */
  at(time: number, wake: () => void): () => void;
}

// Timeouts stand still while a laptop sleeps, so a long one looks at the time now and then.
const longestTimeoutMs = 60_000;

export const systemClock: Clock = {
  now: () => Date.now(),
  at(time, wake) {
    let timeout: NodeJS.Timeout;
    const arm = (): void => {
      const delay = Math.min(Math.max(time - Date.now(), 0), longestTimeoutMs);
      timeout = setTimeout(() => (Date.now() < time ? arm() : wake()), delay);
    };
    arm();
    return () => clearTimeout(timeout);
  },
};
