import * as df from 'durable-functions';
import host from '../../host.json';
import { toFailure, type Failure } from '../../shared/errors';
import { pack, unpack, type Payload } from '../payload';
import {
  Run,
  type ActivityInput,
  type ActivityName,
  type ActivityOutput,
  type Call,
  type ChildInput,
  type ChildOutput,
  type Flow,
  type Retry,
} from './run';

/** A child orchestration. Calling it starts nothing: pass the result to `run.call`, `run.all` or `fanOut`. */
export interface Workflow<Input = never, Output = unknown> {
  (input: Input): Call<Output>;
  id: string;
  body(run: Run, input: Input): Flow<Output>;
}

export function workflow<Input, Output>(
  id: string,
  body: (run: Run, input: Input) => Flow<Output>,
): Workflow<Input, Output> {
  return Object.assign((input: Input): Call<Output> => ({ workflow: id, input }), { id, body });
}

export const singleActivity = workflow(
  'singleActivity',
  function* (run, { name, input, retry }: { name: ActivityName; input: unknown; retry?: Retry }) {
    return yield* run.activity[name](input as never, retry) as Flow<unknown>;
  },
);

/** An activity as a child, to run beside others. Retries of bare activities in one `Task.all` corrupt the replay. */
export function activityCall<Name extends ActivityName>(
  name: Name,
  input: ActivityInput<Name>,
  retry?: Retry,
): Call<ActivityOutput<Name>> {
  return singleActivity({ name, input, retry }) as Call<ActivityOutput<Name>>;
}

/** A history can be replayed only by the code that wrote it. */
export function beganInAnotherVersion({ version }: df.DurableOrchestrationContext): boolean {
  return Boolean(version) && version !== host.extensions.durableTask.defaultVersion;
}

export function interruption(cluster: string): Failure {
  return {
    code: 'interrupted',
    subject: cluster,
    cause: 'the operation was begun by another version of Garboard, or its host gave it up',
    remedy: 'Run the command again: it goes on from what is there.',
  };
}

export function registerWorkflow({ id, body }: Workflow): void {
  df.app.orchestration(id, function* ({ df: context }): Flow<Payload<ChildOutput>> {
    const { identity, input, quiet, children } = unpack(context.getInput<Payload<ChildInput>>());
    const failed = (failure: Failure): Payload<ChildOutput> =>
      pack({ outcome: { ok: false, failure }, events: [] }, id);
    if (beganInAnotherVersion(context)) return failed(interruption(identity.cluster));
    const run = new Run(context, identity, quiet, children);
    const outcome = yield* run.attempt(body(run, input as never));
    try {
      run.logEvents();
      return pack({ outcome, events: run.takeEvents() }, identity.cluster);
    } catch (error) {
      return failed(toFailure(error, identity.cluster));
    }
  });
}
