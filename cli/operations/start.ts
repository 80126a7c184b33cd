import type { Operation, Plan, Problem } from '../../shared/api';
import { GarboardError } from '../../shared/errors';
import { type Call, isProblem, ProblemError, type Service } from '../service/service';
import { follow } from './follow';

/** What an operation is about. */
export interface Target {
  name: string;
  /** Its resource in the API. */
  path: string[];
  document?: unknown;
  ifMatch?: string;
  /** Throws the service's objections to `document` with their files and lines. */
  refuse?(problem: Problem): void;
}

/** An operation's route, below its target's. */
export type Route = Pick<Call, 'method' | 'query'> & { below?: string };

export function clusterTarget(name: string): Target {
  return { name, path: ['clusters', name] };
}

/** `CLUSTER`, or `CLUSTER/APP`. */
export function namedTarget(name: string): Target {
  const [cluster = '', ...app] = name.split('/');
  return app.length > 0 ? { name, path: ['clusters', cluster, 'apps', app.join('/')] } : clusterTarget(name);
}

export async function start(service: Service, target: Target, { below, ...route }: Route): Promise<Operation> {
  const { path, document, ifMatch } = target;
  try {
    return await service.json<Operation>({ ...route, path: below ? [...path, below] : path, document, ifMatch });
  } catch (error) {
    if (isProblem(error, 422)) target.refuse?.(error.problem);
    throw error;
  }
}

export async function run(service: Service, target: Target, route: Route): Promise<Operation> {
  return follow(service, await start(service, target, route));
}

export function succeeded(operation: Operation): Operation {
  const { problem, status, id } = operation;
  if (problem) throw new ProblemError(problem);
  if (status !== 'succeeded') throw new GarboardError({ code: status, subject: id, cause: `it was ${status}` });
  return operation;
}

export async function planFor(service: Service, target: Target, query: Call['query']): Promise<Plan> {
  return succeeded(await run(service, target, { method: 'POST', below: 'plan', query })).plan as Plan;
}
