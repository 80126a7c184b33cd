// Loopback servers that behave as a test tells them to, for what a real API server does only when it is broken.
import { once } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import https from 'node:https';
import net from 'node:net';
import { Duplex } from 'node:stream';
import { text } from 'node:stream/consumers';
import forge from 'node-forge';
import { completeCertificateAuthorities } from '../../../activities/pki';

export type Handler = (
  request: IncomingMessage & { body: string; query: URLSearchParams },
  response: ServerResponse,
) => unknown;

const closers: (() => void)[] = [];
afterEach(() => closers.splice(0).forEach((close) => close()));

async function listen(server: net.Server): Promise<number> {
  server.on('connection', (socket) => closers.push(() => socket.on('error', () => {}).destroy()));
  closers.push(() => server.close());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return (server.address() as net.AddressInfo).port;
}

export const silentPort = (): Promise<number> => listen(net.createServer());

export const hangingUpPort = (): Promise<number> => listen(net.createServer((socket) => socket.destroy()));

export function reply(response: ServerResponse, status: number, body: object): void {
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
}

export async function testCluster() {
  const files = await completeCertificateAuthorities({});
  const key = forge.pki.privateKeyFromPem(files['service.key']!);

  function certificate(name: string): string {
    const ca = forge.pki.certificateFromPem(files['server-ca.crt']!);
    const leaf = forge.pki.createCertificate();
    Object.assign(leaf, {
      publicKey: forge.pki.setRsaPublicKey(key.n, key.e),
      serialNumber: '01',
      validity: ca.validity,
    });
    leaf.setSubject([{ name: 'commonName', value: name }]);
    leaf.setIssuer(ca.subject.attributes);
    leaf.setExtensions([
      {
        name: 'subjectAltName',
        altNames: [
          { type: 2, value: name },
          { type: 7, ip: '127.0.0.1' },
        ],
      },
    ]);
    leaf.sign(forge.pki.privateKeyFromPem(files['server-ca.key']!), forge.md.sha256.create());
    return forge.pki.certificateToPem(leaf);
  }
  const apiCertificate = certificate('kubernetes');

  async function serve(handle: Handler, { name = '', clientCertificate = true } = {}) {
    const requests: string[] = [];
    const cert = name ? certificate(name) : apiCertificate;
    const options = { cert, key: files['service.key'], ca: files['client-ca.crt'], requestCert: clientCertificate };
    const server = https.createServer(options, async (request, response) => {
      const url = new URL(request.url!, 'https://kubernetes');
      requests.push(`${request.method} ${url.pathname}`);
      handle(Object.assign(request, { body: await text(request).catch(() => ''), query: url.searchParams }), response);
    });
    return { port: await listen(server), requests, server };
  }
  return { files, serve, expiresAt: forge.pki.certificateFromPem(apiCertificate).validity.notAfter.toISOString() };
}

/** A scope whose references are the secrets themselves. */
export const scope: any = { cluster: 'prod', secrets: { reveal: async (value: unknown) => value } };

/** SSH whose tunnels to one port come out at another. Like a channel, each is a stream and no socket. */
export function tunnels(ports: Record<number, number> = {}): any {
  return {
    tunnel: jest.fn(async (_target, { port }) => {
      if (!ports[port]) throw new Error('connect failed');
      const socket = net.connect(ports[port], '127.0.0.1');
      return Duplex.from({ readable: socket, writable: socket });
    }),
  };
}

export function accessTo(files: object, ports: number[], ssh: object = {}): any {
  const host = '127.0.0.1';
  const servers = ports.map((port) => ({ host, port, ssh: { host, port: 22, user: 'ops', ...ssh } }));
  return { via: 'k3s', pki: JSON.stringify(files), servers };
}
