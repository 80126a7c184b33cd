// Rules for a resolved cluster, whichever kind of document it came from.
import { formatPath, invalidAt, quoted } from '../document/findings';
import type { Failure, Path } from '../errors';
import { sameJson } from '../json';
import { DNS_NAME_RULE, isDnsSubdomain, MAX_ANNOTATION_BYTES } from '../kubernetes/syntax';
import { hostAndPort, isRoutable } from '../network';
import type { FixedSettings, K3sCluster, K3sConfig, K3sNode } from './cluster';
import { hasExternalDatastore } from './config';
import { CRITICAL_FLAGS, listOf } from './flags';
import { checkNetwork } from './validate-network';

/** Where the parts of a cluster are in its document. */
export interface Places {
  node(node: K3sNode, part: 'name' | 'ip' | 'connection' | 'flags' | 'annotations'): Path;
  fixed: Record<keyof FixedSettings, Path>;
}

export const K3S_PLACES: Places = {
  node: ({ role, name }, part) => ['spec', `${role}s`, name, part],
  fixed: {
    domain: ['spec', 'cluster_domain'],
    podCidrs: ['spec', 'cidr', 'pods'],
    serviceCidrs: ['spec', 'cidr', 'services'],
  },
};

export function checkServerCount(count: number, path: Path): Failure[] {
  if (count % 2 === 1) return [];
  if (count === 0) return [invalidAt(path, 'needs at least one server')];
  const cause = `there are ${count} servers, but the number must be odd: ${count} survive no more failures than ${count - 1}`;
  return [invalidAt(path, cause, `Use ${count - 1} or ${count + 1}`)];
}

/** Each node is valid, and is a machine of its own. */
export function checkNodes(nodes: K3sNode[], places: Places): Failure[] {
  const duplicates = (
    part: 'name' | 'ip' | 'connection',
    what: string,
    valuesOf: (node: K3sNode) => string[],
  ): Failure[] => {
    const owners = new Map<string, K3sNode>();
    return nodes.flatMap((node) =>
      valuesOf(node).flatMap((value) => {
        const owner = owners.get(value);
        if (!owner) owners.set(value, node);
        const cause = owner && `duplicate ${what} ${value}: ${owner.role} ${quoted(owner.name)} has it too`;
        return cause ? [invalidAt(places.node(node, part), cause, 'Give each node its own', 'duplicate')] : [];
      }),
    );
  };
  const sameAddress = duplicates('ip', 'address', (node) => node.ips);
  const reported = new Set(sameAddress.map(({ subject }) => subject));
  // Where SSH goes to the node's own address, a shared address says it all.
  const isReported = (node: K3sNode): boolean =>
    node.ips.includes(node.ssh.host) && reported.has(formatPath(places.node(node, 'ip')));
  return [
    ...nodes.flatMap((node) => checkNode(node, places)),
    ...duplicates('name', 'node name', (node) => [quoted(node.name)]),
    ...sameAddress,
    ...duplicates('connection', 'SSH endpoint', (node) => (isReported(node) ? [] : [sshRoute(node)])),
  ];
}

function sshRoute({ ssh }: K3sNode): string {
  return [ssh, ssh.bastion ?? []]
    .flat()
    .map(({ host, port }) => hostAndPort(host, port))
    .join(' behind ');
}

function checkNode(node: K3sNode, places: Places): Failure[] {
  const failures = node.ips
    .filter((ip) => !isRoutable(ip))
    .map((ip) =>
      invalidAt(
        places.node(node, 'ip'),
        `${ip} is not an address that pods and other nodes can reach`,
        "Give the host's own address. The one for SSH goes in connection.host",
      ),
    );
  // The name is also the value of the node's hostname label.
  if (!isDnsSubdomain(node.name) || node.name.length > 63) {
    const remedy = `${DNS_NAME_RULE}, and at most 63 in all`;
    failures.push(invalidAt(places.node(node, 'name'), `${quoted(node.name)} is not a valid node name`, remedy));
  }
  if (Buffer.byteLength(Object.entries(node.fields.annotations).flat().join('')) > MAX_ANNOTATION_BYTES) {
    const cause = `exceed the ${MAX_ANNOTATION_BYTES / 1024} KiB that Kubernetes allows`;
    failures.push(invalidAt(places.node(node, 'annotations'), cause));
  }
  return failures;
}

const CRITICAL_DEFAULTS: K3sConfig = {
  'flannel-backend': 'vxlan',
  'egress-selector-mode': 'agent',
  'secrets-encryption-provider': 'aescbc',
};

/** A critical flag's value in a form to compare: a default counts as not set, and order does not count. */
export function criticalValue(config: K3sConfig, name: string): string {
  const value = listOf(config, name).sort().join(',');
  return value === 'false' || value === CRITICAL_DEFAULTS[name] ? '' : value;
}

export function checkServersAgree(nodes: K3sNode[], places: Places): Failure[] {
  const [first, ...others] = nodes.filter((node) => node.role === 'server');
  if (!first) return [];
  const shown = ({ flags }: K3sNode, name: string): string =>
    name in flags ? quoted(listOf(flags, name).join()) : 'not set';
  const differs = (server: K3sNode, name: string): boolean =>
    name === 'datastore-endpoint'
      ? hasExternalDatastore(server.flags) !== hasExternalDatastore(first.flags)
      : criticalValue(server.flags, name) !== criticalValue(first.flags, name);
  return others.flatMap((server) =>
    [...CRITICAL_FLAGS, 'datastore-endpoint']
      .filter((name) => differs(server, name))
      .map((name) =>
        invalidAt(
          places.node(server, 'flags'),
          `--${name} must be the same on all servers, but is ${shown(server, name)} here and ${shown(first, name)} on ${quoted(first.name)}`,
          'Move it to global_flags',
        ),
      ),
  );
}

const FIXED_NAMES: Record<keyof FixedSettings, string> = {
  domain: 'DNS domain',
  podCidrs: 'pod range',
  serviceCidrs: 'service range',
};

/** For a cluster that exists: the document changes none of its fixed settings, and the nodes fit them. */
export function checkAgainstFixed(cluster: K3sCluster, fixed: FixedSettings, places = K3S_PLACES): Failure[] {
  const changes = (Object.keys(FIXED_NAMES) as (keyof FixedSettings)[]).flatMap((key) => {
    const [wanted, live] = [cluster.fixed[key] ?? fixed[key], fixed[key]];
    if (sameJson(wanted, live)) return [];
    const cause = `k3s cannot change a cluster's ${FIXED_NAMES[key]} from ${String(live)} to ${String(wanted)}`;
    return [invalidAt(places.fixed[key], cause, 'Put it back, or make a new cluster', 'cannot-change')];
  });
  return changes.length > 0 ? changes : checkNetwork(cluster.nodes, fixed, places);
}
