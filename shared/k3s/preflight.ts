// Judges whether a node can run on a host, before any host is changed.
import ipaddr from 'ipaddr.js';
import type { Failure } from '../errors';
import type { HostSetup } from './cluster';
import { apiPort, dataDir } from './config';
import type { Architecture } from './host';

export interface Intent {
  node: string;
  /** Empty where the addresses are not the user's to get wrong. */
  ips: string[];
  setup: Pick<HostSetup, 'role' | 'config'>;
  selinuxWarn: boolean;
  vipInterface?: string;
}

export interface Socket {
  protocol: 'tcp' | 'udp';
  port: number;
}

export interface Folder {
  mount: string;
  noexec: boolean;
  freeBytes: number;
}

export interface Conditions {
  init?: 'systemd' | 'openrc';
  /** What `uname -m` says. */
  machine: string;
  architecture?: Architecture;
  missingTools: string[];
  /** It has k3s, whoever installed it. */
  installed: boolean;
  /** Someone else's k3s settings, on a host without k3s. */
  leftovers: string[];
  /** Those that listen. */
  sockets: Socket[];
  memoryCgroup: boolean;
  /** Positive where the host is ahead of the service. */
  clockOffsetMs: number;
  dataFolder: Folder;
  binFolder: Folder;
  selinuxLacksPolicy: boolean;
  nmCloudSetup: boolean;
  addresses: string[];
  interfaces: string[];
}

type Problem = Omit<Failure, 'subject'>;
type Check = (host: Conditions, intent: Intent) => Problem | false;

const MIB = 1024 ** 2;
const MAX_CLOCK_OFFSET_MS = 60_000;

const init: Check = (host) =>
  host.init !== 'systemd' && {
    code: 'unsupported-init',
    cause: host.init === 'openrc' ? 'the host runs OpenRC' : 'the host does not run systemd',
    remedy: 'Garboard starts, watches and rolls back k3s through systemd. Use a distribution that has it.',
  };

const architecture: Check = (host) =>
  !host.architecture && {
    code: 'unsupported-architecture',
    cause: `k3s has no build for ${host.machine}`,
    remedy: 'Use an x86-64, ARM64 or ARMv7 host.',
  };

const tools: Check = ({ missingTools }) =>
  missingTools.length > 0 && {
    code: 'missing-tools',
    cause: `the host lacks ${missingTools.join(', ')}`,
    remedy: 'Install coreutils, diffutils, grep, iproute2, sed and util-linux.',
  };

const leftovers: Check = (host) =>
  host.leftovers.length > 0 && {
    code: 'leftover-settings',
    cause: `the host has no k3s, but settings for it in ${host.leftovers.join(', ')}`,
    remedy: "Move what you need into the node's flags, and delete the files.",
  };

function neededSockets({ role, config }: Intent['setup']): Socket[] {
  const tcp = [Number(config['lb-server-port'] ?? 6444), 10248, 10250];
  if (!config.docker && !config['container-runtime-endpoint']) tcp.push(10010);
  if (role === 'server') tcp.push(apiPort({ flags: config }), 10257, 10259);
  if (role === 'server' && !config['datastore-endpoint']) tcp.push(2379, 2380, 2381, 2382);
  // Agents learn these two settings from their servers, so only a server can tell.
  if (role === 'server' && !config['disable-kube-proxy']) tcp.push(10249, 10256);
  const udp = role === 'server' ? { vxlan: 8472, 'wireguard-native': 51820 } : {};
  const tunnel = Object.entries(udp).find(([backend]) => backend === (config['flannel-backend'] ?? 'vxlan'));
  return [
    ...tcp.map((port): Socket => ({ protocol: 'tcp', port })),
    ...(tunnel ? [{ protocol: 'udp' as const, port: tunnel[1] }] : []),
  ];
}

const ports: Check = (host, { setup }) => {
  const name = ({ port, protocol }: Socket): string => `${port}/${protocol}`;
  const listening = new Set(host.installed ? [] : host.sockets.map(name));
  const taken = neededSockets(setup)
    .map(name)
    .filter((socket) => listening.has(socket));
  return (
    taken.length > 0 && {
      code: 'port-in-use',
      cause: `another program listens on ${taken.join(', ')}, which k3s needs`,
      remedy: 'Stop it; "ss -lntup" on the host names it.',
    }
  );
};

const cgroup: Check = (host) =>
  !host.memoryCgroup && {
    code: 'no-memory-cgroup',
    cause: 'the memory cgroup is off',
    remedy: 'Add "cgroup_memory=1 cgroup_enable=memory" to the kernel command line, and reboot.',
  };

