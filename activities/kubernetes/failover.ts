// Finds, among the routes to a cluster, one that answers.
import { text } from 'node:stream/consumers';
import { GarboardError, messageOf } from '../../shared/errors';
import { API, ApiError } from './errors';
import { exchange, type HttpRequest, type HttpResponse, type Route } from './route';

/** How long a route may stay silent before the next is tried beside it. A firewall may drop packets without a word. */
const PATIENCE_MS = { untried: 200, known: 1000 };
/** A route that answered this recently is trusted with a write. */
const FRESH_MS = 2000;
const PROBE: HttpRequest = { method: 'GET', path: '/version' };
const UNAVAILABLE = [502, 503, 504];
const UNTRUSTED = /CERT|SELF_SIGNED|UNABLE_TO_VERIFY|UNABLE_TO_GET_ISSUER/;

/** The route that last answered. It outlives a client, and only saves time. */
export interface RouteMemory {
  label?: string;
  answeredAt?: number;
}

type Failures = Map<Route, unknown>;

export class Failover {
  /** Routes that failed for good. To repeat a refused SSH login with each request could get the service banned. */
  private readonly closed: Failures = new Map();

  constructor(
    private readonly routes: Route[],
    private readonly memory: RouteMemory,
  ) {}

  /** A read may go to several servers at once. A write goes to one at a time, and to the next only if that fails. */
  async send(request: HttpRequest, signal: AbortSignal): Promise<HttpResponse> {
    const failures: Failures = new Map(this.closed);
    if (request.method === 'GET') return (await this.race(request, failures, signal)).response;
    for (;;) {
      const route = await this.liveRoute(failures, signal);
      try {
        return await this.attempt(route, request, signal);
      } catch (error) {
        failures.set(route, error);
      }
    }
  }

  private async liveRoute(failures: Failures, signal: AbortSignal): Promise<Route> {
    const [first] = this.candidates(failures);
    if (!first || signal.aborted) throw this.explain(failures);
    const fresh = first.label === this.memory.label && performance.now() - (this.memory.answeredAt ?? 0) < FRESH_MS;
    if (fresh || this.routes.length === 1) return first;
    const { route, response } = await this.race(PROBE, failures, signal);
    // Read to its end, so that the write can use the same connection.
    await text(response.body);
    return route;
  }

  private race(
    request: HttpRequest,
    failures: Failures,
    signal: AbortSignal,
  ): Promise<{ route: Route; response: HttpResponse }> {
    return new Promise((resolve, reject) => {
      const running = new Map<Route, AbortController>();
      let timer: NodeJS.Timeout | undefined;
      let won = false;

      const startNext = (): void => {
        clearTimeout(timer);
        const route = signal.aborted ? undefined : this.candidates(failures).find((next) => !running.has(next));
        if (!route) return running.size === 0 ? reject(this.explain(failures)) : undefined;

        const loser = new AbortController();
        running.set(route, loser);
        timer = setTimeout(startNext, route.label === this.memory.label ? PATIENCE_MS.known : PATIENCE_MS.untried);
        this.attempt(route, request, AbortSignal.any([signal, loser.signal])).then(
          (response) => {
            won = true;
            clearTimeout(timer);
            running.delete(route);
            for (const other of running.values()) other.abort();
            resolve({ route, response });
          },
          (error: unknown) => {
            if (won) return;
            running.delete(route);
            failures.set(route, error);
            startNext();
          },
        );
      };
      startNext();
    });
  }

  /** Throws where another server might do better. */
  private async attempt(route: Route, request: HttpRequest, signal: AbortSignal): Promise<HttpResponse> {
    try {
      const response = await exchange(route, request, signal);
      if (request.method === 'GET' ? response.status >= 500 : UNAVAILABLE.includes(response.status)) {
        throw new ApiError(response.status, await text(response.body));
      }
      Object.assign(this.memory, { label: route.label, answeredAt: performance.now() });
      return response;
    } catch (error) {
      if (isClosed(error)) this.closed.set(route, error);
      if (this.memory.label === route.label) this.memory.answeredAt = -Infinity;
      throw error;
    }
  }

  /** The failure is final only if every route has had its turn. */
  private explain(failures: Failures): GarboardError {
    const answer = [...failures.values()].find((error) => error instanceof ApiError);
    const exhausted = this.candidates(failures).length === 0;
    return answer ?? (exhausted ? finalFailure(failures) : undefined) ?? unreachable(failures);
  }

  /** The remembered route first. A server that has answered for itself is not asked again by another route. */
  private candidates(failures: Failures): Route[] {
    const answered = [...failures].filter(([, error]) => error instanceof ApiError).map(([route]) => route.server);
    const remembered = (route: Route): number => Number(route.label === this.memory.label);
    return this.routes
      .filter((route) => !failures.has(route) && !answered.includes(route.server))
      .sort((a, b) => remembered(b) - remembered(a));
  }
}

function finalFailure(failures: Failures): GarboardError | undefined {
  const all = [...failures].map(([route, error]) => ({ route, error }));
  const errors = [...failures.values()];
  if (errors.every(isClosed)) return errors[0];

  const untrusted = all.filter(({ route, error }) => !route.unsure && isUntrusted(error));
  const [first] = untrusted;
  if (first && all.every(({ route }) => untrusted.some((other) => other.route.server === route.server))) {
    return new GarboardError({
      code: 'kubernetes-untrusted',
      subject: API,
      cause: `the certificate of ${first.route.server} does not verify against this cluster's CA (${reasonOf(first.error)})`,
      remedy: 'Check that the address is right and that no other cluster has taken it.',
    });
  }
  return undefined;
}

function unreachable(failures: Failures): GarboardError {
  const reasons = [...failures].map(([route, error]) => `${route.label}: ${reasonOf(error)}`);
  return new GarboardError({
    code: 'kubernetes-unreachable',
    subject: API,
    cause: reasons.join('; ') || 'no answer in time',
    transient: true,
  });
}

function isClosed(error: unknown): error is GarboardError {
  return error instanceof GarboardError && !error.transient;
}

function isUntrusted(error: unknown): boolean {
  const { code = '' } = error as NodeJS.ErrnoException;
  return UNTRUSTED.test(code) && !code.includes('ALERT');
}

function reasonOf(error: unknown): string {
  if (error instanceof GarboardError) return error.failure.cause;
  const { name, code } = error as NodeJS.ErrnoException;
  if (name === 'TimeoutError' || name === 'AbortError') return 'no answer in time';
  return code === 'ECONNREFUSED' ? 'connection refused' : messageOf(error) || String(code);
}
