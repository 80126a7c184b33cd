// A server's configuration, checked and with its defaults.
import ipaddr from 'ipaddr.js';
import type { Config } from '../config';
import { checkFamilies, familyOf, type Identity, identityOf } from '../identity';
import { sha256 } from '../system';
import { parseToken } from '../token';

export interface Settings {
  config: Config;
  node: Identity;
  /** `<data-dir>/server` */
  folder: string;
  port: number;
  advertiseAddress: string;
  clusterCidrs: string[];
  serviceCidrs: string[];
  apiServiceIp: string;
  clusterDns: string[];
  clusterDomain: string;
  flannelBackend: string;
  agentPassword?: string;
}

function hostIn(cidr: string, offset: number): string {
  const bytes = (familyOf(cidr) === 6 ? ipaddr.IPv6 : ipaddr.IPv4).networkAddressFromCIDR(cidr).toByteArray();
  return ipaddr.fromByteArray(bytes.with(-1, bytes.at(-1)! + offset)).toString();
}

export function settingsOf(config: Config): Settings {
  const node = identityOf(config);
  const ranges = (name: string, v4: string, v6: string): string[] => {
    const cidrs = config.items(name, [familyOf(node.ips[0]!) === 6 ? v6 : v4]);
    const invalid = cidrs.find((cidr) => !familyOf(cidr) || !ipaddr.isValidCIDR(cidr));
    if (invalid) throw new Error(`invalid ${name} ${invalid}: invalid CIDR address: ${invalid}`);
    return cidrs;
  };
  const clusterCidrs = ranges('cluster-cidr', '10.42.0.0/16', 'fd00:42::/56');
  const serviceCidrs = ranges('service-cidr', '10.43.0.0/16', 'fd00:43::/112');
  checkFamilies(clusterCidrs, 'service-cidr', serviceCidrs);
  checkFamilies(clusterCidrs, 'node-ip', node.ips);

  const flannelBackend = config.text('flannel-backend') ?? 'vxlan';
  if (!['none', 'vxlan', 'host-gw', 'wireguard-native'].includes(flannelBackend)) {
    throw new Error(`Cannot configure unknown flannel backend '${flannelBackend}'`);
  }
  const unsupported = ['datastore-endpoint', 'disable-apiserver', 'disable-etcd'].find(
    (name) => ![undefined, 'false'].includes(config.text(name)),
  );
  if (unsupported) throw new Error(`the lab's stand-in cannot run with --${unsupported}`);

  const agentToken = config.secret('agent-token');
  return {
    config,
    node,
    folder: `${config.dataDir}/server`,
    port: Number(config.text('https-listen-port') ?? 6443),
    advertiseAddress: config.text('advertise-address') ?? node.externalIps[0] ?? node.ips[0]!,
    clusterCidrs,
    serviceCidrs,
    apiServiceIp: hostIn(serviceCidrs[0]!, 1),
    clusterDns: config.items(
      'cluster-dns',
      serviceCidrs.map((cidr) => hostIn(cidr, 10)),
    ),
    clusterDomain: config.text('cluster-domain') ?? 'cluster.local',
    flannelBackend,
    agentPassword: agentToken && parseToken(agentToken).password,
  };
}

/** What must be the same on every server. */
export function criticalValues(settings: Settings): Record<string, string> {
  const { config } = settings;
  const switches = `disable-cloud-controller disable-helm-controller disable-network-policy embedded-registry
    flannel-external-ip flannel-ipv6-masq secrets-encryption supervisor-metrics`.split(/\s+/);
  return {
    ...Object.fromEntries(switches.map((name) => [name, String(config.on(name))])),
    'cluster-cidr': settings.clusterCidrs.join(),
    'service-cidr': settings.serviceCidrs.join(),
    'cluster-dns': settings.clusterDns.join(),
    'cluster-domain': settings.clusterDomain,
    'flannel-backend': settings.flannelBackend,
    'disable-servicelb': String(config.items('disable').includes('servicelb')),
    'egress-selector-mode': config.text('egress-selector-mode') ?? 'agent',
    'secrets-encryption-provider': config.text('secrets-encryption-provider') ?? 'aescbc',
    'agent-token': sha256(settings.agentPassword ?? ''),
  };
}
