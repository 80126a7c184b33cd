// One TLS endpoint on loopback that stands for Entra ID and for whichever Azure service a simulator mounts on it.
import { once } from 'node:events';
import type { IncomingHttpHeaders } from 'node:http';
import https from 'node:https';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { serverCertificate, type ServerCertificate } from '../tls';
import { Entra } from './entra';

export interface Request {
  method: string;
  path: string;
  query: URLSearchParams;
  headers: IncomingHttpHeaders;
  text: string;
}

export interface Reply {
  status: number;
  headers?: Record<string, string>;
  body?: any;
}

/** It may also throw its reply. With `hang up`, the client gets none. */
export type Service = (request: Request) => Reply | 'hang up' | Promise<Reply | 'hang up'>;

export function azureError(status: number, code: string, message: string, headers?: Reply['headers']): Reply {
  return { status, headers, body: { error: { code, message } } };
}

export class AzureServer {
  readonly entra: Entra;
  service: Service = ({ path }) => azureError(404, 'NotFound', `Nothing is served at ${path}.`);

  private constructor(
    private readonly server: https.Server,
    readonly certificate: ServerCertificate,
    readonly url: string,
  ) {
    this.entra = new Entra(url);
    server.on('request', async (incoming, response) => {
      const { pathname: path, searchParams: query } = new URL(url + incoming.url);
      const { method = '', headers } = incoming;
      const reply = await this.answer({ method, path, query, headers, text: await text(incoming).catch(() => '') });
      if (reply === 'hang up') return void incoming.socket.destroy();
      const type = reply.body === undefined ? {} : { 'content-type': 'application/json' };
      response.writeHead(reply.status, { ...type, ...reply.headers }).end(JSON.stringify(reply.body));
    });
  }

  static async start(address = '127.0.0.1'): Promise<AzureServer> {
    const certificate = await serverCertificate(address);
    const server = https.createServer({ cert: certificate.cert, key: certificate.key });
    await once(server.listen(0, address), 'listening');
    return new AzureServer(server, certificate, `https://${address}:${(server.address() as AddressInfo).port}`);
  }

  /** The operator's settings that make Garboard sign in here. */
  get settings(): Record<string, string> {
    return { ...this.entra.settings, GARBOARD_AZURE_CA_FILE: this.certificate.file };
  }

  async stop(): Promise<void> {
    const closed = once(this.server.close(), 'close');
    this.server.closeAllConnections();
    await closed;
    this.certificate.dispose();
  }

  private async answer(request: Request): Promise<Reply | 'hang up'> {
    try {
      return this.entra.answer(request) ?? (await this.service(request));
    } catch (thrown: any) {
      // Not a 500, which a client would retry: a fault of the simulator must fail the test at once.
      return typeof thrown.status === 'number' ? thrown : azureError(400, 'SimulatorFault', thrown.stack);
    }
  }
}
