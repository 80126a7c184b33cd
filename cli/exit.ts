import { constants } from 'node:os';

type Cleanup = () => void | Promise<void>;

const cleanups = new Set<Cleanup>();
let exiting: Promise<never> | undefined;

/** Cleanups run newest first, however the command ends. Returns the function that withdraws this one. */
export function onExit(cleanup: Cleanup): () => void {
  cleanups.add(cleanup);
  return () => cleanups.delete(cleanup);
}

export function isExiting(): boolean {
  return exiting !== undefined;
}

/** Ends the process at once: idle connections and abandoned activities of an embedded host would keep it alive. */
export function exit(code = process.exitCode): Promise<never> {
  exiting ??= Promise.resolve().then(async () => {
    for (const cleanup of [...cleanups].reverse()) await cleanup();
    for (const stream of [process.stdout, process.stderr]) await new Promise((flushed) => stream.write('', flushed));
    process.exit(code);
  });
  return exiting;
}

export function exitOnSignals(): void {
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    process.once(signal, () => void exit(128 + constants.signals[signal]));
  }
  // A reader such as `head` may leave early. That must not stop an operation halfway.
  for (const stream of [process.stdout, process.stderr]) {
    stream.on('error', (error: NodeJS.ErrnoException) => {
      if (error.code !== 'EPIPE') process.exitCode = 1;
    });
  }
}
