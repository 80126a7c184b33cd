import * as df from 'durable-functions';
import type { App, HostOptions } from '../../infra/local';
import type { HostJson } from '../../infra/local/settings';
import { captureApp, startTestHost, type TestHost } from '../support/host';
import { skipTime } from '../support/host-controls';

type Flow = (flow: df.DurableOrchestrationContext) => Generator<df.Task, unknown, any> | unknown;

export interface Functions {
  flows?: Record<string, Flow>;
  activities?: Record<string, (input: any, context: any) => unknown>;
  entities?: Record<string, (entity: df.DurableEntityContext<any>) => unknown>;
}

export const counter = new df.EntityId('Counter', 'one');

const common = {
  activities: {
    echo: (input: unknown) => input,
    fail(message: string) {
      throw Object.assign(new RangeError(message), { code: 'E_LOST' });
    },
  },
  entities: {
    counter(entity: df.DurableEntityContext<any>) {
      const sum = entity.getState(() => 0) + entity.getInput<number>()!;
      entity.setState(sum);
      entity.return(sum);
    },
  },
};

/** An app of these functions, plus `echo`, `fail` and `counter`. A flow need not be a generator. */
export function appOf({ flows = {}, activities, entities }: Functions, hostJson?: HostJson): Promise<App> {
  return captureApp(() => {
    for (const [name, flow] of Object.entries(flows)) {
      df.app.orchestration(name, function* (context) {
        const result: any = flow(context.df);
        return result?.next ? yield* result : result;
      });
    }
    for (const [name, handler] of Object.entries({ ...common.activities, ...activities })) {
      df.app.activity(name, { handler, extraInputs: [df.input.durableClient()] });
    }
    for (const [name, handler] of Object.entries({ ...common.entities, ...entities })) {
      df.app.entity(name, (context) => void handler(context.df));
    }
  }, hostJson);
}

export async function hostOf(functions: Functions, options: Partial<HostOptions> = {}): Promise<TestHost> {
  return startTestHost({ app: options.app ?? (await appOf(functions)), ...options });
}

/** Starts the flow `main` under the id `run`, and returns its status once the host is idle. */
export async function finish(host: TestHost, input?: unknown): Promise<df.DurableOrchestrationStatus> {
  await host.client.startNew('main', { instanceId: 'run', input });
  await host.idle();
  return host.client.getStatus('run');
}

export async function run(main: Flow, others: Functions = {}, input?: unknown): Promise<df.DurableOrchestrationStatus> {
  return finish(await hostOf({ ...others, flows: { main, ...others.flows } }, skipTime()), input);
}

/** Looks until the condition holds. The test's timeout is the deadline. */
export async function until(condition: () => unknown): Promise<void> {
  while (!(await condition())) await new Promise((resolve) => setTimeout(resolve, 2));
}

export function gate(): { opened: Promise<void>; open(): void } {
  let open = (): void => {};
  return { opened: new Promise((resolve) => (open = resolve)), open };
}

export function later(flow: df.DurableOrchestrationContext, ms: number): df.TimerTask {
  return flow.createTimer(new Date(flow.currentUtcDateTime.getTime() + ms));
}

export function* caught(task: df.Task): Generator<df.Task, any, any> {
  try {
    return yield task;
  } catch (error) {
    return { error: (error as Error).message };
  }
}

/** A host, and a way to do something and then wait until only a timer or a client could move things on. */
export async function steppedHost(
  functions: Functions,
  options: Partial<HostOptions> = {},
): Promise<TestHost & { step(act: () => unknown): Promise<void> }> {
  let quiet = gate();
  const host = await hostOf(functions, { ...options, interceptor: { quiet: () => quiet.open() } });
  return {
    ...host,
    async step(act) {
      await new Promise(setImmediate);
      quiet = gate();
      await Promise.all([act(), quiet.opened]);
    },
  };
}
