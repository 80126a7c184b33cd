import { functionsOf, type App, type AppFunction } from './app';
import { systemClock } from './clock';
import { invoke, messageOf } from './invoke';
import type { Runtime } from './runtime';

export interface Schedule {
  target: AppFunction;
  next(after: number): number;
}

export async function schedulesOf(app: App): Promise<Schedule[]> {
  const targets = functionsOf(app, 'timer');
  if (targets.length === 0) return [];
  const { Cron } = await import('croner');
  return targets.map((target) => {
    const { schedule = '' } = target.trigger;
    const expression = schedule.replace(/^%(.+)%$/, (whole, setting: string) => process.env[setting] ?? whole);
    try {
      // In NCRONTAB, the day of the month and the day of the week must both match.
      if (!/^\S+( +\S+){4,5}$/.test(expression)) throw new Error('it needs five or six fields');
      const cron = new Cron(expression, { utcOffset: 0, domAndDow: true });
      return { target, next: (after) => cron.nextRun(new Date(after))?.getTime() ?? Infinity };
    } catch (cause) {
      throw new Error(`Function '${target.name}': "${expression}" is not NCRONTAB: ${messageOf(cause)}`, { cause });
    }
  });
}

/** Fires a timer function, one run at a time, and once at the start if a run was missed. Returns how to stop. */
export function runSchedule(runtime: Runtime, { target, next }: Schedule): () => void {
  const { store, queue, log } = runtime;
  const { name, trigger } = target;
  let cancel = (): void => {};
  const record = (time: number): Promise<void> => queue.commit({ write: () => store.saveLastRun(name, time) });
  const wait = (after: number): void => {
    if (!queue.halted) cancel = systemClock.at(next(after), () => queue.track(fire(false)));
  };

  async function fire(isPastDue: boolean): Promise<void> {
    const json = JSON.stringify({ isPastDue, schedule: { adjustForDST: true }, scheduleStatus: null });
    await invoke(runtime, target, { json }).catch((error: unknown) =>
      log('error', `Function '${name}' failed: ${messageOf(error)}`),
    );
    await record(Date.now());
    wait(Date.now());
  }

  const lastRun = trigger.useMonitor === false ? undefined : store.lastRun(name);
  const missed = lastRun !== undefined && next(lastRun) < Date.now();
  if (missed || trigger.runOnStartup) {
    queue.track(fire(missed));
  } else {
    if (lastRun === undefined) queue.track(record(Date.now()));
    wait(Date.now());
  }
  return () => cancel();
}
