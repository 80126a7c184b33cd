import pLimit from 'p-limit';
import { findFunction, type App } from './app';
import { rewriteDates } from './dates';
import { EventType, type HistoryEvent } from './history';
import { invoke, messageOf, type Log } from './invoke';
import { checkSize, type Payload } from './limits';
import { resultFor, type ActivityMessage, type Message } from './messages';
import type { Runtime } from './runtime';

/** Plain data: all that another process with the same app needs to run an activity. */
export interface ActivityCall {
  name: string;
  input: Payload;
  instanceId: string;
  rpcUrl: string;
}

export async function runActivity(app: App, call: ActivityCall, log: Log): Promise<Payload> {
  const { name, input, instanceId, rpcUrl } = call;
  // The SDK quotes a string input once more, because the host passes strings on without their quotes.
  const data = input === null ? undefined : { string: input.startsWith('"') ? JSON.parse(input) : input };
  const result = await invoke({ settings: app.settings, rpcUrl, log }, findFunction(app, 'activity', name), data, {
    instanceId: { string: JSON.stringify(instanceId) },
  });
  if (!result) return null;
  const value = result.bytes
    ? Buffer.from(result.bytes).toString('base64')
    : (result.string ?? result.int ?? result.double);
  return checkSize('Its result', rewriteDates(result.json ?? JSON.stringify(value)));
}

export function activityWorker(runtime: Runtime): (message: Message<ActivityMessage>) => void {
  const { app, queue, interceptor, rpcUrl, log } = runtime;
  const limit = pLimit(app.settings.maxActivities);

  async function attempt({ name, input, replyTo }: ActivityMessage): Promise<HistoryEvent> {
    const call = { name, input, instanceId: replyTo.instanceId, rpcUrl };
    const run = (): Promise<Payload> => (queue.halted ? Promise.reject(queue.halted) : runActivity(app, call, log));
    try {
      const Result = await (interceptor.activity?.(call, run) ?? run());
      return { EventType: EventType.TaskCompleted, TaskScheduledId: replyTo.task, Result };
    } catch (error) {
      const Reason = `Activity function '${name}' failed: ${messageOf(error)}`;
      log('debug', Reason);
      const Details = JSON.stringify({ Message: messageOf(error) });
      return { EventType: EventType.TaskFailed, TaskScheduledId: replyTo.task, Reason, Details };
    }
  }

  async function work(message: Message<ActivityMessage>): Promise<void> {
    const event = await limit(() => (queue.halted ? undefined : attempt(message)));
    if (event) await queue.commit({ consumed: [message], write: () => [resultFor(message.replyTo, event)] });
  }

  return (message) => queue.track(work(message));
}
