// Interceptors that watch the embedded host, or make it as unreliable as a distributed one.
import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ActivityCall, Clock, Interceptor, Message } from '../../infra/local';

/** All of them at once. The first is the outermost around an activity. */
export function combine(...all: Interceptor[]): Interceptor {
  const delaying = all.filter((one) => one.beforeDelivery);
  return {
    beforeDelivery: delaying.length
      ? async (message) => void (await Promise.all(delaying.map((one) => one.beforeDelivery!(message))))
      : undefined,
    activity: (call, run) =>
      all.reduceRight((inner, one) => (one.activity ? () => one.activity!(call, inner) : inner), run)(),
    readEntity: (id, state) => all.reduce((seen, one) => (one.readEntity ? one.readEntity(id, seen) : seen), state),
    committed: (step) => all.forEach((one) => one.committed?.(step)),
    quiet: () => all.forEach((one) => one.quiet?.()),
  };
}

/** Delays each message by a seeded amount. Those to one entity keep their order, as Microsoft's host promises. */
export function delayMessages(seed: number, maxMs = 5): Interceptor {
  const lastTo = new Map<string, Promise<void>>();
  let count = 0;
  return {
    beforeDelivery(message) {
      const share = createHash('sha256').update(`${seed}:${count++}`).digest().readUInt8() / 255;
      const delay = sleep(share * maxMs);
      if (message.kind !== 'entity') return delay;
      const inOrder = Promise.all([delay, lastTo.get(message.entityId)]).then(() => {});
      lastTo.set(message.entityId, inOrder);
      return inOrder;
    },
  };
}

/** Runs every activity twice. In turn, the first result is lost; at once, the first to arrive counts. */
export function deliverTwice(when: 'in turn' | 'at once'): Interceptor {
  return {
    async activity(_call, run) {
      if (when === 'in turn') return run().then(run, run);
      const runs = [run(), run()];
      const first = Promise.race(runs);
      await Promise.allSettled([first, ...runs]);
      return first;
    },
  };
}

/** After each change of an entity, this many reads by clients still see the state before it. */
export function staleReads(reads = 1): Interceptor {
  const stale = new Map<string, { before: string | null | undefined; left: number }>();
  return {
    committed({ changed }) {
      if (changed) stale.set(changed.entityId, { before: changed.before, left: reads });
    },
    readEntity(entityId, state) {
      const entry = stale.get(entityId);
      return entry && entry.left-- > 0 ? entry.before : state;
    },
  };
}

type Hook = (call: ActivityCall, index: number) => unknown;

/** Hooks with each activity's number. A host stopped in `after` has done the work and lost the result. */
export function aroundActivities({ before, after }: { before?: Hook; after?: Hook }): Interceptor {
  let count = 0;
  return {
    async activity(call, run) {
      const index = count++;
      await before?.(call, index);
      return run().finally(() => after?.(call, index));
    },
  };
}

export interface VirtualTime {
  clock: Clock;
  /** Jumps to the next timer whenever the host has nothing else to do. */
  skipping: Interceptor;
  advance(ms: number): void;
}

/** A clock that stands still unless it is advanced, by hand or by `skipping`. */
export function virtualTime(start = Date.now()): VirtualTime {
  let now = start;
  const timers = new Set<{ time: number; wake: () => void }>();
  function advance(ms: number): void {
    now += ms;
    for (const timer of [...timers].sort((a, b) => a.time - b.time)) {
      if (timer.time <= now && timers.delete(timer)) timer.wake();
    }
  }
  return {
    advance,
    clock: {
      now: () => now,
      at(time, wake) {
        const timer = { time, wake };
        timers.add(timer);
        if (time <= now) queueMicrotask(() => advance(0));
        return () => timers.delete(timer);
      },
    },
    skipping: {
      quiet() {
        if (timers.size > 0) advance(Math.max(0, Math.min(...[...timers].map(({ time }) => time)) - now));
      },
    },
  };
}

/** Host options under which durable timers take no time. */
export function skipTime(...others: Interceptor[]): { clock: Clock; interceptor: Interceptor } {
  const { clock, skipping } = virtualTime();
  return { clock, interceptor: combine(...others, skipping) };
}

export interface Recorder extends Interceptor {
  messages: Message[];
  /** Every text that the host stored or sent. */
  payloads: string[];
  /** The longest chain of activities, entity calls and child starts that an orchestration has waited for. */
  hops(instanceId: string): number;
}

export function record(): Recorder {
  const messages: Message[] = [];
  const payloads: string[] = [];
  const depths = new WeakMap<Message, number>();
  const reached = new Map<string, number>();
  return {
    messages,
    payloads,
    hops: (instanceId) => reached.get(instanceId) ?? 0,
    committed({ consumed, sent, stored }) {
      messages.push(...sent);
      payloads.push(...stored.filter((text) => text !== null), ...sent.map((message) => JSON.stringify(message)));
      const [first] = consumed;
      const instanceId = first && 'to' in first ? first.to.instanceId : undefined;
      const depthOf = (some: Message[]): number => Math.max(0, ...some.map((message) => depths.get(message) ?? 0));
      if (instanceId === undefined) {
        // Each reply of an entity's batch follows its own call.
        const calls = consumed.filter((message) => 'replyTo' in message && message.replyTo);
        sent.forEach((message, index) => depths.set(message, depthOf(calls.slice(index, index + 1))));
        return;
      }
      const depth = Math.max(reached.get(instanceId) ?? 0, depthOf(consumed));
      reached.set(instanceId, depth);
      for (const message of sent) {
        const isHop = 'replyTo' in message || (message.kind === 'start' && message.to.instanceId !== instanceId);
        depths.set(message, depth + Number(isHop));
      }
    },
  };
}
