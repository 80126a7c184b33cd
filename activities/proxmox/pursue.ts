// Works towards a goal for one VM, for a short while: look, make the next call, follow its task, look again.
import { setTimeout as sleep } from 'node:timers/promises';
import { GarboardError } from '../../shared/errors';
import type { Goal, ProxmoxTask, Pursuit } from '../../shared/proxmox/goals';
import type { VmRef } from '../../shared/proxmox/state';
import { refusalText, type Proxmox } from './client';
import { nextMove, type Move } from './moves';

/** Someone else was quicker, or is busy. The next look shows how things stand. */
const CONFLICT =
  /can't lock file|got lock request timeout|VM is locked|config file already exists|VM \d+ (already exists|already running|not running|is running)|detected modified configuration|checksum mismatch|^unexpected status$/;

/** For what may be over in a moment. After these, the workflow's timer takes over. */
const PAUSES_MS = [25, 50, 100, 200, 400];
const RETRY_AFTER_MS = 2000;
const MAX_POLL_MS = 1000;
const LOG_LINES = 10;

export async function pursue(api: Proxmox, ref: VmRef, goal: Goal, waitMs: number): Promise<Pursuit> {
  const deadline = Date.now() + waitMs;
  const [pauses, made, warnings] = [[...PAUSES_MS], new Set<string>(), [] as string[]];
  for (;;) {
    const move = await nextMove(api, ref, goal).catch((error: unknown) => ({
      waitFor: conflictIn(error, ref, 'read the VM'),
    }));
    if (move === 'done' || move === 'lost-id') return { done: true, waitingFor: {}, warnings, lostId: move !== 'done' };
    const isRepeat = 'purpose' in move && made.has(move.purpose);
    const seen = await carryOut(api, ref, isRepeat ? { waitFor: `Proxmox to ${move.purpose}` } : move, deadline);
    warnings.push(...seen.warnings);
    if (seen.done && 'purpose' in move) {
      made.add(move.purpose);
      continue;
    }
    const pause = pauses.shift();
    if (seen.task || !pause) return { ...seen, warnings };
    await sleep(pause);
  }
}

async function carryOut(api: Proxmox, ref: VmRef, move: Exclude<Move, string>, deadline: number): Promise<Pursuit> {
  if ('waitFor' in move) return waiting(ref, move.waitFor);
  const { purpose } = move;
  let upid;
  try {
    upid = await move.begin();
  } catch (error) {
    return waiting(ref, conflictIn(error, ref, purpose));
  }
  if (upid === undefined) return waiting(ref, `its turn to ${purpose}`);
  return upid === null ? { done: true, waitingFor: {}, warnings: [] } : follow(api, ref, { upid, purpose }, deadline);
}

/** Done if the task succeeded. Not done, and with no `task`, if it ended in a way that is worth another try. */
export async function follow(api: Proxmox, ref: VmRef, task: ProxmoxTask, deadline: number): Promise<Pursuit> {
  let result = await api.taskResult(task.upid);
  for (let pause = 20; result === undefined; pause = Math.min(pause * 1.5, MAX_POLL_MS)) {
    if (Date.now() >= deadline) return { ...waiting(ref, `Proxmox to ${task.purpose}`), task, retryAfterMs: undefined };
    await sleep(pause);
    result = await api.taskResult(task.upid);
  }
  if (result === 'OK') return { done: true, waitingFor: {}, warnings: [] };
  if (isConflict(result, ref)) return waiting(ref, anotherTry(task.purpose, result));
  const log = await api.taskLog(task.upid);
  if (!/^WARNINGS: \d+$/.test(result)) throw failed(ref, task.purpose, result, log.slice(-LOG_LINES));
  const warnings = log.filter((line) => line.startsWith('WARN')).slice(0, LOG_LINES);
  return { done: true, waitingFor: {}, warnings: warnings.length > 0 ? warnings : [result] };
}

function isConflict(text: string, { vmid }: VmRef): boolean {
  return CONFLICT.test(text) || text.includes(`/${vmid}.conf' does not exist`);
}

/** What to wait for, if `error` is a conflict. Any other is thrown. */
function conflictIn(error: unknown, ref: VmRef, purpose: string): string {
  const text = refusalText(error);
  if (text === undefined) throw error;
  if (!isConflict(text, ref)) throw failed(ref, purpose, text);
  return anotherTry(purpose, text);
}

function anotherTry(purpose: string, text: string): string {
  return `another try to ${purpose} (${text})`;
}

function waiting({ name }: VmRef, what: string): Pursuit {
  return { done: false, waitingFor: { [name]: what }, warnings: [], retryAfterMs: RETRY_AFTER_MS };
}

function failed({ name }: VmRef, purpose: string, text: string, log?: string[]): GarboardError {
  const remedy = 'Mend that, and run the command again.';
  return new GarboardError({
    code: 'proxmox-failed',
    subject: name,
    cause: `Proxmox could not ${purpose}: ${text}`,
    remedy,
    log,
  });
}
