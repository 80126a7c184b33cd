import { ActionType, type Action, type CallAction, type EntityAction, type RetryOptions } from './actions';
import { EventType, type HistoryEvent } from './history';
import { unsupported } from './limits';
import { replyName } from './messages';

const day = 86_400_000;
export const longestTimerDays = 6;
export const timerStepDays = 3;
const maxTasks = 100_000;

export type Work =
  | { kind: 'activity' | 'child'; action: CallAction }
  | { kind: 'entity'; action: EntityAction }
  | { kind: 'timer'; fireAt: number; canceled?: boolean };

const recordedAs = {
  activity: EventType.TaskScheduled,
  child: EventType.ChildCreated,
  entity: EventType.EventSent,
  timer: EventType.TimerCreated,
};

type Done = () => void;

/**
 * The host's own replay. The SDK's actions carry no numbers, so Microsoft's host awaits them in order against the
 * history and numbers the work itself; retries exist only here. The SDK counts on getting the same numbers.
 */
export class Replay {
  /** By task number: what the history does not hold yet. */
  readonly unscheduled = new Map<number, Work>();
  continued: { input?: unknown } | undefined;

  private now = 0;
  private tasks = 0;
  private position = 0;
  private waiting = false;
  private fanOut: { left: number } | undefined;
  private readonly open = new Map<number, (succeeded: boolean) => void>();
  private readonly listeners = new Map<string, Done[]>();
  private readonly earlyEvents = new Map<string, number>();

  constructor(
    private readonly execution: string,
    private readonly actions: Action[],
    history: HistoryEvent[],
  ) {
    for (const event of history) {
      this.apply(event);
      this.advance();
    }
  }

  /** Like Microsoft's, this host ends an orchestration only when no activity, child or timer is outstanding. */
  get finished(): boolean {
    return !this.waiting && this.open.size === 0;
  }

  /** Fewer successes than this change nothing, because a `Task.all` still waits for the others. */
  get quorum(): number {
    return Math.max(this.fanOut?.left ?? 1, 1);
  }

  private advance(): void {
    for (let action; !this.waiting && (action = this.actions[this.position]); this.position++) {
      this.waiting = true;
      const group = this.start(action, () => (this.waiting = false));
      this.fanOut = action.actionType === ActionType.All ? group : undefined;
    }
  }

  private apply(event: HistoryEvent): void {
    switch (event.EventType) {
      case EventType.EpisodeStarted:
        this.now = Date.parse(event.Timestamp ?? '');
        return;
      case EventType.TaskScheduled:
      case EventType.ChildCreated:
      case EventType.TimerCreated:
      case EventType.EventSent:
        return this.match(event);
      case EventType.TaskCompleted:
      case EventType.ChildCompleted:
      case EventType.TimerFired:
        return this.settle(event, true);
      case EventType.TaskFailed:
      case EventType.ChildFailed:
        return this.settle(event, false);
      case EventType.EventRaised:
        return this.raise(event.Name ?? '');
    }
  }

  private match({ EventType: type, EventId: task = -1, Name: name }: HistoryEvent): void {
    const work = this.unscheduled.get(task);
    const called = work?.kind === 'activity' || work?.kind === 'child' ? work.action.functionName : undefined;
    if (!work || recordedAs[work.kind] !== type || (called && called !== name)) {
      const was = Object.entries(recordedAs).find(([, recorded]) => recorded === type)?.[0];
      const describe = (kind = 'nothing', label?: string): string => (label ? `${kind} '${label}'` : kind);
      throw new Error(
        `Non-deterministic workflow: task ${task} was ${describe(was, name)}, and is now ${describe(work?.kind, called)}.`,
      );
    }
    this.unscheduled.delete(task);
  }

  private settle({ TaskScheduledId, TimerId }: HistoryEvent, succeeded: boolean): void {
    const task = TaskScheduledId ?? TimerId ?? -1;
    const settled = this.open.get(task);
    this.open.delete(task);
    settled?.(succeeded);
  }

  private start(action: Action, done: Done): { left: number } | undefined {
    switch (action.actionType) {
      case ActionType.Activity:
      case ActionType.ActivityWithRetry:
        this.call({ kind: 'activity', action }, action.retryOptions, done);
        return;
      case ActionType.Child:
      case ActionType.ChildWithRetry:
        this.call({ kind: 'child', action }, action.retryOptions, done);
        return;
      case ActionType.Timer:
        this.timer(Date.parse(action.fireAt), action.isCanceled, done);
        return;
      case ActionType.CallEntity:
        this.listen(replyName({ execution: this.execution, task: this.add({ kind: 'entity', action }) }), done);
        return;
      case ActionType.SignalEntity:
        this.add({ kind: 'entity', action });
        done();
        return;
      case ActionType.WaitForEvent:
        this.listen(action.externalEventName, done);
        return;
      case ActionType.ContinueAsNew:
        this.continued = action;
        done();
        return;
      case ActionType.Any:
      case ActionType.All: {
        const group = { left: action.actionType === ActionType.All ? action.compoundActions.length : 1 };
        for (const member of action.compoundActions) this.start(member, () => --group.left === 0 && done());
        return group;
      }
      default:
        throw unsupported(action.actionType === ActionType.CallHttp ? 'callHttp' : JSON.stringify(action));
    }
  }

  private add(work: Work, settled?: (succeeded: boolean) => void): number {
    if (this.tasks === maxTasks) throw new Error(`An orchestration may schedule at most ${maxTasks} tasks.`);
    this.unscheduled.set(this.tasks, work);
    if (settled) this.open.set(this.tasks, settled);
    return this.tasks++;
  }

  private call(work: Work, retry: RetryOptions | undefined, done: Done, attempt = 1, began = this.now): void {
    this.add(work, (succeeded) => {
      if (succeeded || !retry) return done();
      // The SDK waits for a timer after every failure, even the last.
      if (attempt >= retry.maxNumberOfAttempts) return this.timer(this.now, false, done);
      if (this.now >= began + (retry.retryTimeoutInMilliseconds || Infinity)) return done();
      const backoff = retry.firstRetryIntervalInMilliseconds * (retry.backoffCoefficient ?? 1) ** (attempt - 1);
      const fireAt = this.now + Math.min(backoff, retry.maxRetryIntervalInMilliseconds ?? longestTimerDays * day);
      this.add({ kind: 'timer', fireAt }, () => this.call(work, retry, done, attempt + 1, began));
    });
  }

  private timer(fireAt: number, canceled: boolean, done: Done): void {
    const long = fireAt - this.now > longestTimerDays * day;
    const work: Work = { kind: 'timer', fireAt: long ? this.now + timerStepDays * day : fireAt, canceled };
    if (canceled) {
      this.add(work);
      done();
    } else {
      this.add(work, () => (long && fireAt > this.now ? this.timer(fireAt, false, done) : done()));
    }
  }

  // The host ignores the case of event names, though the SDK does not.
  private listen(event: string, done: Done): void {
    const name = event.toLowerCase();
    const early = this.earlyEvents.get(name);
    if (early) {
      this.earlyEvents.set(name, early - 1);
      done();
    } else {
      this.listeners.set(name, [...(this.listeners.get(name) ?? []), done]);
    }
  }

  private raise(event: string): void {
    const name = event.toLowerCase();
    const listener = this.listeners.get(name)?.pop();
    if (listener) listener();
    else this.earlyEvents.set(name, (this.earlyEvents.get(name) ?? 0) + 1);
  }
}
