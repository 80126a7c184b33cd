import type { Clock } from './clock';
import type { Interceptor, Step } from './interceptor';
import { messageOf } from './invoke';
import type { Message, Outgoing } from './messages';
import type { Store } from './store';

export interface Change extends Partial<Omit<Step, 'sent'>> {
  /** Runs inside the transaction, and returns the messages to send. */
  write(): Outgoing[] | void;
}

interface Settle {
  resolve(): void;
  reject(error: Error): void;
}

interface QueueOptions {
  path: string;
  store: Store;
  clock: Clock;
  interceptor: Interceptor;
  deliver(message: Message): void;
  onFailure(error: Error): void;
}

/** Commits changes in groups, and delivers their messages once they are on disk. */
export class Queue {
  /** Why no more work is done. */
  halted: Error | undefined;
  private changes: (Change & Settle)[] = [];
  private jobs = 0;
  private idlers: Settle[] = [];
  private readonly parked = new Map<string, Message[]>();
  /** By execution: each waiting timer, with the function that disarms it. */
  private readonly timers = new Map<string, Map<Message, () => void>>();

  constructor(private readonly options: QueueOptions) {}

  /** Delivers what the last host left undone, but for the orchestrations to hold. */
  recover(hold: (root: string) => boolean): void {
    const { store } = this.options;
    for (const root of store.liveRoots()) if (hold(root)) this.parked.set(root, []);
    for (const message of store.messages()) this.route(message);
    this.track(Promise.resolve());
  }

  held(): string[] {
    return [...this.parked.keys()];
  }

  release(matches: (root: string) => boolean): void {
    for (const [root, messages] of this.parked) {
      if (!matches(root)) continue;
      this.parked.delete(root);
      for (const message of messages) this.route(message);
    }
    this.track(Promise.resolve());
  }

  busy(): boolean {
    if (this.halted) return false;
    return this.jobs > 0 || this.options.store.liveRoots().some((root) => !this.parked.has(root));
  }

  idle(): Promise<void> {
    if (this.halted) return Promise.reject(this.halted);
    return this.busy() ? new Promise((resolve, reject) => this.idlers.push({ resolve, reject })) : Promise.resolve();
  }

  /** Counts background work, so that the host knows when there is none. A job that rejects halts the host. */
  track(job: Promise<unknown>): void {
    this.jobs++;
    job
      .then(() => {
        if (--this.jobs > 0 || this.halted) return;
        if (this.idlers.length > 0 && !this.busy()) for (const { resolve } of this.idlers.splice(0)) resolve();
        this.options.interceptor.quiet?.();
      })
      .catch((error: Error) => this.fail(error));
  }

  commit(change: Change): Promise<void> {
    if (this.halted) return Promise.reject(this.halted);
    const committed = new Promise<void>((resolve, reject) => {
      if (this.changes.push({ ...change, resolve, reject }) === 1) setImmediate(() => this.flush());
    });
    this.track(committed);
    return committed;
  }

  /** Disarms the timers of an execution that ends, and returns them for that step to consume. */
  takeTimers(execution: string): Message[] {
    const timers = this.timers.get(execution) ?? new Map<Message, () => void>();
    this.timers.delete(execution);
    for (const disarm of timers.values()) disarm();
    return [...timers.keys()];
  }

  /** Drops all work in memory. Its messages are still in the database, so the next host takes it up. */
  halt(reason: Error): void {
    this.halted ??= reason;
    for (const execution of this.timers.keys()) this.takeTimers(execution);
    for (const { reject } of [...this.changes.splice(0), ...this.idlers.splice(0)]) reject(this.halted);
  }

  private fail(error: Error): void {
    if (this.halted) return;
    this.halt(error);
    this.options.onFailure(error);
  }

  private flush(): void {
    if (this.halted) return;
    const { path, store, interceptor } = this.options;
    const steps: Step[] = [];
    // An activity whose result is lost runs again, and the episode that acts on the result syncs it anyway.
    const synced = this.changes.some(({ consumed }) => consumed?.[0]?.kind !== 'activity');
    try {
      store.transaction(synced, () => {
        for (const { consumed = [], stored = [], changed, write } of this.changes) {
          for (const message of consumed) store.removeMessage(message);
          steps.push({ consumed, stored, changed, sent: (write() ?? []).map((message) => store.addMessage(message)) });
        }
      });
    } catch (cause) {
      const remedy = 'If the disk is full, free some space and start again: work goes on from the last saved step.';
      return this.fail(new Error(`Cannot write to ${path}: ${messageOf(cause)}. ${remedy}`, { cause }));
    }
    for (const { resolve } of this.changes.splice(0)) resolve();
    for (const step of steps) {
      interceptor.committed?.(step);
      for (const message of step.sent) this.route(message);
    }
  }

  private route(message: Message): void {
    if (this.halted) return;
    if (message.kind === 'entity') return this.deliver(message);
    const { root, execution } = message.kind === 'activity' ? message.replyTo : message.to;
    const parked = this.parked.get(root);
    if (parked) parked.push(message);
    else if (message.kind === 'timer') this.arm(execution, message, message.dueAt);
    else this.deliver(message);
  }

  private arm(execution: string, message: Message, dueAt: number): void {
    const timers = this.timers.get(execution) ?? new Map<Message, () => void>();
    const fire = (): void => {
      timers.delete(message);
      if (timers.size === 0) this.timers.delete(execution);
      this.deliver(message);
    };
    this.timers.set(execution, timers.set(message, this.options.clock.at(dueAt, fire)));
  }

  private deliver(message: Message): void {
    const delay = this.options.interceptor.beforeDelivery?.(message);
    if (delay) this.track(delay.then(() => this.halted || this.options.deliver(message)));
    else this.options.deliver(message);
  }
}
