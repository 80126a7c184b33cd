// Rules of a `k3s` document that span several inputs.
import { formatPath, invalidAt, startsWith } from '../document/findings';
import type { Failure, Path } from '../errors';
import { isRecord, sameJson } from '../json';
import { MAX_NODES } from '../limits';
import { parseCidr, parseIp } from '../network';
import { checkAddons } from './addons/addons';
import type { K3sCluster, K3sConfig } from './cluster';
import { DEFAULT_FIXED, hasExternalDatastore } from './config';
import { configOfFlags } from './flag-list';
import { listOf, normalizeConfig, textOf } from './flags';
import { installFlags } from './install-env';
import { CLUSTER_FLAGS, inputFlags, type NodeEntry, nodeEntries, resolveCluster } from './resolve';
import type { K3sSpec } from './schema';
import { snapshotFlags } from './snapshot-settings';
import { checkTlsFiles } from './tls-files';
import { checkNodes, checkServerCount, checkServersAgree, K3S_PLACES, type Places } from './validate';
import { checkNetwork } from './validate-network';

export function checkNodeLimit({ spec }: Record<string, unknown>): Failure[] {
  const groups = isRecord(spec) ? [spec.servers, spec.agents] : [];
  const count = groups
    .filter(isRecord)
    .flatMap((group) => Object.values(group))
    .filter(Boolean).length;
  return checkNodeCount(count);
}

export function checkNodeCount(count: number): Failure[] {
  if (count <= MAX_NODES) return [];
  const cause = `has ${count} nodes, over the limit of ${MAX_NODES} a cluster`;
  return [invalidAt(['spec'], cause, 'Split it into several clusters', 'over-limit')];
}

export interface FlagSource {
  path: Path;
  flags: K3sConfig;
  /** Unset: they are for every node. */
  entry?: NodeEntry;
}

/** Each place where the user gave flags. */
export function flagSources(spec: K3sSpec): FlagSource[] {
  return [
    ...Object.entries(spec.k3s_install_env_vars ?? {}).map(([variable, value]) => ({
      path: ['spec', 'k3s_install_env_vars', variable],
      flags: installFlags({ [variable]: value }),
    })),
    { path: ['spec', 'global_flags'], flags: configOfFlags(spec.global_flags) },
    ...nodeEntries(spec).map((entry) => ({
      path: [...entry.path, 'flags'],
      flags: configOfFlags(entry.node.flags),
      entry,
    })),
  ];
}

export function checkSpec(spec: K3sSpec, dropped: Path[]): Failure[] {
  const cluster = resolveCluster(spec);
  const entries = nodeEntries(spec);
  const entryOf = new Map(cluster.nodes.map((node, index) => [node, entries[index]]));
  const places: Places = {
    ...K3S_PLACES,
    node(node, part) {
      const entry = entryOf.get(node);
      return [...(entry?.path ?? []), ...(entry?.node[part] === undefined ? [] : [part])];
    },
  };

  const inServers = dropped.filter((path) => startsWith(path, ['spec', 'servers']));
  const droppedServers = new Set(inServers.filter((path) => path.length === 3).map((path) => path[2])).size;
  const lost = (...keys: string[]): boolean => dropped.some((path) => keys.includes(String(path[1])));
  const knowsFlags = !lost('global_flags') && !inServers.some((path) => path[3] === 'flags' && path.length === 4);
  const sources = flagSources(spec);
  const nodeFailures = checkNodes(cluster.nodes, places).filter(
    ({ path = [] }) => !dropped.some((gone) => hides(gone, path)),
  );
  return [
    ...checkServerCount(Object.keys(spec.servers).length + droppedServers, ['spec', 'servers']),
    ...nodeFailures,
    ...(knowsFlags ? checkServersAgree(cluster.nodes, places) : []),
    ...(lost('cidr') ? [] : checkNetwork(cluster.nodes, { ...DEFAULT_FIXED, ...cluster.fixed }, places)),
    ...checkStatedOnce(spec, sources),
    ...sources.flatMap((source) => checkFlagsAgainstInputs(spec, cluster, source)),
    ...checkSnapshots(spec, cluster),
    ...(lost('api_vip') ? [] : checkAddons(spec, cluster, ['spec', 'servers'])),
    ...checkTlsFiles(spec.kubernetes_certificates ?? [], ['spec', 'kubernetes_certificates']),
  ];
}

