// The small, safe part of the Durable SDK, with types. Workflows use nothing else of it.
import * as df from 'durable-functions';
import { describeFailure, GarboardError, toFailure, unwrap, type Outcome } from '../../shared/errors';
import { childId } from '../../shared/operation';
import { fromRetryableError, type ActivityCall } from '../activity-protocol';
import { cluster, type RecordUpdate } from '../entities/cluster';
import type { Entity, EntityOperations, InputOf } from '../entities/entity';
import { eventLog, type NewEvent } from '../entities/event-log';
import { pack, unpack, type Payload } from '../payload';
import type { AllActivities } from '../register-activities';

export type Flow<T = void> = Generator<df.Task, T, unknown>;

/** Which operation a workflow serves. Each child inherits it. */
export interface RunIdentity {
  operation: string;
  cluster: string;
  clusterId: string;
  epoch: number;
}

/** A child workflow and its input, as plain data. */
export interface Call<Output = unknown> {
  workflow: string;
  input: unknown;
  /** Carries the type only. */
  readonly output?: Output;
}

export interface ChildInput {
  identity: RunIdentity;
  input: unknown;
  /** One of many: it hands its events to its parent, which logs them in one batch. */
  quiet: boolean;
  /** How many children it started before it last continued as new. */
  children?: number;
}

export interface ChildOutput {
  outcome: Outcome<unknown>;
  events: NewEvent[];
}

export type ActivityName = keyof AllActivities;
export type ActivityInput<Name extends ActivityName> = Parameters<AllActivities[Name]>[0];
export type ActivityOutput<Name extends ActivityName> = Awaited<ReturnType<AllActivities[Name]>>;
export interface Retry {
  attempts: number;
}
type Activities = { [Name in ActivityName]: (input: ActivityInput<Name>, retry?: Retry) => Flow<ActivityOutput<Name>> };

/** With these, an outage of half a minute goes unnoticed. */
const DEFAULT_RETRY: Retry = { attempts: 6 };
const CHECKPOINT_EVERY_MS = 8000;
const MAX_LOUD_CHILDREN = 12;

export class Run {
  /** Each throws a GarboardError if it fails for good, or is still failing after its retries. */
  readonly activity = new Proxy({} as Activities, {
    get: (_target, name: string) => (input: unknown, retry?: Retry) => this.callActivity(name, input, retry),
  });

  private events: NewEvent[] = [];
  private lastCheckpoint: number;

  constructor(
    private readonly context: df.DurableOrchestrationContext,
    public identity: RunIdentity,
    private quiet = false,
    private children = 0,
  ) {
    this.lastCheckpoint = this.now;
  }

  get now(): number {
    return this.context.currentUtcDateTime.getTime();
  }

  get time(): string {
    return this.context.currentUtcDateTime.toISOString();
  }

  *sleep(ms: number): Flow {
    yield this.afterEvents(() => this.context.createTimer(new Date(this.now + ms)));
  }

  /** Runs one child, and throws its failure. */
  *call<Output>(call: Call<Output>): Flow<Output> {
    const [outcome] = yield* this.all([call]);
    return unwrap(outcome);
  }

  /** Runs children side by side, to the end of each. A child catches its own errors, so none of them throws. */
  *all<const Calls extends readonly Call[]>(calls: Calls): Flow<OutcomesOf<Calls>> {
    if (calls.length === 0) return [] as OutcomesOf<Calls>;
    const quiet = this.quiet || calls.length > MAX_LOUD_CHILDREN;
    const payloads = calls.map(({ input }) =>
      pack<ChildInput>({ identity: this.identity, input, quiet }, this.identity.cluster),
    );
    const outputs = (yield this.afterEvents(() =>
      this.context.Task.all(
        calls.map(({ workflow }, index) => {
          const id = childId(this.identity.operation, this.context.instanceId, this.children++);
          return this.context.callSubOrchestrator(workflow, payloads[index], id);
        }),
      ),
    )) as Payload<ChildOutput>[];
    const results = outputs.map(unpack);
    this.events.push(...results.flatMap(({ events }) => events).sort((a, b) => a.time.localeCompare(b.time)));
    return results.map(({ outcome }) => outcome) as OutcomesOf<Calls>;
  }

  *ask<State, Operations extends EntityOperations<State>, Name extends keyof Operations & string>(
    [entity, key]: [Entity<State, Operations>, string],
    operation: Name,
    input: InputOf<Operations[Name]>,
  ): Flow<ReturnType<Operations[Name]>> {
    const payload = pack(input, key);
    const id = new df.EntityId(entity.name, key);
    const answer = yield this.afterEvents(() => this.context.callEntity(id, operation, payload));
    return unwrap(unpack(answer as Payload<Outcome<ReturnType<Operations[Name]>>>));
  }

