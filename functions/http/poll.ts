import { setTimeout as sleep } from 'node:timers/promises';

const FIRST_PAUSE_MS = 4;
const LONGEST_PAUSE_MS = 100;

/** A handler cannot be called back by an orchestration, so it reads until `enough` or the time is up. */
export async function poll<T>(read: () => Promise<T>, enough: (seen: T) => boolean, timeoutMs: number): Promise<T> {
  const deadline = Date.now() + timeoutMs;
  for (let pause = FIRST_PAUSE_MS; ; pause = Math.min(pause * 2, LONGEST_PAUSE_MS)) {
    const seen = await read();
    if (enough(seen) || Date.now() >= deadline) return seen;
    await sleep(pause);
  }
}
