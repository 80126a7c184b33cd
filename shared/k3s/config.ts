// What Garboard writes on a host, and what it reads back from such a config.
import { formatTaint } from '../kubernetes/syntax';
import { familyOf, hostAndPort, parseCidr } from '../network';
import type { FixedSettings, HostSetup, K3sCluster, K3sConfig, K3sNode, Membership } from './cluster';
import { listOf, mergeConfigs, textOf } from './flags';

export const DEFAULT_FIXED: FixedSettings = {
  domain: 'cluster.local',
  podCidrs: ['10.42.0.0/16'],
  serviceCidrs: ['10.43.0.0/16'],
};

/** k3s's own choice for a server whose first address is IPv6. */
const IPV6_RANGES = { podCidrs: ['fd00:42::/56'], serviceCidrs: ['fd00:43::/112'] };

/** It depends on no other node, so that adding or removing one restarts none. */
export function hostSetup(
  cluster: Pick<K3sCluster, 'apiHost' | 'env' | 'registries' | 'manifests'>,
  fixed: FixedSettings,
  node: K3sNode,
  membership: Membership,
): HostSetup {
  const isServer = node.role === 'server';
  const common: K3sConfig = {
    'node-name': node.name,
    'node-ip': node.ips,
    ...(node.initialTaints.length > 0 && { 'node-taint': node.initialTaints.map(formatTaint) }),
    ...(membership.server && { server: membership.server }),
    token: isServer ? membership.token : membership.agentToken,
  };
  const forServer: K3sConfig = {
    ...(!membership.server && !hasExternalDatastore(node.flags) && { 'cluster-init': true }),
    'agent-token': membership.agentToken,
    'cluster-domain': fixed.domain,
    'cluster-cidr': fixed.podCidrs,
    'service-cidr': fixed.serviceCidrs,
    'tls-san': [...new Set([node.ssh.host, cluster.apiHost ?? node.ssh.host])],
  };
  return {
    role: node.role,
    config: mergeConfigs(common, isServer ? forServer : {}, node.flags),
    env: cluster.env,
    ...(cluster.registries && { registries: cluster.registries }),
    manifests: isServer ? cluster.manifests : {},
  };
}

/** Only what `config` states. */
export function statedFixedSettings(config: K3sConfig): Partial<FixedSettings> {
  const ranges = (name: string): string[] => listOf(config, name).map((range) => parseCidr(range) ?? range);
  const [domain, podCidrs, serviceCidrs] = [
    textOf(config, 'cluster-domain'),
    ranges('cluster-cidr'),
    ranges('service-cidr'),
  ];
  return {
    ...(domain && { domain }),
    ...(podCidrs.length > 0 && { podCidrs }),
    ...(serviceCidrs.length > 0 && { serviceCidrs }),
  };
}

/** Those that a server with this config runs with. */
export function fixedSettingsOf(config: K3sConfig): FixedSettings {
  const isIpv6 = familyOf(listOf(config, 'node-ip')[0] ?? '') === 'IPv6';
  return { ...DEFAULT_FIXED, ...(isIpv6 && IPV6_RANGES), ...statedFixedSettings(config) };
}

export function hasExternalDatastore(config: K3sConfig): boolean {
  return textOf(config, 'datastore-endpoint') !== undefined;
}

export function apiPort(node: Pick<K3sNode, 'flags'>): number {
  return Number(textOf(node.flags, 'https-listen-port') ?? 6443);
}

export function apiUrl(host: string, port: number): string {
  return `https://${hostAndPort(host, port)}`;
}

/** Where other nodes join `server`. */
export function joinUrl(server: Pick<K3sNode, 'flags' | 'ips'>): string {
  return apiUrl(server.ips[0] ?? '', apiPort(server));
}

export function dataDir(config: K3sConfig): string {
  return textOf(config, 'data-dir')?.replace(/(?<=.)\/$/, '') ?? '/var/lib/rancher/k3s';
}
