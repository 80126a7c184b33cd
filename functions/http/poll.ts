import { setTimeout as sleep } from 'node:timers/promises';

const FIRST_PAUSE_MS = 4;
const USUAL_PAUSE_MS = 100;
const LONGEST_PAUSE_MS = 2000;
/** Slow reads mean a busy host, which many followers would only make busier. */
const PAUSE_PER_READ = 50;

/** A handler cannot be called back by an orchestration, so it reads until `enough` or the time is up. */
export async function poll<T>(read: () => Promise<T>, enough: (seen: T) => boolean, timeoutMs: number): Promise<T> {
  const start = Date.now();
  for (let pause = FIRST_PAUSE_MS; ; pause = Math.min(pause * 2, USUAL_PAUSE_MS)) {
    const readAt = Date.now();
    const seen = await read();
    const now = Date.now();
    if (enough(seen) || now >= start + timeoutMs) return seen;
    // A wait that has only just begun is not drawn out.
    const relief = Math.min((now - readAt) * PAUSE_PER_READ, (now - start) / 2, LONGEST_PAUSE_MS);
    await sleep(Math.max(pause, relief));
  }
}
