// The nodes' addresses, the pod range and the service range must fit together.
import { invalidAt } from '../document/findings';
import type { Failure } from '../errors';
import { ADDRESS_BITS, cidrContains, cidrsOverlap, type Family, familyOf, prefixLength } from '../network';
import type { FixedSettings, K3sConfig, K3sNode } from './cluster';
import { argumentOf, listOf, mergeConfigs } from './flags';
import type { Places } from './validate';

const NODE_PREFIX: Record<Family, number> = { IPv4: 24, IPv6: 64 };
/** The controller manager splits a range into at most 2^16 parts. */
const MAX_SPLIT_BITS = 16;

const families = (addresses: string[]): string => addresses.map(familyOf).join(' and ');

export function checkNetwork(nodes: K3sNode[], fixed: FixedSettings, places: Places): Failure[] {
  const servers = nodes.filter((node) => node.role === 'server');
  const serverFlags = mergeConfigs(...servers.map((server) => server.flags));
  return [
    ...checkRanges(fixed, places),
    ...nodes.flatMap((node) => checkAddresses(node, fixed, places)),
    ...fixed.podCidrs.flatMap((range) => checkRoom(range, nodes.length, serverFlags, places)),
    ...servers.slice(0, 1).flatMap((server) => checkClusterDns(server, fixed, places)),
  ];
}

function checkRanges({ podCidrs, serviceCidrs }: FixedSettings, places: Places): Failure[] {
  const refuse = (cause: string, remedy: string): Failure => invalidAt(places.fixed.serviceCidrs, cause, remedy);
  const failures = serviceCidrs.flatMap((services) => [
    ...podCidrs
      .filter((pods) => cidrsOverlap(pods, services))
      .map((pods) =>
        refuse(`the service range ${services} overlaps the pod range ${pods}`, 'Choose ranges that are apart'),
      ),
    ...(ADDRESS_BITS[familyOf(services)] - prefixLength(services) < 4
      ? [refuse(`the service range ${services} is too small: DNS takes its tenth address`, 'Choose a larger one')]
      : []),
  ]);
  if (families(podCidrs) !== families(serviceCidrs)) {
    const cause = `the service range is ${families(serviceCidrs)}, but the pod range is ${families(podCidrs)}`;
    failures.push(refuse(cause, 'Give both the same address families, in the same order'));
  }
  return failures;
}

function checkAddresses(node: K3sNode, { podCidrs, serviceCidrs }: FixedSettings, places: Places): Failure[] {
  const refuse = (cause: string, remedy: string): Failure => invalidAt(places.node(node, 'ip'), cause, remedy);
  const overlaps = (what: string, ranges: string[]): Failure[] =>
    node.ips.flatMap((ip) =>
      ranges
        .filter((range) => cidrContains(range, ip))
        .map((range) =>
          refuse(`${ip} overlaps the ${what} range ${range}`, `Choose a ${what} range that holds no node`),
        ),
    );
  const failures = [...overlaps('pod', podCidrs), ...overlaps('service', serviceCidrs)];
  // The API server advertises a server's first address, which must be of the cluster's first family.
  const fits = [podCidrs, ...(node.role === 'agent' ? [podCidrs.toReversed()] : [])].map(families);
  if (!fits.includes(families(node.ips))) {
    const cause = `is ${families(node.ips)}, but the pod range ${podCidrs.join()} is ${families(podCidrs)}`;
    failures.push(refuse(cause, 'Give every node and both ranges the same address families, in the same order'));
  }
  return failures;
}

function checkRoom(range: string, nodeCount: number, serverFlags: K3sConfig, places: Places): Failure[] {
  const setting = (key: string): string | undefined =>
    argumentOf(serverFlags, 'kube-controller-manager-arg', key) ?? argumentOf(serverFlags, 'kube-controller-arg', key);
  if (setting('allocate-node-cidrs') === 'false') return [];
  const family = familyOf(range);
  const nodePrefix = Number(
    setting(`node-cidr-mask-size-${family.toLowerCase()}`) ?? setting('node-cidr-mask-size') ?? NODE_PREFIX[family],
  );
  const refuse = (cause: string, remedy: string): Failure[] => [invalidAt(places.fixed.podCidrs, cause, remedy)];
  if (!Number.isInteger(nodePrefix) || nodePrefix < 1 || nodePrefix > ADDRESS_BITS[family]) {
    return refuse(
      `node-cidr-mask-size is not a prefix length for ${range}`,
      'Correct that kube-controller-manager-arg',
    );
  }
  const spareBits = nodePrefix - prefixLength(range);
  if (family === 'IPv6' && spareBits > MAX_SPLIT_BITS) {
    const remedy = `Use a /${nodePrefix - MAX_SPLIT_BITS} or a smaller range`;
    return refuse(`the pod range ${range} is too large for Kubernetes to split into a /${nodePrefix} a node`, remedy);
  }
  const room = Math.floor(2 ** spareBits);
  if (nodeCount <= room) return [];
  return refuse(
    `the pod range ${range} fits ${room} ${room === 1 ? 'node' : 'nodes'} at a /${nodePrefix} each, but the cluster has ${nodeCount}`,
    `Use a /${nodePrefix - Math.ceil(Math.log2(nodeCount))} or a larger range, or set the controller manager's node-cidr-mask-size`,
  );
}

function checkClusterDns(server: K3sNode, { serviceCidrs }: FixedSettings, places: Places): Failure[] {
  // With CoreDNS off, the address may be that of a resolver elsewhere.
  if (listOf(server.flags, 'disable').includes('coredns')) return [];
  return listOf(server.flags, 'cluster-dns')
    .filter((ip) => !serviceCidrs.some((range) => cidrContains(range, ip)))
    .map((ip) =>
      invalidAt(
        places.node(server, 'flags'),
        `--cluster-dns ${ip} is outside the service range ${serviceCidrs.join()}`,
      ),
    );
}
