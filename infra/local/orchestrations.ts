import pLimit from 'p-limit';
import { endWith, runEpisode } from './episode';
import { EventType, History, serialize, type HistoryEvent } from './history';
import { createChild, endInstance } from './instances';
import { Mailboxes } from './mailboxes';
import type { Message, OrchestrationMessage } from './messages';
import type { Runtime } from './runtime';
import { isLive, type Instance } from './store';

type Incoming = Message<OrchestrationMessage>;

interface Live {
  instance: Instance;
  history: History;
  quorum: number;
}

export function orchestrationWorker(runtime: Runtime): (message: Incoming) => void {
  const { settings, store, queue, clock, log } = runtime;
  const limit = pLimit(settings.maxOrchestrators);
  const cache = new Map<string, Live>();

  function load(instanceId: string): Live | undefined {
    const instance = store.instance(instanceId);
    if (!instance || !isLive(instance)) return undefined;
    const history = new History();
    for (const events of store.episodes(instanceId)) history.append(events);
    return { instance, history, quorum: 1 };
  }

  async function handle(instanceId: string, consumed: Incoming[]): Promise<void> {
    const live = cache.get(instanceId) ?? load(instanceId);
    const current = consumed.filter((message) => live && isFor(live.instance, message));
    if (!live || current.length === 0) return queue.commit({ consumed, write() {} });

    const { history } = live;
    const now = clock.now();
    const time = new Date(now).toISOString();
    const news = openEpisode(live, current, time);
    const termination = current.find((message) => message.kind === 'terminate');
    const decisions = termination
      ? endWith({ status: 'Terminated', reason: termination.reason })
      : await limit(runEpisode, runtime, live.instance, history, news, time);

    const { messages, children, ending, quorum, customStatus = live.instance.customStatus } = decisions;
    const instance: Instance = { ...live.instance, status: 'Running', updated: now, customStatus };
    const events = [...news, ...decisions.events, { EventType: EventType.EpisodeEnded }];
    const text = serialize(events, time, true);
    await queue.commit({
      consumed: ending ? [...consumed, ...queue.takeTimers(instance.execution)] : consumed,
      stored: [text, customStatus, ending ? JSON.stringify(ending) : null],
      write() {
        store.addEpisode(instanceId, text);
        if (!ending) store.updateInstance(instance);
        const started = children.map((child) => createChild(runtime, child));
        return [...messages, ...started, ...(ending ? endInstance(runtime, instance, ending) : [])];
      },
    });

    if (ending?.status === 'Failed') log('warning', `${instanceId}: ${ending.reason}`);
    if (ending) {
      cache.delete(instanceId);
    } else {
      history.append(text, events);
      cache.set(instanceId, { instance, history, quorum });
    }
  }

  // A fan-in replays once, however far apart its successes arrive.
  const mailboxes = new Mailboxes(queue, handle, (instanceId) => cache.get(instanceId)?.quorum ?? 1);
  return (message) => mailboxes.post(message.to.instanceId, message, !isSuccess(message));
}

/** A client addresses the instance; all else belongs to one execution of it. */
function isFor({ execution }: Instance, { kind, to }: Incoming): boolean {
  return kind === 'event' || kind === 'terminate' || to.execution === execution;
}

function isSuccess(message: Incoming): boolean {
  const type = message.kind === 'result' ? message.event.EventType : undefined;
  return type === EventType.TaskCompleted || type === EventType.ChildCompleted;
}

function openEpisode({ instance, history }: Live, messages: Incoming[], time: string): HistoryEvent[] {
  const { name, version, input } = instance;
  const started = { EventType: EventType.ExecutionStarted, Name: name, Version: version, Input: input };
  return [
    { EventType: EventType.EpisodeStarted, Timestamp: time },
    ...(history.outline.length === 0 ? [started] : []),
    ...messages.flatMap((message) => ('event' in message ? [message.event] : [])),
  ];
}
