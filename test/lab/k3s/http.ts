import http, { type IncomingMessage, type ServerResponse } from 'node:http';
import https, { type AgentOptions, type RequestOptions } from 'node:https';
import { isIPv6 } from 'node:net';
import { createInterface } from 'node:readline';
import { type Duplex, pipeline } from 'node:stream';
import { createSecureContext } from 'node:tls';
import { every } from './system';

export const hostPort = (host: string, port: number | string): string => `${isIPv6(host) ? `[${host}]` : host}:${port}`;

export class HttpError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** For `.catch`: treats the given statuses as no result. */
export const tolerate =
  (...statuses: number[]) =>
  (error: unknown): undefined => {
    if (error instanceof HttpError && statuses.includes(error.status)) return undefined;
    throw error;
  };

export async function bytesOf(message: IncomingMessage): Promise<Buffer> {
  const chunks: Buffer[] = [];
  for await (const chunk of message) chunks.push(chunk);
  return Buffer.concat(chunks);
}

type ClientOptions = AgentOptions & { auth?: string };

/** Calls one server over kept connections. */
export class Client {
  private readonly transport: typeof http | typeof https;
  private readonly options: RequestOptions;

  constructor(
    readonly url: string,
    { auth, timeout = 10_000, ...tls }: ClientOptions = {},
  ) {
    this.transport = url.startsWith('https:') ? https : http;
    // Without one of its own, each connection would parse the keys again.
    const secureContext = this.transport === https ? createSecureContext(tls) : undefined;
    const { keepAlive = true, rejectUnauthorized = true } = tls;
    this.options = { auth, timeout, agent: new this.transport.Agent({ keepAlive, rejectUnauthorized, secureContext }) };
  }

  open(path: string, options: RequestOptions, onResponse?: (response: IncomingMessage) => void): http.ClientRequest {
    const request = this.transport.request(this.url, { ...this.options, path, ...options }, onResponse);
    if (options.timeout !== 0) request.on('timeout', () => request.destroy(new Error(`${this.url}: i/o timeout`)));
    return request;
  }

  async bytes(method: string, path: string, body?: string | Buffer, type = 'application/json'): Promise<Buffer> {
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      const headers = { 'content-type': type, 'content-length': Buffer.byteLength(body ?? '') };
      this.open(path, { method, headers }, resolve).on('error', reject).end(body);
    });
    const bytes = await bytesOf(response);
    if (response.statusCode! < 300) return bytes;
    const text = bytes.toString().trim();
    throw new HttpError(response.statusCode!, (text.startsWith('{') && JSON.parse(text).message) || text);
  }

  async call(method: string, path: string, body?: unknown, type?: string): Promise<any> {
    const text = (await this.bytes(method, path, JSON.stringify(body), type)).toString();
    return /^[[{]/.test(text) ? JSON.parse(text) : text;
  }

  get(path: string): Promise<any> {
    return this.call('GET', path);
  }

  post(path: string, body: unknown = {}): Promise<any> {
    return this.call('POST', path, body);
  }

  patch(path: string, body: unknown, kind: 'merge' | 'strategic-merge' = 'merge'): Promise<any> {
    return this.call('PATCH', path, body, `application/${kind}-patch+json`);
  }

  /** Hands a request on to this server, and its answer back. */
  forward(request: IncomingMessage, response: ServerResponse, body?: string): void {
    const headers = { ...request.headers, ...(body !== undefined && { 'content-length': Buffer.byteLength(body) }) };
    const upstream = this.open(request.url!, { method: request.method, headers, timeout: 0 }, (answer) => {
      response.writeHead(answer.statusCode!, answer.headers);
      if (!answer.headers['content-length']) response.flushHeaders();
      answer.on('error', () => response.destroy()).pipe(response);
    });
    upstream.on('error', () => response.destroy());
    response.on('close', () => response.writableFinished || upstream.destroy());
    if (body === undefined) request.pipe(upstream);
    else upstream.end(body);
  }

  /** The same for a request to switch protocols, as `kubectl exec` makes. */
  forwardUpgrade(request: IncomingMessage, socket: Duplex, head: Buffer): void {
    const headOf = ({ statusCode, statusMessage, headersDistinct }: IncomingMessage): string => {
      const headers = Object.entries(headersDistinct).filter(([name]) => name !== 'transfer-encoding');
      const lines = headers.flatMap(([name, values]) => values!.map((value) => `${name}: ${value}\r\n`));
      return `HTTP/1.1 ${statusCode} ${statusMessage}\r\n${lines.join('')}\r\n`;
    };
    socket.on('error', () => {});
    this.open(request.url!, { method: request.method, headers: request.headers, timeout: 0 })
      .on('upgrade', (answer, upstream, upstreamHead) => {
        socket.write(headOf(answer));
        socket.write(upstreamHead);
        upstream.write(head);
        pipeline(socket, upstream, socket, () => {});
      })
      .on('response', (answer) => {
        socket.write(headOf(answer));
        pipeline(answer, socket, () => {});
      })
      .on('error', () => socket.destroy())
      .end();
  }
}

/** Keeps a map of the cluster's Nodes up to date. */
export function watchNodes(api: Client, onChange: (node: any, type: string) => void): Map<string, any> {
  const nodes = new Map<string, any>();
  const record = (type: string, node: any): void => {
    if (type === 'DELETED') nodes.delete(node.metadata.name);
    else nodes.set(node.metadata.name, node);
    onChange(node, type);
  };
  every(500, async () => {
    const { items, metadata } = await api.get('/api/v1/nodes');
    const names = new Set(items.map((node: any) => node.metadata.name));
    for (const [name, node] of nodes) if (!names.has(name)) record('DELETED', node);
    for (const node of items) record('MODIFIED', node);

    const path = `/api/v1/nodes?watch=true&resourceVersion=${metadata.resourceVersion}`;
    await new Promise((resolve, reject) => {
      const request = api.open(path, { timeout: 0 }, (response) => {
        createInterface(response.on('close', resolve))
          .on('error', reject)
          .on('line', (line) => {
            const { type, object } = JSON.parse(line);
            if (object?.kind === 'Node') record(type, object);
          });
      });
      request.on('error', reject).end();
    });
  });
  return nodes;
}
