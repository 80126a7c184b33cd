// Distance between the contenders and the hosts. Not every kernel has netem, so their connections pass through relays.
import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { type Host, output } from '../lab';
import { gateway, mirrorAddress } from '../lab/addresses';

/** Connections from this address of the lab go straight to the hosts. */
export const UNDELAYED_SOURCE = mirrorAddress;

const nft = (script: string) => output('chroot', ['/run/lab/debian', 'nft', script]);

/** Adds this much to each round trip to SSH and to the Kubernetes API. Gives the function that ends it. */
export async function delayHosts(hosts: Host[], roundTripMs: number): Promise<() => Promise<void>> {
  const targets = hosts.flatMap(({ ip, sshPort }) => [sshPort, 6443].map((port) => ({ host: ip, port })));
  const relays = targets.map((target) =>
    createServer({ noDelay: true, allowHalfOpen: true }, (near) => {
      near.on('error', () => {});
      // The relay has answered the TCP handshake, which would have taken a round trip.
      setTimeout(() => {
        const far = connect({ ...target, localAddress: UNDELAYED_SOURCE, noDelay: true, allowHalfOpen: true });
        pass(near, far, roundTripMs / 2);
        pass(far, near, roundTripMs / 2);
      }, roundTripMs);
    }).listen(0, '127.0.0.1'),
  );
  await Promise.all(relays.map((relay) => once(relay, 'listening')));
  const rules = targets.map(({ host, port }, index) => {
    const relay = (relays[index].address() as AddressInfo).port;
    return `ip saddr ${gateway.ip} ip daddr ${host} tcp dport ${port} dnat to 127.0.0.1:${relay};`;
  });
  await nft(`table ip delay { chain output { type nat hook output priority -100; ${rules.join(' ')} }; }`);
  return async () => {
    await nft('delete table ip delay');
    for (const relay of relays) relay.close();
  };
}

function pass(from: Socket, to: Socket, delayMs: number): void {
  from.on('data', (bytes) => setTimeout(() => to.write(bytes), delayMs));
  from.on('end', () => setTimeout(() => to.end(), delayMs));
  from.on('error', () => setTimeout(() => to.destroy(), delayMs));
}