  tell<State, Operations extends EntityOperations<State>, Name extends keyof Operations & string>(
    [entity, key]: [Entity<State, Operations>, string],
    operation: Name,
    input: InputOf<Operations[Name]>,
  ): void {
    this.context.signalEntity(new df.EntityId(entity.name, key), operation, pack(input, key));
  }

  /** Writes to the cluster's record. Record an intent before the outside call that carries it out. */
  *save<State>(update: RecordUpdate<State>): Flow {
    const { operation, cluster: name } = this.identity;
    yield* this.ask([cluster, name], 'update', { operation, update: update as RecordUpdate<never> });
  }

  /** The record's state as it now stands. */
  *load<State>(): Flow<Partial<State>> {
    return (yield* this.ask([cluster, this.identity.cluster], 'readState', null)) ?? {};
  }

  /** Call it where stopping leaves the cluster sound. */
  *stopIfCancelled(): Flow {
    const { operation, cluster: name } = this.identity;
    yield* this.ask([cluster, name], 'requireUnstopped', { operation });
  }

  /** As `stopIfCancelled`, on a path where each hop counts: it asks only if it has not for a while. */
  *checkpoint(): Flow {
    if (this.now - this.lastCheckpoint < CHECKPOINT_EVERY_MS) return;
    yield* this.stopIfCancelled();
    this.lastCheckpoint = this.now;
  }

  /** Makes the operation's other branches stop at their next safe step. */
  haltOthers(): void {
    this.tell([cluster, this.identity.cluster], 'stop', { operation: this.identity.operation, because: 'failed' });
  }

  report(event: Omit<NewEvent, 'time'>): void {
    // Whoever waits says so at once, however many others run beside it.
    if (event.state === 'waiting') this.quiet = false;
    this.events.push({ time: this.time, ...event });
  }

  /** Runs `flow` as a named step of one subject, or of several at once. */
  *step<T>(subjects: string | string[], step: string, flow: Flow<T>): Flow<T> {
    const report = (state: NewEvent['state'], message?: string): void => {
      for (const subject of [subjects].flat()) this.report({ subject, step, state, message });
    };
    report('started');
    const outcome = yield* this.attempt(flow);
    if (outcome.ok) report('done');
    else report('failed', describeFailure({ ...outcome.failure, log: [], parts: [], remedy: undefined }));
    return unwrap(outcome);
  }

  *attempt<T>(flow: Flow<T>): Flow<Outcome<T>> {
    try {
      return { ok: true, value: yield* flow };
    } catch (error) {
      return { ok: false, failure: toFailure(error, this.identity.cluster) };
    }
  }

  /** Sends what was reported since the last pause, as one batch. */
  logEvents(): void {
    if (this.quiet || this.events.length === 0) return;
    this.tell([eventLog, this.identity.operation], 'append', this.takeEvents());
  }

  /** The events that are not logged yet. The caller takes them over. */
  takeEvents(): NewEvent[] {
    return this.events.splice(0);
  }

  /** Starts this workflow over with an empty history. Return straight after it. */
  continueAsNew(input: unknown): void {
    const { identity, quiet, children } = this;
    this.afterEvents(() =>
      this.context.continueAsNew(pack<ChildInput>({ identity, input, quiet, children }, identity.cluster)),
    );
  }

  private *callActivity(name: string, input: unknown, { attempts } = DEFAULT_RETRY): Flow<unknown> {
    const payload = pack<ActivityCall>({ cluster: this.identity.cluster, input }, this.identity.cluster);
    const retry = new df.RetryOptions(1000, attempts);
    retry.backoffCoefficient = 2;
    retry.maxRetryIntervalInMilliseconds = 15_000;
    let answer: unknown;
    try {
      answer = yield this.afterEvents(() => this.context.callActivityWithRetry(name, retry, payload));
    } catch (error) {
      throw new GarboardError(fromRetryableError(error, name));
    }
    return unwrap(unpack(answer as Payload<Outcome<unknown>>));
  }

  private afterEvents<T>(schedule: () => T): T {
    this.logEvents();
    return schedule();
  }
}

type OutcomesOf<Calls extends readonly Call[]> = {
  -readonly [Index in keyof Calls]: Outcome<Calls[Index] extends Call<infer Output> ? Output : never>;
};

/** A flow that has nothing to wait for. */
// eslint-disable-next-line require-yield
export function* done<T>(value: T): Flow<T> {
  return value;
}