const clock: Check = ({ clockOffsetMs: offset }) =>
  Math.abs(offset) > MAX_CLOCK_OFFSET_MS && {
    code: 'clock-skew',
    cause: `the host's clock is ${Math.round(Math.abs(offset) / 1000)} s ${offset > 0 ? 'ahead of' : 'behind'} the service's`,
    remedy: 'Certificates and leases need the right time. Turn on time synchronisation on both.',
  };

const dataPath: Check = (_host, { setup }) =>
  !/^(\/[^\p{Cc}/"'\\*?[]+)+\/?$/u.test(dataDir(setup.config)) && {
    code: 'invalid-data-dir',
    cause: `${JSON.stringify(dataDir(setup.config))} cannot be the data folder`,
    remedy: 'Set data-dir to an absolute path without quotes, backslashes or wildcards.',
  };

function folderChecks(key: 'dataFolder' | 'binFolder', holds: string, neededMib: number): Check[] {
  return [
    ({ [key]: { noexec, mount } }) =>
      noexec && {
        code: 'noexec-folder',
        cause: `${mount} is mounted noexec, and would hold ${holds}`,
        remedy: `Mount it with exec${key === 'dataFolder' ? ', or set data-dir to another place' : ''}.`,
      },
    ({ installed, [key]: { freeBytes, mount } }) =>
      !installed &&
      freeBytes < neededMib * MIB && {
        code: 'disk-full',
        cause: `${mount} has ${Math.floor(freeBytes / MIB)} MiB free, and ${holds} needs ${neededMib} MiB`,
        remedy: 'Make room there.',
      },
  ];
}

const selinux: Check = (host, { selinuxWarn }) =>
  host.selinuxLacksPolicy &&
  !selinuxWarn && {
    code: 'no-selinux-policy',
    cause: 'SELinux is enforcing, and the k3s policy is missing',
    remedy: 'Install k3s-selinux, or set INSTALL_K3S_SELINUX_WARN in k3s_install_env_vars.',
  };

const cloudSetup: Check = (host) =>
  host.nmCloudSetup && {
    code: 'nm-cloud-setup',
    cause: "nm-cloud-setup is enabled, and its routes break the pods' network",
    remedy: 'Run "systemctl disable nm-cloud-setup.service nm-cloud-setup.timer", and reboot.',
  };

const addresses: Check = (host, { ips }) => {
  const normal = (address: string): string => (ipaddr.isValid(address) ? ipaddr.parse(address).toString() : address);
  const own = host.addresses.map(normal);
  const lacking = host.missingTools.includes('ip') ? [] : ips.filter((ip) => !own.includes(normal(ip)));
  const usable = own.filter((address) => !/^(127\.|::1$|fe80:)/.test(address));
  return (
    lacking.length > 0 && {
      code: 'address-not-on-host',
      cause: `the host has ${usable.join(', ') || 'no address'}, not ${lacking.join(', ')}`,
      remedy: "Set ip to the host's own address. One that only leads to it belongs in connection.host.",
    }
  );
};

const flannelInterface: Check = ({ interfaces }, { setup }) => {
  const wanted = setup.config['flannel-iface'];
  return (
    typeof wanted === 'string' &&
    !interfaces.includes(wanted) && {
      code: 'interface-not-on-host',
      cause: `the host has ${interfaces.join(', ')}, not ${wanted}`,
      remedy: "Set flannel-iface in this node's own flags.",
    }
  );
};

export const NO_VIP_INTERFACE = 'no-vip-interface';

const vipInterface: Check = ({ interfaces }, { vipInterface: wanted }) =>
  wanted !== undefined &&
  !interfaces.includes(wanted) && {
    code: NO_VIP_INTERFACE,
    cause: `the host has ${interfaces.join(', ')}, not ${wanted}, which kube_vip_dev names`,
    remedy: 'Leave kube_vip_dev out, and each server uses the interface of its default route.',
  };

const CHECKS = [
  init,
  architecture,
  tools,
  leftovers,
  ports,
  cgroup,
  clock,
  dataPath,
  ...folderChecks('dataFolder', "k3s's data", 1024),
  ...folderChecks('binFolder', 'the k3s binary', 200),
  selinux,
  cloudSetup,
  addresses,
  flannelInterface,
  vipInterface,
];

export function preflight(intent: Intent, host: Conditions): Failure[] {
  return CHECKS.flatMap((check) => check(host, intent) || []).map((problem) => ({ ...problem, subject: intent.node }));
}
