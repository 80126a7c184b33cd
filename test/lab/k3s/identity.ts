// A node's name, addresses and password.
import { randomBytes } from 'node:crypto';
import { isIP } from 'node:net';
import { hostname, networkInterfaces } from 'node:os';
import type { Config } from './config';
import { readIfThere, write } from './system';

export interface Identity {
  name: string;
  password: string;
  ips: string[];
  externalIps: string[];
}

export const familyOf = (addressOrRange: string): number => isIP(addressOrRange.split('/')[0]!);

function kept(file: string, bytes: number): string {
  const value = readIfThere(file)?.trim() ?? randomBytes(bytes).toString('hex');
  write(file, `${value}\n`);
  return value;
}

export function identityOf(config: Config): Identity {
  const device = config.text('flannel-iface') ?? 'eth0';
  const own = networkInterfaces()[device];
  if (!own) throw new Error(`unable to find interface ${device}: no such network interface`);
  const ips = config.items('node-ip', [own[0]!.address]);
  const externalIps = config.items('node-external-ip');
  const invalid = [...ips, ...externalIps].find((ip) => !isIP(ip));
  if (invalid) throw new Error(`invalid node-ip: invalid ip format '${invalid}'`);
  const suffix = config.on('with-node-id') ? `-${kept('/etc/rancher/node/id', 4)}` : '';
  const name = `${config.text('node-name') ?? hostname()}${suffix}`.toLowerCase();
  return { name, password: kept('/etc/rancher/node/password', 16), ips, externalIps };
}

export function checkFamilies(clusterCidrs: string[], name: string, others: string[]): void {
  const families = (list: string[]): string => [...new Set(list.map(familyOf))].sort().join();
  if (families(clusterCidrs) !== families(others)) {
    throw new Error(
      `cluster-cidr: [${clusterCidrs.join(' ')}] and ${name}: [${others.join(' ')}], must share the same IP version (IPv4, IPv6 or dual-stack)`,
    );
  }
}
