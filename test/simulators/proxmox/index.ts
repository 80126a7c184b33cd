// A Proxmox VE API over HTTPS on loopback, written from the vendor's documentation and API schema.
import { once } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { issueCertificate } from './certificate';
import { ApiError, Datacenter, type Config, type SimulatedVm } from './datacenter';
import { route } from './routes';
import { schemaFaults } from './vendor-schema';

export { ALL_PRIVILEGES, type Guests, type SimulatedVm } from './datacenter';

export const TOKEN_SECRET = '7d1f0c52-93ab-4e6d-8c11-5b2f6a9e4d07';
export const TOKEN = `garboard@pve!test=${TOKEN_SECRET}`;

export interface Call {
  method: string;
  path: string;
  parameters: Config;
}

let certificate: ReturnType<typeof issueCertificate> | undefined;

export class ProxmoxSimulator extends Datacenter {
  readonly certificate = (certificate ??= issueCertificate());
  readonly calls: Call[] = [];
  /** Requests that the vendor's schema does not allow. */
  readonly violations: string[] = [];
  /** As older servers do, it puts an error's text in the status line alone. */
  terse = false;
  before?: (call: Call) => unknown;
  /** Runs once a call has taken effect. If it gives `'lost'`, the caller gets no answer. */
  after?: (call: Call) => unknown;
  url = '';
  private readonly server = createServer(this.certificate, (request, response) => void this.serve(request, response));

  /** With the template `debian` on each host's local storage. */
  static async start(): Promise<ProxmoxSimulator> {
    const simulator = new ProxmoxSimulator();
    await once(simulator.server.listen(0, '127.0.0.1'), 'listening');
    simulator.url = `https://127.0.0.1:${(simulator.server.address() as AddressInfo).port}`;
    [...simulator.hosts.keys()].forEach((host, index) => simulator.addTemplate(9001 + index, host, 'debian'));
    return simulator;
  }

  get provider() {
    return { url: this.url, token: TOKEN, ca: this.certificate.ca };
  }

  get writes(): Call[] {
    return this.calls.filter(({ method }) => method !== 'GET');
  }

  /** To compare with later. */
  inventory(): SimulatedVm[] {
    return JSON.parse(JSON.stringify([...this.vms.values()].sort((a, b) => a.vmid - b.vmid)));
  }

  stop(): void {
    this.server.close();
    this.server.closeAllConnections();
  }

  private async serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { pathname, searchParams } = new URL(request.url!, this.url);
    const body = await text(request).catch(() => '');
    const parameters = Object.fromEntries([...searchParams, ...new URLSearchParams(body)]);
    const call = { method: request.method!, path: pathname.replace(/^\/api2\/json/, ''), parameters };
    this.calls.push(call);
    await this.before?.(call);
    const { status, reason, ...answer } = this.answer(request, body, call);
    if ((await this.after?.(call)) === 'lost') response.destroy();
    else
      response
        .writeHead(status, reason.split('\n')[0], { 'content-type': 'application/json' })
        .end(JSON.stringify(answer));
  }

  private answer({ headers }: IncomingMessage, body: string, { method, path, parameters }: Call) {
    try {
      if (headers['transfer-encoding']) throw new ApiError('chunked transfer encoding not supported', 501);
      if (body && !/^(POST|PUT)$/.test(method)) throw new ApiError(`Unexpected content for method '${method}'`, 501);
      if (headers.authorization !== `PVEAPIToken=${TOKEN}`) throw new ApiError('invalid token value!', 401);
      const faults = schemaFaults(method, path, parameters);
      this.violations.push(...faults.map((fault) => `${method} ${path}: ${fault}`));
      if (faults.length > 0) throw new ApiError('Parameter verification failed.', 400, { schema: faults.join('; ') });
      return { status: 200, reason: 'OK', data: route(this, method, path, parameters) };
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      const { status, message, errors } = error;
      return { status, reason: message, data: null, errors, message: this.terse ? undefined : `${message}\n` };
    }
  }
}

/** What cloud-init would make of a VM's settings. */
export function cloudInitOf({ config }: SimulatedVm) {
  const [, ip, prefix] = /ip=([\d.]+)\/(\d+)/.exec(config.ipconfig0) ?? [];
  const keys = decodeURIComponent(config.sshkeys ?? '').split('\n');
  return { hostname: config.name as string, user: config.ciuser as string, keys: keys.filter(Boolean), ip, prefix };
}
