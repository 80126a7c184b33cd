import { conditionsOf } from '../../../activities/k3s/inspect';
import { preflight, type Intent } from '../../../shared/k3s/preflight';
import { reportOf } from '../../support/host-report';

const NOW = 1_800_000_000_000;

/** What a fit host says. */
const fit = {
  time: `${NOW / 1000}\n`,
  machine: 'aarch64\n',
  init: 'systemd',
  addresses:
    '1: lo    inet 127.0.0.1/8 scope host lo\n2: eth0    inet 192.0.2.1/24 brd 192.0.2.255\n2: eth0    inet6 fd00::1/64',
  sockets:
    'Netid State  Recv-Q Send-Q Local Address:Port Peer Address:Port\ntcp   LISTEN 0      128    0.0.0.0:22   0.0.0.0:*',
  places: '/var/lib\n/usr/local/bin',
  space: '1000000 4096\n1000000 4096\n',
  '/proc/self/mounts': '/dev/a / ext4 rw 0 0\ntmpfs /tmp tmpfs rw,noexec 0 0\n/dev/b /var/li ext4 noexec 0 0\n',
  '/proc/net/dev': 'Inter-|   Receive\n face |bytes\n    lo: 1 2\n  eth0: 1 2\n',
  '/sys/fs/cgroup/cgroup.controllers': 'cpu memory pids\n',
};

function problems(host: Record<string, string | undefined>, intent: Partial<Intent> = {}) {
  const report = reportOf({ ...fit, ...host });
  return preflight(
    { node: 'one', ips: ['192.0.2.1'], setup: { role: 'server', config: {} }, selinuxWarn: false, ...intent },
    conditionsOf(report, { from: NOW, to: NOW + 300_000 }),
  ).map(({ subject, code, cause }) => `${subject} ${code}: ${cause}`);
}

const cgroupV1 = (line: string) => ({
  '/sys/fs/cgroup/cgroup.controllers': undefined,
  '/proc/cgroups': `cpu\t1\t1\t1\n${line}\n`,
});
const apiTaken = { sockets: 'tcp   LISTEN 0      4096   [::]:6443   [::]:*' };
const enforcing = { '/sys/fs/selinux/enforce': '1' };
const server = (config: Intent['setup']['config']): Partial<Intent> => ({ setup: { role: 'server', config } });

test.each<[string, Record<string, string | undefined>, Partial<Intent>?]>([
  ['a fit host, though /tmp is noexec', {}],
  ['cgroup v1', cgroupV1('memory\t4\t90\t1')],
  ['a clock that was read late in a slow connection', { time: `${NOW / 1000 + 290}` }],
  ['the ports and the full disk of a running k3s', { ...apiTaken, space: '1 1\n1 1', installed: 'true' }],
  ["an agent beside something on a server's port", apiTaken, { setup: { role: 'agent', config: {} } }],
  ['a server that listens elsewhere', apiTaken, server({ 'https-listen-port': '7443' })],
  ['SELinux with the policy', { ...enforcing, 'selinux-policy': 'true' }],
  ['SELinux without it, if the user allows', enforcing, { selinuxWarn: true }],
  ['an IPv6 address spelt in full', {}, { ips: ['FD00:0:0:0:0:0:0:1'] }],
  ['no declared address', { addresses: '' }, { ips: [] }],
  ['an interface that it has', {}, server({ 'flannel-iface': 'eth0' })],
  ['an exec mount over a noexec one', { '/proc/self/mounts': 'a /var x noexec 0 0\nb /var x rw 0 0' }],
])('accepts %s', (_name, host, intent = {}) => {
  expect(problems(host, intent)).toEqual([]);
});

test.each<[string, Record<string, string | undefined>, Partial<Intent>]>([
  ['unsupported-init: the host runs OpenRC', { init: 'openrc' }, {}],
  ['unsupported-init: the host does not run systemd', { init: undefined }, {}],
  ['unsupported-architecture: k3s has no build for armv6l', { machine: 'armv6l' }, {}],
  ['missing-tools: the host lacks ip', { missing: 'ip', addresses: '' }, {}],
  [
    'leftover-settings: the host has no k3s, but settings for it in /etc/default/k3s',
    { leftover: '/etc/default/k3s' },
    {},
  ],
  ['port-in-use: another program listens on 6443/tcp, which k3s needs', apiTaken, {}],
  [
    'port-in-use: another program listens on 8472/udp, which k3s needs',
    { sockets: 'udp   UNCONN 0      0      0.0.0.0%eth0:8472   0.0.0.0:*' },
    {},
  ],
  ['no-memory-cgroup: the memory cgroup is off', { '/sys/fs/cgroup/cgroup.controllers': 'cpu pids' }, {}],
  ['no-memory-cgroup: the memory cgroup is off', cgroupV1('memory\t0\t90\t0'), {}],
  ["clock-skew: the host's clock is 90 s behind the service's", { time: `${NOW / 1000 - 90}` }, {}],
  ["clock-skew: the host's clock is 100 s ahead of the service's", { time: `${NOW / 1000 + 400}` }, {}],
  ['invalid-data-dir: "k3s" cannot be the data folder', {}, server({ 'data-dir': 'k3s' })],
  ['invalid-data-dir: "/" cannot be the data folder', {}, server({ 'data-dir': '/' })],
  [
    "noexec-folder: /var is mounted noexec, and would hold k3s's data",
    { '/proc/self/mounts': 'a /var x rw,noexec 0 0' },
    {},
  ],
  ['disk-full: / has 4 MiB free, and the k3s binary needs 200 MiB', { space: '1000000 4096\n1024 4096' }, {}],
  ['no-selinux-policy: SELinux is enforcing, and the k3s policy is missing', enforcing, {}],
  ["nm-cloud-setup: nm-cloud-setup is enabled, and its routes break the pods' network", { 'nm-cloud-setup': 'x' }, {}],
  ['address-not-on-host: the host has 192.0.2.1, fd00::1, not 192.0.2.255', {}, { ips: ['192.0.2.255'] }],
  ['interface-not-on-host: the host has lo, eth0, not ens18', {}, server({ 'flannel-iface': 'ens18' })],
])('refuses with %s', (problem, host, intent) => {
  expect(problems(host, intent)).toEqual([`one ${problem}`]);
});

test('reports all problems at once', () => {
  expect(problems({ init: 'openrc', machine: 's390x', ...apiTaken })).toHaveLength(3);
});
