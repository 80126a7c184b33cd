// What a deploy waits for.
import type { Home } from '../../../activities/workloads/activities';
import type { Rollout } from '../../../shared/app/rollout';
import { progressOf } from '../../../shared/progress';
import type { AppRecord, Readiness } from '../../../shared/workloads/record';
import type { ActivityInput } from '../run';
import { defineWait } from '../wait';

export const prerequisitesApplied = defineWait(
  'prerequisitesApplied',
  (run, input: ActivityInput<'applyPrerequisites'>) => run.activity.applyPrerequisites(input),
);

interface Rolling {
  subject: string;
  target: AppRecord['target'];
  deadline: number;
}

/** Short looks at first, while ready counts change and the user is watching. */
const LOOK_MS = { early: 1000, late: 5000 };
const EARLY_LOOKS = 20;

/** Each app has its own deadline, so this is done once every rollout is either over or overdue. */
export const rolloutsSettled = defineWait(
  'rolloutsSettled',
  function* (run, { home, apps }: { home: Home; apps: Rolling[] }, _waitMs, earlier) {
    // Taken before the look, so that an operation paused past a deadline still looks once more.
    const { now } = run;
    const targets = apps.map(({ target }) => target);
    const waitMs = earlier < EARLY_LOOKS ? LOOK_MS.early : LOOK_MS.late;
    const rollouts = yield* run.activity.watchRollouts({ home, targets, waitMs });
    const { waitingFor } = progressOf(apps.map(({ subject }, index) => [subject, rollouts[index]?.waitingFor]));
    const done = apps.every(({ subject, deadline }) => !(subject in waitingFor) || now >= deadline);
    return { done, waitingFor, rollouts, retryAfterMs: 50 };
  },
);

export const workloadWaits = [prerequisitesApplied.workflow, rolloutsSettled.workflow];

export function readinessOf(
  { ready, replicas, revision }: Partial<Rollout> = {},
  checkedAt: string,
): Readiness | undefined {
  return ready === undefined || replicas === undefined ? undefined : { ready, replicas, revision, checkedAt };
}
