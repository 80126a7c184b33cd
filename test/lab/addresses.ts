import { isIPv6 } from 'node:net';

export const gateway = { ip: '10.77.0.1', ipv6: 'fd77::1' };
export const mirrorAddress = '10.77.0.2';

export interface Addressing {
  /** Tests reach `public` hosts directly, and `private` ones only through another host. Default: public. */
  network?: 'public' | 'private' | 'both';
  /** Any IPv4 address, with or without a prefix length (default 24), in place of the one that the lab would give. */
  address?: string;
}

export interface Addresses {
  ip: string;
  ipv6: string;
  /** Its address on the private network, if it has one. */
  privateIp?: string;
  /** Each address, with its prefix length. */
  all: { address: string; prefix: number; hidden: boolean }[];
}

export function addressesOf(slot: number, { network = 'public', address }: Addressing): Addresses {
  const all = { public: [77], private: [78], both: [77, 78] }[network].flatMap((net) => [
    { address: `10.${net}.0.${slot}`, prefix: 24, hidden: net === 78 },
    { address: `fd${net}::${slot}`, prefix: 64, hidden: net === 78 },
  ]);
  if (address) {
    const [given, prefix = 24] = address.split('/');
    Object.assign(all[0]!, { address: given, prefix: Number(prefix) });
  }
  return { ip: all[0]!.address, ipv6: all[1]!.address, privateIp: all.find(({ hidden }) => hidden)?.address, all };
}

/** `ip -batch` lines for the host's side. Both networks share one link, so every host reaches every other. */
export function hostSide(link: string, { ip, all }: Addresses): string[] {
  // An address keeps its MAC, so that no neighbour remembers a stale one.
  const mac = ['02:77', ...ip.split('.').map((octet) => Number(octet).toString(16).padStart(2, '0'))].join(':');
  return [
    'link set lo up',
    `link add eth0 address ${mac} type veth peer name ${link} netns /proc/self/fd/9`,
    ...all.map(({ address, prefix }) => `address add ${address}/${prefix} dev eth0`),
    'link set eth0 up',
    ...['10.77.0.0/24', '10.78.0.0/24', 'fd77::/64', 'fd78::/64'].map((net) => `route add ${net} dev eth0 metric 500`),
    `route add default via ${gateway.ip} dev eth0`,
    `route add default via ${gateway.ipv6} dev eth0`,
  ];
}

/** `ip -batch` lines for the lab's side, which opens no connection to a private address. */
export function labSide(link: string, { all }: Addresses, action: 'add' | 'delete'): string[] {
  const routed = all.filter(({ address, hidden }) => !(hidden && isIPv6(address)));
  return [
    action === 'add' ? `link set ${link} master lab0 up` : `link delete ${link}`,
    ...routed.map(({ address }) => `route ${action === 'add' ? 'replace' : action} ${address} dev lab0`),
    ...routed
      .filter(({ hidden }) => hidden)
      .map(({ address }) => `rule ${action} preference 20 iif lo to ${address} ipproto tcp unreachable`),
  ];
}
