// The one way that an activity waits on the API: for a short window, and no longer than it must.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Stored } from '../../shared/kubernetes/objects';
import { progressOf, type Progress } from '../../shared/progress';
import type { Collection, KubernetesClient } from './client';
import { isTransient } from './errors';

export const WAIT_WINDOW_MS = 20_000;

const RETRY_MS = 100;
/** A judge that acts, as a drain does, gets another turn this often though nothing has changed. */
const REJUDGE_MS = 500;
/** A server cut off from etcd keeps a watch open and says nothing, so each watch soon gives way to a fresh list. */
const WATCH_SECONDS = 5;

export interface Wait {
  client: KubernetesClient;
  /** Those who are said to wait for the API while it does not answer. */
  subjects: string[];
  windowMs: number;
}

/** Calls `look` until it reports that it is done or the window ends. An API that does not answer means "not yet". */
export async function lookUntil(
  { client, subjects, windowMs }: Wait,
  look: (client: KubernetesClient, report: (progress: Progress) => void) => Promise<void>,
): Promise<Progress> {
  const window = new AbortController();
  const timer = setTimeout(() => window.abort(), windowMs);
  let latest: Progress | undefined;
  const forApi = (why: string): Progress => ({
    ...progressOf(subjects.map((subject) => [subject, `the Kubernetes API (${why.slice(0, 300)})`])),
    done: false,
  });
  try {
    for (let pause = RETRY_MS; !window.signal.aborted; pause = Math.min(pause + 10, 250)) {
      try {
        await look(client.until(window.signal), (progress) => (latest = progress));
      } catch (error) {
        if (!isTransient(error)) throw error;
        // A request that the window's end cut short says less than what was seen before it.
        if (!window.signal.aborted || !latest) latest = forApi(error.failure.cause);
      }
      if (latest?.done) break;
      await sleep(pause);
    }
    return latest ?? forApi('no answer in time');
  } finally {
    clearTimeout(timer);
    window.abort();
  }
}

/** Shows `judge` the objects of each collection, and again whenever they change. */
export function watchUntil<Objects extends Stored[]>(
  wait: Wait,
  collections: { [Index in keyof Objects]: Collection | undefined },
  judge: (
    objects: { [Index in keyof Objects]: Objects[Index][] },
    client: KubernetesClient,
  ) => Progress | Promise<Progress>,
): Promise<Progress> {
  return lookUntil(wait, async (windowed, report) => {
    const round = new AbortController();
    const client = windowed.until(round.signal);
    try {
      const mirrors = await Promise.all(collections.map((collection) => mirror(client, collection)));
      let changed = new AbortController();
      let ended: Promise<void> | undefined;
      for (let watching = true; watching;) {
        changed = new AbortController();
        const objects = mirrors.map(({ objects }) => [...objects.values()]);
        const progress = await judge(objects as Parameters<typeof judge>[0], client);
        report(progress);
        if (progress.done) return;

        ended ??= Promise.race(mirrors.flatMap(({ follow }) => follow?.(() => changed.abort()) ?? []));
        const turn = sleep(REJUDGE_MS, true, { signal: changed.signal, ref: false }).catch(() => true);
        watching = await Promise.race([ended.then(() => false), turn]);
      }
    } finally {
      round.abort();
    }
  });
}

interface Mirror {
  objects: Map<string, Stored>;
  /** Keeps `objects` current for as long as one watch lasts. */
  follow?: (onChange: () => void) => Promise<void>;
}

async function mirror(client: KubernetesClient, collection: Collection | undefined): Promise<Mirror> {
  if (!collection) return { objects: new Map() };
  const { items, resourceVersion } = await client.list<Stored>(collection);
  const objects = new Map(items.map((object) => [object.metadata.uid, object]));
  return {
    objects,
    async follow(onChange) {
      for await (const { type, object } of client.watch(collection, resourceVersion, WATCH_SECONDS)) {
        if (type === 'DELETED') objects.delete(object.metadata.uid);
        else objects.set(object.metadata.uid, object);
        onChange();
      }
    },
  };
}
