import { setTimeout as sleep } from 'node:timers/promises';
import type { Problem } from '../../shared/api';
import { GarboardError, messageOf } from '../../shared/errors';
import { jsonIn } from '../../shared/json';
import { exit, isExiting } from '../exit';
import { type Endpoint, findEndpoint, type Release } from './endpoint';
import { type Request, type Response, send } from './http';

export interface Call {
  method?: Request['method'];
  /** The segments below `/api`. */
  path: string[];
  query?: Record<string, string | number | undefined>;
  document?: unknown;
  ifMatch?: string;
}

/** How long a service that has answered before may be away, as during a restart. */
const PATIENCE_MS = 60_000;
const MAX_BACKOFF_MS = 2000;
const GATEWAY_ERRORS = [502, 503, 504];

export class ProblemError extends Error {
  constructor(readonly problem: Problem) {
    super(problem.detail);
  }
}

export function isProblem(error: unknown, status: number): error is ProblemError {
  return error instanceof ProblemError && error.problem.status === status;
}

/** The HTTP API, wherever it runs. It follows an embedded host from one process to the next. */
export class Service {
  private readonly released: Release[] = [];
  private hasAnswered = false;

  private constructor(private endpoint: Endpoint) {}

  static async connect(): Promise<Service> {
    return new Service(await findEndpoint());
  }

  get host(): Endpoint['host'] {
    return this.endpoint.host;
  }

  /** Whether operations go on when no command is running. */
  get runsUnattended(): boolean {
    return this.host === 'remote' || this.host === 'serve';
  }

  async json<T>(call: Call): Promise<T> {
    const text = await this.text(call);
    try {
      return JSON.parse(text) as T;
    } catch {
      throw this.strangeAnswer('something other than JSON');
    }
  }

  async text(call: Call): Promise<string> {
    const { status, text } = await this.persist(call.method ?? 'GET', () => this.send(call));
    if (isExiting()) return exit();
    if (status >= 200 && status < 300) return text;
    const problem = problemIn(text);
    throw problem ? new ProblemError(problem) : this.strangeAnswer(`HTTP status ${status}`);
  }

  /** Lets paused operations go on, on this host and on any that takes over. Resolves to whether there were any. */
  async release(what: Release): Promise<boolean> {
    const paused = await this.persist('POST', async () => this.endpoint.release?.(what));
    this.released.push(what);
    return paused ?? false;
  }

  private async send({ method = 'GET', path, query = {}, document, ifMatch }: Call): Promise<Response> {
    // A URL would swallow these, and so name another route.
    const lost = path.find((segment) => /^\.{0,2}$/.test(segment));
    if (lost !== undefined) throw new GarboardError({ code: 'usage', subject: `"${lost}"`, cause: 'is not a name' });
    const url = new URL(this.endpoint.url);
    url.pathname = [url.pathname.replace(/(\/api)?\/*$/, ''), 'api', ...path.map(encodeURIComponent)].join('/');
    for (const [name, value] of Object.entries(query)) if (value !== undefined) url.searchParams.set(name, `${value}`);
    const headers = {
      authorization: `Bearer ${this.endpoint.key}`,
      ...(document !== undefined && { 'content-type': 'application/json' }),
      ...(ifMatch !== undefined && { 'if-match': ifMatch.startsWith('"') ? ifMatch : `"${ifMatch}"` }),
    };
    const response = await send(url, { method, headers, body: JSON.stringify(document) });
    if (GATEWAY_ERRORS.includes(response.status) && !problemIn(response.text)) {
      throw new Error(`HTTP status ${response.status}`);
    }
    this.hasAnswered = true;
    return response;
  }

  /** An embedded host that left is replaced. A remote service is waited for, but only reads are sent to it again. */
  private async persist<T>(method: Request['method'], attempt: () => Promise<T>): Promise<T> {
    let deadline: number | undefined;
    for (let tries = 0; ; tries++) {
      try {
        if (tries > 0 && this.host !== 'remote' && this.host !== 'this-command') await this.reconnect();
        return await attempt();
      } catch (error) {
        if (isExiting()) return exit();
        if (error instanceof GarboardError) throw error;
        deadline ??= Date.now() + PATIENCE_MS;
        const mayRepeat = this.host !== 'remote' || (method === 'GET' && this.hasAnswered);
        if (!mayRepeat || Date.now() > deadline) throw this.unreachable(error);
        await sleep(Math.min(10 * 2 ** tries, MAX_BACKOFF_MS));
      }
    }
  }

  private async reconnect(): Promise<void> {
    this.endpoint = await findEndpoint();
    for (const what of this.released) await this.endpoint.release?.(what);
  }

  private unreachable(error: unknown): GarboardError {
    const cause = messageOf(error) || (error as NodeJS.ErrnoException).code;
    return this.failure('service-unreachable', `cannot be reached (${cause})`);
  }

  private strangeAnswer(answer: string): GarboardError {
    return this.failure('unexpected-answer', `answered with ${answer}`);
  }

  private failure(code: string, cause: string): GarboardError {
    const remedy =
      this.host === 'remote' ? 'Check that GARBOARD_URL names a Garboard service that is running.' : undefined;
    return new GarboardError({ code, subject: new URL(this.endpoint.url).origin, cause, remedy });
  }
}

function problemIn(text: string): Problem | undefined {
  const problem = jsonIn(text) as Problem | undefined;
  return typeof problem?.detail === 'string' ? problem : undefined;
}
