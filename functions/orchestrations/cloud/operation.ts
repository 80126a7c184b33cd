// The one way to carry out a cloud's long operation: record the intent, get it started, and follow it to its end.
import { uuidOf, type Begun, type Polled } from '../../../shared/cloud/operation';
import { digestOf } from '../../../shared/json';
import type { Progress } from '../../../shared/progress';
import type { RecordUpdate } from '../../entities/cluster';
import type { Flow, Run } from '../run';
import { defineWait } from '../wait';
import type { Workflow } from '../workflow';

export interface Attempt {
  /** An idempotency key: the same for every try of this write, and new with each apply. */
  key: string;
  /** How long the cloud has been busy, for refusals that are worth only a short wait. */
  waitedMs: number;
}

export interface Cloud<Write> {
  /** Completes "waiting for …". */
  name: string;
  /** It may run twice, or find the work of an apply that was cancelled, so it looks before it writes. */
  begin(run: Run, write: Write, attempt: Attempt): Flow<Begun>;
  poll(run: Run, write: Write, handle: string): Flow<Polled>;
}

export interface OperationTerms<State> {
  /** The resource's name, as the user knows it. */
  subject: string;
  step: string;
  /** For the cloud to take the write, and as much again to finish it. */
  timeoutMs: number;
  /** Saved before the first call, so that a crash leaks nothing. */
  intent?: RecordUpdate<State>;
}

export interface CloudOperation<Write> {
  <State>(run: Run, write: Write, terms: OperationTerms<State>): Flow;
  /** Register them with the kind's other workflows. */
  workflows: Workflow[];
}

interface About<Write> {
  write: Write;
  subject: string;
}

const PAUSE_MS = { first: 500, longest: 15_000 };
/** A cloud that asks for more is asked again sooner, since a cancel is heard only between pauses. */
const LONGEST_REQUESTED_PAUSE_MS = 60_000;

export function defineCloudOperation<Write>(id: string, cloud: Cloud<Write>): CloudOperation<Write> {
  const taken = defineWait(
    `${id}Taken`,
    function* (run, { write, subject, key, since }: About<Write> & { key: string; since: number }, _waitMs, earlier) {
      const begun = yield* cloud.begin(run, write, { key, waitedMs: run.now - since });
      if (begun.state !== 'busy') return { done: true, waitingFor: {}, begun };
      return { ...pending(subject, `${cloud.name} to take the request (${begun.why})`, begun, earlier), begun };
    },
  );

  const ended = defineWait(
    `${id}Ended`,
    function* (run, { write, subject, handle }: About<Write> & { handle: string }, _waitMs, earlier): Flow<Progress> {
      const polled = yield* cloud.poll(run, write, handle);
      if (polled.state === 'done') return { done: true, waitingFor: {} };
      return pending(subject, `${cloud.name} to finish${polled.detail ? ` (${polled.detail})` : ''}`, polled, earlier);
    },
  );

  function* perform(run: Run, write: Write, { subject, step, timeoutMs }: OperationTerms<unknown>): Flow {
    const terms = { step, timeoutMs, remedy: `${cloud.name} may still get there. Run the command again to go on.` };
    const key = uuidOf(run.identity.operation, run.time, subject, step, digestOf(write));
    const { begun } = yield* taken(run, { write, subject, key, since: run.now }, terms);
    if (begun.state === 'running') yield* ended(run, { write, subject, handle: begun.handle }, terms);
  }

  function* operation<State>(run: Run, write: Write, terms: OperationTerms<State>): Flow {
    yield* run.stopIfCancelled();
    if (terms.intent) yield* run.save(terms.intent);
    yield* run.step(terms.subject, terms.step, perform(run, write, terms));
  }

  return Object.assign(operation, { workflows: [taken.workflow, ended.workflow] });
}

/** A look that found the cloud not ready. Unless it says when to come back, the pauses grow. */
export function pending(
  subject: string,
  what: string,
  { retryAfterMs }: { retryAfterMs?: number },
  earlier: number,
): Progress {
  const pause = retryAfterMs ?? Math.min(PAUSE_MS.first * 2 ** earlier, PAUSE_MS.longest);
  return { done: false, waitingFor: { [subject]: what }, retryAfterMs: Math.min(pause, LONGEST_REQUESTED_PAUSE_MS) };
}
