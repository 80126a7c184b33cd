// The one way to wait: look, say what is missing, look again, until a deadline.
import { GarboardError } from '../../shared/errors';
import type { Progress } from '../../shared/progress';
import type { Flow, Run } from './run';
import { workflow, type Workflow } from './workflow';

export interface WaitTerms {
  step: string;
  /** 0 waits for ever. */
  timeoutMs: number;
  /** What to do about a timeout. */
  remedy?: string;
  /** Shorter than a full look, where the user should soon learn what is in the way. */
  firstLookMs?: number;
  /** Stopping in the middle of this wait would leave the cluster unsound. */
  uninterruptible?: boolean;
}

/** Watches for at most `waitMs`, and returns the moment the condition holds. `earlier` looks have come before it. */
type Look<Input, Seen> = (run: Run, input: Input, waitMs: number, earlier: number) => Flow<Seen>;

interface Waiting<Input> {
  input: Input;
  terms: WaitTerms;
  deadline?: number;
  last: Progress;
  looks: number;
}

export interface Wait<Input, Seen> {
  (run: Run, input: Input, terms: WaitTerms): Flow<Seen>;
  /** Takes over when the first look is not enough. Register it with the kind's other workflows. */
  workflow: Workflow<Waiting<Input>, Seen | undefined>;
}

const MAX_LOOK_MS = 20_000;
const DEFAULT_PAUSE_MS = 250;
const LOOKS_PER_HISTORY = 30;

export function defineWait<Input, Seen extends Progress>(id: string, look: Look<Input, Seen>): Wait<Input, Seen> {
  const keepLooking = workflow(id, function* (run, waiting: Waiting<Input>): Flow<Seen | undefined> {
    const { input, terms, deadline } = waiting;
    let { last } = waiting;
    const lastLook = waiting.looks + LOOKS_PER_HISTORY;
    for (let { looks } = waiting; looks < lastLook; looks++) {
      if (!terms.uninterruptible) yield* run.stopIfCancelled();
      // The pause frees the activity's slot for others.
      yield* run.sleep(Math.min(last.retryAfterMs ?? DEFAULT_PAUSE_MS, Math.max(0, (deadline ?? Infinity) - run.now)));
      // Judged before the look, so that an operation paused past its deadline still looks once more.
      const overdue = lookTime(run, deadline) === 0;
      const seen = yield* look(run, input, lookTime(run, deadline), looks);
      if (seen.done) return seen;
      if (overdue) throw timedOut(run, terms, seen);
      reportNews(run, terms, seen, last);
      last = seen;
    }
    run.continueAsNew({ ...waiting, last, looks: lastLook });
    return undefined;
  });

  function* wait(run: Run, input: Input, terms: WaitTerms): Flow<Seen> {
    const deadline = terms.timeoutMs > 0 ? run.now + terms.timeoutMs : undefined;
    const seen = yield* look(run, input, Math.min(lookTime(run, deadline), terms.firstLookMs ?? MAX_LOOK_MS), 0);
    if (seen.done) return seen;
    reportNews(run, terms, seen);
    return (yield* run.call(keepLooking({ input, terms, deadline, last: seen, looks: 1 }))) as Seen;
  }

  return Object.assign(wait, { workflow: keepLooking });
}

function lookTime(run: Run, deadline = Infinity): number {
  return Math.max(0, Math.min(MAX_LOOK_MS, deadline - run.now));
}

function reportNews(run: Run, { step }: WaitTerms, seen: Progress, last?: Progress): void {
  for (const [subject, what] of Object.entries(seen.waitingFor)) {
    if (last?.waitingFor[subject] !== what) run.report({ subject, step, state: 'waiting', message: what });
  }
}

function timedOut(run: Run, { step, timeoutMs, remedy }: WaitTerms, { waitingFor }: Progress): GarboardError {
  const gaveUp = `gave up on "${step}" after ${Math.round(timeoutMs / 1000)} s`;
  const parts = Object.entries(waitingFor).map(([subject, what]) => ({
    code: 'timeout',
    subject,
    cause: `${gaveUp}, waiting for ${what}`,
  }));
  const [only, ...others] = parts;
  if (only && others.length === 0) return new GarboardError({ ...only, remedy });
  return new GarboardError({ code: 'timeout', subject: run.identity.cluster, cause: gaveUp, remedy, parts });
}
