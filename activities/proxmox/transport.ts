// One HTTPS exchange with Proxmox. Its errors are in the status line, which only Node's own client shows.
import { once } from 'node:events';
import type { ClientRequestArgs, IncomingMessage } from 'node:http';
import { Agent, request } from 'node:https';
import { isIP } from 'node:net';
import type { Duplex } from 'node:stream';
import { text } from 'node:stream/consumers';
import { connect, type TLSSocket } from 'node:tls';
import { GarboardError, messageOf } from '../../shared/errors';
import type { Provider } from '../../shared/proxmox/provider';

export interface Answer {
  status: number;
  reason: string;
  body: string;
}

const CONNECT_MS = 10_000;
const ANSWER_MS = 60_000;

/** Hands a connection over only once the peer is trusted, so that the token reaches no other. */
class TrustingAgent extends Agent {
  constructor(private readonly trust: Omit<Provider, 'token'>) {
    // Proxmox closes a connection that has been idle for five seconds.
    super({ keepAlive: true, maxSockets: 8, timeout: 4000 });
  }

  override createConnection(
    { host, port }: ClientRequestArgs,
    done?: (error: Error | null, socket: Duplex) => void,
  ): undefined {
    const name = host ?? '';
    // Node would not look at a pin on a certificate that it rejects, so the verdict is read below.
    const tls = { ca: this.trust.ca, rejectUnauthorized: false, servername: isIP(name) ? undefined : name };
    const socket = connect({ host: name, port: Number(port), ...tls });
    void once(socket, 'secureConnect', { signal: AbortSignal.timeout(CONNECT_MS) })
      .then(
        () => this.distrust(socket),
        (error: Error) => error,
      )
      .then((error) => done?.(error, error ? socket.destroy() : socket));
  }

  private distrust(socket: TLSSocket): GarboardError | null {
    const { url, ca, fingerprint } = this.trust;
    const presented = socket.getPeerCertificate().fingerprint256;
    if (fingerprint ? presented === fingerprint : socket.authorized) return null;
    const why = fingerprint
      ? 'it is not the one that provider.fingerprint names'
      : `${String(socket.authorizationError)}${ca ? ', checked against provider.ca' : ''}`;
    return new GarboardError({
      code: 'proxmox-untrusted',
      subject: url,
      cause: `its certificate is not trusted (${why}), so it was sent no token`,
      remedy: `Give /etc/pve/pve-root-ca.pem as provider.ca, and use a name that the certificate has. Or, if the host shows the same, give its fingerprint as provider.fingerprint: ${presented}`,
    });
  }
}

const agents = new Map<string, Agent>();

/** `provider` has its token in plain. */
export async function exchange(
  { token, ...trust }: Provider,
  method: string,
  path: string,
  form?: string,
): Promise<Answer> {
  const key = JSON.stringify(trust);
  const agent = agents.get(key) ?? new TrustingAgent(trust);
  agents.set(key, agent);
  // Proxmox refuses a chunked body.
  const content = { 'Content-Type': 'application/x-www-form-urlencoded', 'Content-Length': form?.length };
  const headers = { Authorization: `PVEAPIToken=${token}`, ...(form !== undefined && content) };
  try {
    const options = { method, agent, headers, signal: AbortSignal.timeout(ANSWER_MS) };
    const response = await new Promise<IncomingMessage>((resolve, reject) =>
      request(`${trust.url}/api2/json${path}`, options, resolve).on('error', reject).end(form),
    );
    return { status: response.statusCode ?? 0, reason: response.statusMessage ?? '', body: await text(response) };
  } catch (error) {
    if (error instanceof GarboardError) throw error;
    const { name, code } = error as NodeJS.ErrnoException;
    throw new GarboardError({
      code: 'proxmox-unreachable',
      subject: trust.url,
      cause: `it does not answer (${name === 'AbortError' ? 'timed out' : messageOf(error) || code})`,
      remedy: "Check provider.url. Proxmox's own port is 8006.",
      transient: true,
    });
  }
}