/** With a refused SSH host or port taken out, two nodes may only seem to share an endpoint. */
function hides(dropped: Path, failure: Path): boolean {
  const isRoute = dropped.at(-2) === 'connection' && /^(bastion_)?(host|port)$/.test(String(dropped.at(-1)));
  return isRoute && startsWith(dropped, failure);
}

/** What holds for the whole cluster may be said in several places, but not differently. */
function checkStatedOnce(spec: K3sSpec, sources: FlagSource[]): Failure[] {
  const inputs = inputFlags(spec);
  const fromSnapshots = snapshotFlags(spec.snapshots);
  const input = (name: string, ...path: string[]): FlagSource => ({
    path: ['spec', ...path],
    flags: normalizeConfig({ [name]: inputs[name] }),
  });
  const all = [
    input('cluster-domain', spec.cluster_domain ? 'cluster_domain' : 'name'),
    { path: ['spec', 'name'], flags: normalizeConfig({ 'cluster-domain': spec.name }) },
    input('cluster-cidr', 'cidr', 'pods'),
    input('service-cidr', 'cidr', 'services'),
    { path: ['spec', 'snapshots'], flags: fromSnapshots },
    ...sources.filter(({ entry }) => entry?.role !== 'agent'),
  ];
  return [...CLUSTER_FLAGS, ...Object.keys(fromSnapshots)].flatMap((name) => {
    const valueIn = ({ flags }: FlagSource): string[] => listOf(flags, name).map((value) => parseCidr(value) ?? value);
    const [first, ...others] = all.filter(({ flags }) => name in flags);
    if (!first) return [];
    const cause = `sets --${name} differently from ${formatPath(first.path)}`;
    return others
      .filter((other) => !sameJson(valueIn(other), valueIn(first)))
      .map((other) => invalidAt(other.path, cause, 'All servers share one value: state it once'));
  });
}

function checkFlagsAgainstInputs(spec: K3sSpec, cluster: K3sCluster, { path, flags, entry }: FlagSource): Failure[] {
  const failures = [];
  const ips = listOf(flags, 'node-ip').map(parseIp).join();
  if (ips && (entry ? [entry] : nodeEntries(spec)).some(({ node }) => node.ip !== ips)) {
    failures.push(
      invalidAt(path, "--node-ip differs from the node's ip", 'Remove the flag, and put the address in ip'),
    );
  }
  const token = textOf(flags, 'token');
  if (token && entry?.role === 'agent' && token !== cluster.token && token !== cluster.agentToken) {
    const remedy = 'Remove it: Garboard gives agents their token. To choose it, put --agent-token in global_flags';
    failures.push(invalidAt(path, '--token is not one that the servers have', remedy));
  }
  if (spec.cilium && (textOf(flags, 'flannel-backend') ?? 'none') !== 'none') {
    failures.push(invalidAt(path, '--flannel-backend has no place beside cilium', 'Keep one of them'));
  }
  if (spec.registries && 'private-registry' in flags) {
    failures.push(invalidAt(path, '--private-registry would hide spec.registries from k3s', 'Keep one of them'));
  }
  return failures;
}

function checkSnapshots({ snapshots }: K3sSpec, { nodes }: K3sCluster): Failure[] {
  const path = ['spec', 'snapshots'];
  if (!snapshots || !nodes.some((node) => hasExternalDatastore(node.flags))) return [];
  return [
    invalidAt(
      path,
      'k3s takes snapshots only of its own etcd, and --datastore-endpoint replaces that',
      'Back up the datastore itself',
    ),
  ];
}
