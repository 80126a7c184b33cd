import { once } from 'node:events';
import { createServer, STATUS_CODES, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { messageOf } from './invoke';

export interface Request {
  method: string;
  url: URL;
  /** The path's segments, still percent-encoded. */
  segments: string[];
  headers: Record<string, string>;
  /** Rejects as soon as the body passes the limit. */
  body(maxBytes: number): Promise<Buffer>;
}

export interface Reply {
  status: number;
  headers?: Record<string, string>;
  body?: string | Uint8Array;
}

export class HttpError extends Error {
  constructor(
    readonly status: number,
    detail: string,
  ) {
    super(detail);
  }
}

/** Turns the error of a check into a 400. */
export function checked<T>(check: () => T): T {
  try {
    return check();
  } catch (error) {
    throw new HttpError(400, messageOf(error));
  }
}

export interface Server {
  origin: string;
  serve(handle: (request: Request) => Promise<Reply>): void;
  close(): Promise<void>;
}

export async function listen(port: number): Promise<Server> {
  // Clients close idle connections. If the server did, it could cut off a request that was just sent.
  const server = createServer({ keepAliveTimeout: 0 }).listen(port, '127.0.0.1');
  await once(server, 'listening');
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return {
    origin,
    serve(handle) {
      const respond = async (incoming: IncomingMessage, response: ServerResponse): Promise<void> => {
        const send = ({ status, headers, body }: Reply): void => void response.writeHead(status, headers).end(body);
        try {
          send(await handle(checked(() => toRequest(origin, incoming))));
        } catch (error) {
          send(problem(error));
        }
      };
      server.on('request', (incoming, response) => void respond(incoming, response));
    },
    close() {
      const closed = new Promise<void>((resolve) => server.close(() => resolve()));
      server.closeAllConnections();
      return closed;
    },
  };
}

function toRequest(origin: string, incoming: IncomingMessage): Request {
  const url = new URL(origin + incoming.url);
  return {
    method: incoming.method ?? 'GET',
    url,
    segments: url.pathname.replace(/\/$/, '').split('/').slice(1),
    headers: Object.fromEntries(Object.entries(incoming.headers).map(([name, value]) => [name, String(value)])),
    body: (maxBytes) => readBody(incoming, maxBytes),
  };
}

// The rest of a refused body is read and dropped: closing the connection would keep the answer from the client.
function readBody(incoming: IncomingMessage, maxBytes: number): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const refuse = (): void => reject(new HttpError(413, `The body is over the limit of ${maxBytes / 2 ** 20} MB.`));
    if (Number(incoming.headers['content-length']) > maxBytes) return refuse();
    const chunks: Buffer[] = [];
    let bytes = 0;
    incoming.on('data', (chunk: Buffer) => {
      bytes += chunk.length;
      if (bytes <= maxBytes) return void chunks.push(chunk);
      chunks.length = 0;
      refuse();
    });
    incoming.on('end', () => resolve(Buffer.concat(chunks))).on('error', reject);
  });
}

function problem(error: unknown): Reply {
  const status = error instanceof HttpError ? error.status : 500;
  const body = JSON.stringify({ title: STATUS_CODES[status], status, detail: messageOf(error) });
  return { status, headers: { 'content-type': 'application/problem+json' }, body };
}
