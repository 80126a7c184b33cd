// The one way that an activity waits on the API: for a short window, and no longer than it must.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Stored } from '../../shared/kubernetes/objects';
import { progressOf, type Progress } from '../../shared/progress';
import type { Collection, KubernetesClient } from './client';
import { isTransient } from './errors';

export const MAX_WAIT_MS = 20_000;

/** However short the wait, its first look may take this long. */
const FIRST_LOOK_MS = 10_000;
const RETRY_MS = 50;
const MAX_RETRY_MS = 200;
/** A judge that acts, as a drain does, gets another turn this often though nothing has changed. */
const REJUDGE_MS = 500;
/** A server cut off from etcd keeps a watch open and says nothing, so each watch soon gives way to a fresh list. */
const WATCH_SECONDS = 5;

export interface Wait {
  client: KubernetesClient;
  /** Those who are said to wait for the API while it does not answer. */
  subjects: string[];
  /** 0 looks once. */
  waitMs: number;
}

/** Calls `look` until it reports that it is done or the window ends. An API that does not answer means "not yet". */
export async function lookUntil(
  { client, subjects, waitMs }: Wait,
  look: (client: KubernetesClient, report: (progress: Progress) => void) => Promise<void>,
): Promise<Progress> {
  const window = new AbortController();
  let latest: Progress | undefined;
  let timeIsUp = waitMs === 0;
  const report = (progress: Progress | undefined): void => {
    latest = progress;
    if (latest && (latest.done || timeIsUp)) window.abort();
  };
  const timers = [
    setTimeout(() => {
      timeIsUp = true;
      report(latest);
    }, waitMs),
    setTimeout(() => window.abort(), Math.max(waitMs, FIRST_LOOK_MS)),
  ];
  const forApi = (why: string): Progress => ({
    ...progressOf(subjects.map((subject) => [subject, `the Kubernetes API (${why.slice(0, 300)})`])),
    done: false,
  });

  try {
    for (let pause = RETRY_MS; !window.signal.aborted; pause = Math.min(pause + 5, MAX_RETRY_MS)) {
      await look(client.until(window.signal), report).catch((error: unknown) => {
        if (!isTransient(error)) throw error;
        // A request that the window's end cut short says less than what was seen before it.
        if (!window.signal.aborted || !latest) report(forApi(error.failure.cause));
      });
      await sleep(pause, undefined, { signal: window.signal }).catch(() => {});
    }
    return latest ?? forApi('no answer in time');
  } finally {
    timers.forEach(clearTimeout);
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
