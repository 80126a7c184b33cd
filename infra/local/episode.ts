import { ActionType, type OrchestratorState } from './actions';
import { findFunction, type App } from './app';
import { rewriteDates } from './dates';
import { signalTo } from './entities';
import { EventType, serialize, type History, type HistoryEvent } from './history';
import { invoke, messageOf } from './invoke';
import { checkCustomStatus, checkInstanceId, fromEntityId, toPayload, type Payload } from './limits';
import { addressOf, replyName, type Outgoing, type ReplyTo } from './messages';
import { longestTimerDays, Replay, timerStepDays, type Work } from './replay';
import type { Runtime } from './runtime';
import type { Instance } from './store';

export interface Start {
  name: string;
  instanceId: string;
  input: Payload;
  version?: string;
  parent?: ReplyTo;
}

export type Ending =
  | { status: 'Completed'; output: Payload }
  | { status: 'Failed' | 'Terminated'; reason: string }
  | { status: 'ContinuedAsNew'; input: Payload };

/** What an orchestrator decided in one episode. None of it has happened yet. */
export interface Decisions {
  events: HistoryEvent[];
  messages: Outgoing[];
  children: (Start & { parent: ReplyTo })[];
  customStatus?: string;
  ending?: Ending;
  quorum: number;
}

export function endWith(ending: Ending): Decisions {
  return { events: [], messages: [], children: [], ending, quorum: 1 };
}

/** Replays an orchestrator over its history and the events that are new. */
export async function runEpisode(
  runtime: Runtime,
  instance: Instance,
  history: History,
  news: HistoryEvent[],
  time: string,
): Promise<Decisions> {
  const failure = (cause: string): Ending => ({
    status: 'Failed',
    reason: `Orchestrator function '${instance.name}' failed: ${cause}`,
  });
  try {
    const state = await askOrchestrator(runtime, instance, history, serialize(news, time, false));
    const replay = new Replay(instance.execution, state.actions[0], history.outline.concat(news));
    const decisions: Decisions = { events: [], messages: [], children: [], quorum: replay.quorum };
    if (state.customStatus != null) decisions.customStatus = checkCustomStatus(JSON.stringify(state.customStatus));
    for (const [task, work] of replay.unscheduled) {
      schedule(runtime.app, { ...addressOf(instance), task }, work, decisions);
    }
    if (!replay.finished) return decisions;
    if (state.error) {
      decisions.ending = failure(state.error);
    } else if (replay.continued) {
      decisions.ending = { status: 'ContinuedAsNew', input: toPayload('Its next input', replay.continued.input) };
    } else if (state.isDone) {
      decisions.ending = { status: 'Completed', output: toPayload('Its output', state.output) };
    }
    return decisions;
  } catch (error) {
    return endWith(failure(messageOf(error)));
  }
}

// A failed orchestrator rejects, with its state after this mark in the message.
const stateMark = '\n\n$OutOfProcData$:';

async function askOrchestrator(
  runtime: Runtime,
  { name, instanceId, parent, input }: Instance,
  history: History,
  news: string,
): Promise<OrchestratorState> {
  const fields = JSON.stringify({
    instanceId,
    parentInstanceId: parent && (JSON.parse(parent) as ReplyTo).instanceId,
    isReplaying: history.outline.length > 0,
    upperSchemaVersion: 1,
    upperSchemaVersionNew: 2,
    maximumShortTimerDuration: `${longestTimerDays}.00:00:00`,
    longRunningTimerIntervalDuration: `${timerStepDays}.00:00:00`,
    defaultHttpAsyncRequestSleepTimeMillseconds: 30_000,
  });
  const json = `{"history":[${history.followedBy(news)}],"input":${input},${fields.slice(1)}`;
  const state = await invoke(runtime, findFunction(runtime.app, 'orchestration', name), { json }).then(
    (returned) => returned?.json ?? '',
    (error: Error) => {
      const [, marked] = messageOf(error).split(stateMark);
      if (!marked) throw error;
      return marked;
    },
  );
  return JSON.parse(rewriteDates(state));
}

function schedule(app: App, replyTo: ReplyTo, work: Work, { events, messages, children }: Decisions): void {
  const EventId = replyTo.task;
  if (work.kind === 'timer') {
    const FireAt = new Date(work.fireAt).toISOString();
    const event = { EventType: EventType.TimerFired, TimerId: EventId, FireAt };
    events.push({ EventType: EventType.TimerCreated, EventId, FireAt });
    if (!work.canceled) messages.push({ kind: 'timer', to: addressOf(replyTo), event, dueAt: work.fireAt });
  } else if (work.kind === 'entity') {
    const { actionType, instanceId, operation, input } = work.action;
    const signal = signalTo(app, fromEntityId(instanceId), operation, input == null ? null : JSON.stringify(input));
    const Input = JSON.stringify({ op: operation, id: replyName(replyTo) });
    events.push({ EventType: EventType.EventSent, EventId, InstanceId: instanceId, Name: 'op', Input });
    messages.push(actionType === ActionType.CallEntity ? { ...signal, replyTo } : signal);
  } else {
    const { functionName: name, version } = work.action;
    const input = toPayload(`The input of '${name}'`, work.action.input);
    if (work.kind === 'activity') {
      findFunction(app, 'activity', name);
      events.push({ EventType: EventType.TaskScheduled, EventId, Name: name });
      messages.push({ kind: 'activity', name, input, replyTo });
    } else {
      findFunction(app, 'orchestration', name);
      const instanceId = checkInstanceId(work.action.instanceId || replyName(replyTo));
      events.push({ EventType: EventType.ChildCreated, EventId, Name: name, InstanceId: instanceId });
      children.push({ name, instanceId, input, version, parent: replyTo });
    }
  }
}
