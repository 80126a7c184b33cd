// From a `k3s` document's spec to the cluster that it asks for.
import { durationMs } from '../duration';
import type { Path } from '../errors';
import { definedOnly } from '../json';
import type { Taint } from '../kubernetes/node';
import { parseLabel, parseTaint } from '../kubernetes/syntax';
import { mergeConnections, sshTarget } from '../ssh/connection';
import { withAddons } from './addons/addons';
import type { K3sCluster, K3sConfig, K3sNode, ReleaseSource, Role } from './cluster';
import { statedFixedSettings } from './config';
import { configOfFlags } from './flag-list';
import { listOf, mergeConfigs, normalizeConfig, takesFlag, textOf } from './flags';
import { installFlags, serviceEnv } from './install-env';
import type { NodeSpec } from './node-schema';
import type { K3sSpec } from './schema';
import { snapshotFlags } from './snapshot-settings';

export const DEFAULTS = {
  k3s_version: 'latest',
  drain_timeout: '0s',
  start_timeout: '10m',
  max_unavailable: '1',
  delivery: 'auto',
} as const;

export const MANAGED_FIELDS = ['annotation', 'label', 'taint'] as const;

export const OFFICIAL_RELEASES = {
  assets: 'https://github.com/k3s-io/k3s/releases/download',
  channels: 'https://update.k3s.io/v1-release/channels',
};

/** Flags that hold one value for the whole cluster. */
export const CLUSTER_FLAGS = ['cluster-domain', 'cluster-cidr', 'service-cidr', 'token', 'agent-token'];
/** Flags that Garboard writes itself, or applies through the API. */
const OWN_FLAGS = [...CLUSTER_FLAGS, 'cluster-init', 'node-name', 'node-ip', 'node-label', 'node-taint'];

export interface NodeEntry {
  role: Role;
  key: string;
  node: NodeSpec;
  path: Path;
}

/** Servers, then agents, each ordered by key. */
export function nodeEntries(spec: K3sSpec): NodeEntry[] {
  return (['server', 'agent'] as const).flatMap((role) =>
    Object.entries(spec[`${role}s`] ?? {})
      .sort(([a], [b]) => (a < b ? -1 : 1))
      .map(([key, node]) => ({ role, key, node, path: ['spec', `${role}s`, key] })),
  );
}

/** The flags that inputs of their own stand for. */
export function inputFlags(spec: K3sSpec): K3sConfig {
  return normalizeConfig({
    'cluster-domain': spec.cluster_domain ?? spec.name,
    'cluster-cidr': spec.cidr?.pods,
    'service-cidr': spec.cidr?.services,
  });
}

export function resolveCluster(spec: K3sSpec): K3sCluster {
  const env = spec.k3s_install_env_vars ?? {};
  const globalFlags = [snapshotFlags(spec.snapshots), installFlags(env), configOfFlags(spec.global_flags)];
  const serverFlags = Object.values(spec.servers).map((server) => configOfFlags(server.flags));
  // Validation sees to it that these agree wherever they overlap.
  const stated = Object.assign({}, ...globalFlags, ...serverFlags, inputFlags(spec)) as K3sConfig;
  const shared = mergeConfigs(...globalFlags);
  const cluster = definedOnly({
    release: releaseSource(spec),
    fixed: statedFixedSettings(stated),
    nodes: nodeEntries(spec).map((entry) => resolveNode(spec, entry, shared)),
    env: serviceEnv(env),
    registries: spec.registries,
    manifests: {},
    tlsFiles: Object.fromEntries(
      spec.kubernetes_certificates?.map((file) => [file.file_name, file.file_content]) ?? [],
    ),
    generateCa: spec.generate_ca_certificates ?? true,
    token: textOf(stated, 'token'),
    agentToken: textOf(stated, 'agent-token'),
    apiHost: spec.api_host,
    drainTimeoutMs: durationMs(spec.drain_timeout ?? DEFAULTS.drain_timeout),
    startTimeoutMs: durationMs(spec.start_timeout ?? DEFAULTS.start_timeout),
    maxUnavailable: countOf(spec.max_unavailable ?? DEFAULTS.max_unavailable, Object.keys(spec.agents ?? {}).length),
    selinuxWarn: env.INSTALL_K3S_SELINUX_WARN === 'true',
  });
  return withAddons(cluster, spec);
}

function releaseSource({ k3s_version, mirror, delivery, k3s_install_env_vars: env = {} }: K3sSpec): ReleaseSource {
  return {
    version: k3s_version ?? (env.INSTALL_K3S_CHANNEL || DEFAULTS.k3s_version),
    assets: mirror ?? (env.INSTALL_K3S_ARTIFACT_URL || OFFICIAL_RELEASES.assets),
    channels: env.INSTALL_K3S_CHANNEL_URL || (mirror ? `${mirror}/channels` : OFFICIAL_RELEASES.channels),
    delivery: delivery ?? DEFAULTS.delivery,
  };
}

function countOf(share: string, total: number): number {
  return share.endsWith('%') ? Math.max(1, Math.floor((total * parseInt(share)) / 100)) : Number(share);
}

function resolveNode(spec: K3sSpec, { role, key, node }: NodeEntry, globalFlags: K3sConfig): K3sNode {
  const flags = mergeConfigs(globalFlags, configOfFlags(node.flags));
  const ips = node.ip.split(',');
  const managed = spec.managed_fields ?? MANAGED_FIELDS;
  const taints = Object.entries(node.taints ?? {}).flatMap(([name, value]) => parseTaint(`${name}=${value}`) ?? []);
  // A label in a flag is set through the API too: k3s would put it back at each start, and exits on a role label.
  const flagLabels = listOf(flags, 'node-label')
    .map(parseLabel)
    .filter((label) => label !== undefined);
  // A taint in a flag is not managed: it is often one that a CNI or a cloud controller is meant to remove.
  const flagTaints = listOf(flags, 'node-taint').flatMap((taint) => parseTaint(taint) ?? []);
  return {
    // k3s registers a node under its name in lower case.
    name: (node.name ?? key).toLowerCase(),
    role,
    ips,
    ssh: sshTarget(mergeConnections(spec.connection, node.connection), ips[0] ?? node.ip),
    flags: Object.fromEntries(
      Object.entries(flags).filter(([name]) => takesFlag(role, name) && !OWN_FLAGS.includes(name)),
    ),
    fields: {
      annotations: { ...(managed.includes('annotation') && node.annotations) },
      labels: { ...Object.fromEntries(flagLabels), ...(managed.includes('label') && node.labels) },
      taints: managed.includes('taint') ? taints : [],
    },
    initialTaints: lastOfEach([...flagTaints, ...taints]),
  };
}

/** The API refuses two taints with one key and effect. */
function lastOfEach(taints: Taint[]): Taint[] {
  return [...new Map(taints.map((taint) => [`${taint.key}:${taint.effect}`, taint])).values()];
}
