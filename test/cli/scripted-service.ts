// A service that gives the answers a test scripts, for the cases that a real one cannot be made to produce at will.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { eventPageSchema, operationSchema, planSchema } from '../../shared/api';

const KEY = 'key-of-the-scripted-service';
const TIME = '2026-03-01T10:00:00.000Z';

export function planOf(changes, rest = {}) {
  const needsApproval = changes.some((change) => change.needsApproval);
  return planSchema.parse({ changes, notes: [], needsApproval, digest: 'd1gest', ...rest });
}

export function problemOf(code, status, detail, rest = {}) {
  return { type: `urn:garboard:problem:${code}`, title: code, status, detail, ...rest };
}

export function eventOf(subject, step, state, message?) {
  return { seq: 1, time: TIME, subject, step, state, message };
}

export class ScriptedService {
  /** All but the requests that follow an operation. */
  readonly requests: any[] = [];
  env = {};
  private readonly routes = new Map<string, () => any>();
  private operations = 0;
  private readonly server = createServer(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url!, 'http://localhost');
    const route = `${request.method} ${pathname.replace('/api', '')}`;
    const sent = await text(request);
    if (!route.startsWith('GET /operations')) {
      const query = Object.fromEntries(searchParams);
      this.requests.push({
        route,
        query,
        body: sent ? JSON.parse(sent) : undefined,
        ifMatch: request.headers['if-match'],
      });
    }
    const body =
      request.headers.authorization === `Bearer ${KEY}`
        ? await (this.routes.get(route) ?? (() => problemOf('not-found', 404, `no ${route}`)))()
        : problemOf('unauthorized', 401, 'wrong key');
    if (body === undefined) request.socket.destroy();
    else if (typeof body === 'string') response.end(body);
    else response.writeHead(typeof body.status === 'number' ? body.status : 200).end(JSON.stringify(body));
  });

  async start() {
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    this.env = { GARBOARD_URL: `http://127.0.0.1:${(this.server.address() as any).port}`, GARBOARD_API_KEY: KEY };
    return this;
  }

  stop() {
    this.server.close().closeAllConnections();
  }

  /** An answer of `undefined` drops the connection. */
  on(route: string, answer: any) {
    this.routes.set(route, typeof answer === 'function' ? answer : () => answer);
  }

  /** Makes `route` start an operation that reports `events` and ends as `end` says. Returns its id. */
  operation(route: string, { events = [], ...end }: any = {}): string {
    const cluster = route.split('/')[2];
    const id = `${cluster}.${++this.operations}`;
    const action = end.action ?? (route.startsWith('DELETE') ? 'destroy' : 'apply');
    const header = { id, cluster, action, planOnly: route.endsWith('/plan'), key: 'admin', startedAt: TIME };
    const ended = operationSchema.parse({
      ...header,
      status: end.problem ? 'failed' : 'succeeded',
      endedAt: TIME,
      ...end,
    });
    this.on(route, { ...header, status: 'running' });
    this.on(`GET /operations/${id}`, ended);
    this.on(
      `GET /operations/${id}/events`,
      eventPageSchema.parse({ events, next: events.length, status: ended.status }),
    );
    return id;
  }
}
