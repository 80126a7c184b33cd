// Port 6443: k3s's own routes, and the API server behind them.
import { once } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { createServer } from 'node:https';
import type { TLSSocket } from 'node:tls';
import { bytesOf, Client, HttpError } from '../http';
import { version } from '../system';
import { apiServerUrl } from './control-plane';
import type { Pki } from './pki';
import type { Settings } from './settings';

export interface Route {
  /** The least that a caller must be. A node may also show its certificate. */
  role: 'anyone' | 'node' | 'server';
  answer(body: any, query: URLSearchParams): unknown;
}

export interface Listener {
  routes: Record<string, Route>;
  passwords(): { server: string; node: string };
  /** An admin's client for the API server, once that is ready. */
  api?: Client;
}

const reasons: Record<number, string> = { 401: 'Unauthorized', 403: 'Forbidden', 503: 'ServiceUnavailable' };

function send(response: ServerResponse, status: number, body: unknown): void {
  const type = typeof body === 'string' ? 'text/plain' : 'application/json';
  const text = typeof body === 'string' ? body : JSON.stringify(body ?? {});
  response.writeHead(status, { 'content-type': type, 'content-length': Buffer.byteLength(text) }).end(text);
}

function subjectOf(request: IncomingMessage): { user: string; groups: string[] } | undefined {
  const socket = request.socket as TLSSocket & { subject?: { CN: string; O?: string | string[] } };
  if (!socket.authorized) return undefined;
  socket.subject ??= socket.getPeerCertificate().subject as { CN: string };
  return socket.subject && { user: socket.subject.CN, groups: [socket.subject.O ?? []].flat() };
}

export async function listen(settings: Settings, pki: Pki, listener: Listener): Promise<void> {
  const ca = pki.read('server-ca.crt');
  const asCaller = new Client(apiServerUrl(settings), { ca });
  const asProxy = new Client(apiServerUrl(settings), { ca, ...pki.pair('client-auth-proxy') });

  /** TLS ends here, so the API server learns of a client certificate as it would from an authenticating proxy. */
  function upstreamFor(request: IncomingMessage): Client {
    for (const name of Object.keys(request.headers)) if (name.startsWith('x-remote-')) delete request.headers[name];
    const subject = subjectOf(request);
    if (!subject) return asCaller;
    Object.assign(request.headers, { 'x-remote-user': subject.user, 'x-remote-group': subject.groups });
    return asProxy;
  }

  function authorize(request: IncomingMessage, role: Route['role']): void {
    if (role === 'anyone') return;
    const { server, node } = listener.passwords();
    const shows = (credentials: string): boolean =>
      request.headers.authorization === `Basic ${Buffer.from(credentials).toString('base64')}`;
    if (shows(`server:${server}`)) return;
    const isNode = shows(`node:${node}`) || subjectOf(request)?.groups.includes('system:nodes');
    if (!isNode) throw new HttpError(401, 'not authorized');
    if (role === 'server') throw new HttpError(403, 'forbidden');
  }

  async function serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const [path = '', query] = request.url!.split('?');
    const route = listener.routes[path];
    if (route) {
      authorize(request, route.role);
      const body = (await bytesOf(request)).toString();
      return send(response, 200, await route.answer(JSON.parse(body || '{}'), new URLSearchParams(query)));
    }
    if (!listener.api) throw new HttpError(503, 'apiserver not ready');
    if (/^\/version\/?$/.test(path) && subjectOf(request)) {
      return send(response, 200, {
        ...(await listener.api.get('/version')),
        gitVersion: version,
        minor: version.split('.')[1],
      });
    }
    upstreamFor(request).forward(request, response);
  }

  const tls = {
    ...pki.pair('serving-kube-apiserver'),
    ca: pki.read('client-ca.crt'),
    requestCert: true,
    rejectUnauthorized: false,
  };
  const server = createServer({ ...tls, keepAliveTimeout: 300_000, requestTimeout: 0 }, (request, response) => {
    serve(request, response).catch(({ status: code = 500, message }) =>
      send(response, code, {
        kind: 'Status',
        apiVersion: 'v1',
        metadata: {},
        status: 'Failure',
        message,
        reason: reasons[code],
        code,
      }),
    );
  });
  server.on('upgrade', (request, socket, head) => upstreamFor(request).forwardUpgrade(request, socket, head));
  await once(server.listen(settings.port), 'listening');
}
