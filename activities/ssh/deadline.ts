/** A longer timer would fire at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;

/** Its timer also keeps the process alive during `work`, which the connections themselves never do. */
export function within<T>(timeoutMs: number, work: Promise<T>, timedOut: () => Error): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(timedOut()), Math.min(timeoutMs, MAX_TIMER_MS));
    work.finally(() => clearTimeout(timer)).then(resolve, reject);
  });
}

export function seconds(ms: number): string {
  return `${Math.round(ms / 100) / 10} s`;
}
