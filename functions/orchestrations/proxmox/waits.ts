// What the Proxmox workflows wait for.
import type { Goal, ProxmoxTask, Pursuit, Target } from '../../../shared/proxmox/goals';
import type { ActivityInput, Flow, Run } from '../run';
import { defineWait } from '../wait';

/** A full clone of a large disk takes long, and most of a new cluster's VMs queue for theirs. */
const PROXMOX_TIMEOUT_MS = 3 * 60 * 60_000;
const REMEDY = "See the VM's tasks in Proxmox. A lock that no task holds is lifted with `qm unlock`.";

const taskEnded = defineWait(
  'proxmoxTaskEnded',
  function* (run, input: Target & { task: ProxmoxTask }, waitMs): Flow<Pursuit> {
    const seen = yield* run.activity.proxmoxFollowTask({ ...input, waitMs });
    return { ...seen, done: !seen.task };
  },
);

const goalReached = defineWait(
  'proxmoxGoalReached',
  function* (run, { step, ...input }: Target & { goal: Goal; step: string }, waitMs): Flow<Pursuit> {
    const { provider, ref } = input;
    const seen = yield* run.activity.proxmoxPursue({ ...input, waitMs });
    // Only the task itself tells why it failed, so it is followed to its end.
    const terms = { step, timeoutMs: PROXMOX_TIMEOUT_MS, remedy: REMEDY, firstLookMs: 0, uninterruptible: true };
    const ended = seen.task && (yield* taskEnded(run, { provider, ref, task: seen.task }, terms));
    for (const message of [...seen.warnings, ...(ended?.warnings ?? [])]) {
      run.report({ subject: ref.name, step, state: 'warning', message });
    }
    return seen;
  },
);

/** Makes `goal` true of a VM, as one step. */
export function reach(run: Run, target: Target, step: string, goal: Goal, uninterruptible = false): Flow<Pursuit> {
  const terms = { step, timeoutMs: PROXMOX_TIMEOUT_MS, remedy: REMEDY, uninterruptible };
  return run.step(target.ref.name, step, goalReached(run, { ...target, goal, step }, terms));
}

export const guestUp = defineWait(
  'proxmoxGuestUp',
  (run, guest: Omit<ActivityInput<'proxmoxAwaitGuest'>, 'waitMs'>, waitMs) =>
    run.activity.proxmoxAwaitGuest({ ...guest, waitMs }),
);

export const waits = [taskEnded, goalReached, guestUp].map((wait) => wait.workflow);
