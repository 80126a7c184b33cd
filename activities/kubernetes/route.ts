// One HTTP exchange over one route.
import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import https from 'node:https';
import { pipeline, type Readable } from 'node:stream';
import type { TLSSocket } from 'node:tls';
import { createGunzip } from 'node:zlib';

/** One way to one API server. */
export interface Route {
  /** Shown in errors. Unique among a cluster's routes. */
  label: string;
  /** The address that it leads to. */
  server: string;
  /** It may lead to another machine, as a private address does from another network. */
  unsure?: boolean;
  /** Where to connect, with which agent and as whom. `path` is a prefix. */
  options: https.RequestOptions;
}

export interface HttpRequest {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  path: string;
  headers?: Record<string, string>;
  body?: string;
}

export interface HttpResponse {
  status: number;
  headers: IncomingHttpHeaders;
  body: Readable;
  socket: TLSSocket;
}

/** Node does not let an idle connection keep the process alive. */
export const KEEP_ALIVE: https.AgentOptions = { keepAlive: true, timeout: 15_000 };

/** Resolves once the response begins. `signal` also ends its body. */
export function exchange(route: Route, request: HttpRequest, signal: AbortSignal): Promise<HttpResponse> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const outgoing = https.request({
      ...route.options,
      method: request.method,
      path: (route.options.path ?? '') + request.path,
      headers: {
        'user-agent': 'garboard',
        'accept-encoding': 'gzip',
        ...route.options.headers,
        ...request.headers,
        // Without it, Node sends the body of a DELETE with no framing.
        ...(request.body !== undefined && { 'content-length': Buffer.byteLength(request.body) }),
      },
    });
    // A request that still waits for its tunnel reports nothing when it is destroyed.
    const abort = (): void => {
      reject(signal.reason as Error);
      outgoing.destroy();
    };
    signal.addEventListener('abort', abort);
    outgoing.on('close', () => signal.removeEventListener('abort', abort));

    let answered = false;
    outgoing.on('response', (incoming) => {
      answered = true;
      const { statusCode: status = 0, headers, socket } = incoming;
      resolve({ status, headers, body: decompressed(incoming), socket: socket as TLSSocket });
    });
    outgoing.on('error', (error) => {
      // The server may have closed a kept connection while it lay idle.
      if (outgoing.reusedSocket && !answered && !signal.aborted) resolve(exchange(route, request, signal));
      else reject(error);
    });
    outgoing.end(request.body);
  });
}

function decompressed(incoming: IncomingMessage): Readable {
  // Whoever reads the body gets the pipeline's error.
  return incoming.headers['content-encoding'] === 'gzip' ? pipeline(incoming, createGunzip(), () => {}) : incoming;
}
