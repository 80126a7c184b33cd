// Gives each VM an address and a host. One that has them keeps them.
import { invalidAt } from '../document/findings';
import type { Failure } from '../errors';
import { prefixLength } from '../network';
import type { ProxmoxSpec } from './schema';
import { type Group, groupsOf, nodeNameOf, type Place, type Vm, vmOf } from './vms';

/** What is already there. */
export interface Ground {
  /** By node. Those that are on their way out count too, as they hold their addresses until they are gone. */
  places: Map<string, Partial<Place>>;
  /** The addresses of other people's VMs. */
  taken: string[];
  /** Hosts that are down. New workers go elsewhere; masters wait, as they must be spread. */
  offline: string[];
}

export interface Layout {
  /** Without those that found no address. */
  vms: Vm[];
  failures: Failure[];
}

const EMPTY: Ground = { places: new Map(), taken: [], offline: [] };

const numberOf = (ip: string): number => ip.split('.').reduce((sum, octet) => sum * 256 + Number(octet), 0);
const ipOf = (number: number): string => [24, 16, 8, 0].map((shift) => (number >>> shift) & 255).join('.');

/** The first and last address that a VM can have. */
function rangeOf(subnet: string): [first: number, last: number] {
  const network = numberOf(subnet.replace(/\/.*/, ''));
  return [network + 1, network + 2 ** (32 - prefixLength(subnet)) - 2];
}

export function layOut(spec: ProxmoxSpec, ground = EMPTY): Layout {
  const groups = groupsOf(spec);
  const { addresses, failures } = assignAddresses(spec, groups, ground);
  const hosts = assignHosts(spec, groups, ground);
  const vms = groups.flatMap((group) =>
    group.titles.flatMap((title) => {
      const [ip, host] = [addresses.get(title), hosts.get(title)];
      return ip && host ? [vmOf(spec, group, title, { ip, host })] : [];
    }),
  );
  return { vms, failures };
}

export function isBelowStartIndex(ip: string, group: Group): boolean {
  return group.startIndex !== undefined && numberOf(ip) < startOf(group, new Map());
}

/** Where the Terraform module starts to count. */
function startOf({ role, spec: { subnet, gw }, startIndex }: Group, afterMasters: Map<string, number>): number {
  const [first, last] = rangeOf(subnet);
  if (startIndex) return first + startIndex - 1;
  if (role === 'server') return first;
  const afterGateway = numberOf(gw) + 1;
  return afterMasters.get(subnet) ?? (afterGateway <= last ? afterGateway : first);
}

function assignAddresses(
  { api_vip }: ProxmoxSpec,
  groups: Group[],
  { places, taken }: Ground,
): { addresses: Map<string, string>; failures: Failure[] } {
  const used = new Set([...taken, ...groups.map(({ spec }) => spec.gw), ...[...places.values()].map(({ ip }) => ip)]);
  if (api_vip) used.add(api_vip);
  const addresses = new Map<string, string>();
  const afterMasters = new Map<string, number>();
  const failures: Failure[] = [];
  // Those that say where to start choose before those that take what is left.
  const rank = ({ role, startIndex }: Group): number => (role === 'server' ? 0 : startIndex ? 1 : 2);
  for (const group of groups.toSorted((a, b) => rank(a) - rank(b))) {
    const [, last] = rangeOf(group.spec.subnet);
    const start = startOf(group, afterMasters);
    let next = start;
    for (const title of group.titles) {
      const kept = places.get(nodeNameOf(title))?.ip;
      while (next <= last && used.has(ipOf(next))) next++;
      const ip = kept ?? (next <= last ? ipOf(next) : undefined);
      if (!ip) continue;
      addresses.set(title, ip);
      used.add(ip);
    }
    const homeless = group.titles.filter((title) => !addresses.has(title));
    if (homeless.length > 0) failures.push(subnetFull(group, start, homeless.length));
    if (group.role === 'server') afterMasters.set(group.spec.subnet, start + group.titles.length);
  }
  return { addresses, failures };
}

function subnetFull({ role, spec: { subnet }, path, titles }: Group, start: number, lacking: number): Failure {
  const index = role === 'server' ? 'master_start_index' : 'worker_start_index';
  const from = start - rangeOf(subnet)[0] + 1;
  const cause = `${subnet} is full: from host number ${from} on, it has no free address for ${lacking} of these ${titles.length} VMs`;
  return invalidAt(
    [...path, 'subnet'],
    cause,
    `Use a larger subnet, or set ${index} where there is room`,
    'subnet-full',
  );
}

/** Each new VM goes where its group has the fewest, and then the cluster. */
function assignHosts(
  { proxmox_nodes }: ProxmoxSpec,
  groups: Group[],
  { places, offline }: Ground,
): Map<string, string> {
  const keptBy = (title: string): string | undefined => places.get(nodeNameOf(title))?.host;
  const count = (tally: Map<string | undefined, number>, host?: string): unknown =>
    tally.set(host, (tally.get(host) ?? 0) + 1);
  const online = proxmox_nodes.filter((host) => !offline.includes(host));
  const hosts = new Map<string, string>();
  const inCluster = new Map<string | undefined, number>();
  for (const title of groups.flatMap(({ titles }) => titles)) count(inCluster, keptBy(title));
  for (const { role, spec, titles } of groups) {
    const choices = spec.node ? [spec.node] : role === 'agent' && online.length > 0 ? online : proxmox_nodes;
    const inGroup = new Map<string | undefined, number>();
    for (const title of titles) count(inGroup, keptBy(title));
    const fewer = (tally: typeof inGroup, a: string, b: string): number => (tally.get(a) ?? 0) - (tally.get(b) ?? 0);
    for (const title of titles) {
      const host = keptBy(title) ?? choices.toSorted((a, b) => fewer(inGroup, a, b) || fewer(inCluster, a, b))[0];
      if (!keptBy(title)) for (const tally of [inGroup, inCluster]) count(tally, host);
      if (host) hosts.set(title, host);
    }
  }
  return hosts;
}
