// The ways to a k3s cluster's servers: straight there, or through SSH to the server's own port.
import https from 'node:https';
import { isIPv6 } from 'node:net';
import type { Duplex } from 'node:stream';
import tls from 'node:tls';
import type { K3sAccess, K3sServerAddress } from '../../shared/kubernetes/access';
import type { Scope } from '../scope';
import type { Ssh } from '../ssh/ssh';
import { KEEP_ALIVE, type Route } from './route';

export interface K3sIdentity {
  serverCa: string;
  direct: https.Agent;
  tunnelled: https.Agent;
}

interface TunnelOptions extends https.RequestOptions {
  openTunnel(): Promise<Duplex>;
}

class TunnelAgent extends https.Agent {
  override createConnection(options: TunnelOptions, done: (error: Error | null, socket: Duplex) => void): undefined {
    options
      .openTunnel()
      .then((socket) =>
        tls.connect({
          socket,
          secureContext: this.options.secureContext,
          servername: options.servername,
          rejectUnauthorized: true,
        }),
      )
      .then((socket) => done(null, socket), done as (error: Error) => void);
  }
}

export function k3sIdentity(
  serverCa: string,
  { certificate: cert, key }: { certificate: string; key: string },
): K3sIdentity {
  // A user's CA may be an intermediate, given without its root.
  const secureContext = tls.createSecureContext({ ca: serverCa, cert, key, allowPartialTrustChain: true });
  // A resumed session would not show the server's certificate.
  const options = { ...KEEP_ALIVE, secureContext, maxCachedSessions: 0 };
  return { serverCa, direct: new https.Agent(options), tunnelled: new TunnelAgent(options) };
}

export function k3sRoutes({ servers }: K3sAccess, identity: K3sIdentity, ssh: Ssh, scope: Scope): Route[] {
  return servers.flatMap((address) => {
    const { host, port, ssh: target } = address;
    const server = `${isIPv6(host) ? `[${host}]` : host}:${port}`;
    // Every API server's certificate has this name, whatever address leads to it. A kubelet's, from the same CA, has not.
    const options = { host, port, servername: 'kubernetes', rejectUnauthorized: true };
    const direct: Route = {
      label: server,
      server,
      unsure: target.host !== host,
      options: { ...options, agent: identity.direct },
    };
    const throughSsh: TunnelOptions = {
      ...options,
      agent: identity.tunnelled,
      openTunnel: () => openTunnel(address, ssh, scope),
    };
    const tunnelled: Route = { label: `${server} over SSH`, server, options: throughSsh };
    // From our side of a bastion, the server's private address may be someone else's.
    return target.bastion ? [tunnelled] : [direct, tunnelled];
  });
}

function openTunnel({ port, ssh: target }: K3sServerAddress, ssh: Ssh, scope: Scope): Promise<Duplex> {
  // One attempt only: another server may answer, and waits try again by themselves.
  return ssh.tunnel({ ...target, timeoutMs: undefined }, { host: 'localhost', port }, scope);
}
