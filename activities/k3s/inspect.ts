// Turns what inspect.sh says into facts about a host.
import type { Failure } from '../../shared/errors';
import { digestOf } from '../../shared/json';
import { dataDir } from '../../shared/k3s/config';
import type { Architecture, Claim, HostFacts } from '../../shared/k3s/host';
import { preflight, type Conditions, type Folder, type Intent, type Socket } from '../../shared/k3s/preflight';
import type { HostKeys, SshTarget } from '../../shared/ssh/target';
import type { Scope } from '../scope';
import { READ_TIMEOUT_MS, type RunScript } from './host-script';
import { readInstallation, STATE_FOLDER } from './installation';
import type { Report } from './report';
import binary from './scripts/binary.sh';
import inspect from './scripts/inspect.sh';
import setup from './scripts/setup.sh';

export interface InspectActivities {
  /** Changes nothing. `problems` are what stands in the way of running this node here. */
  inspectHost(
    input: Intent & { ssh: SshTarget; manifests?: Record<string, string> },
    scope: Scope,
  ): Promise<{ facts: HostFacts; problems: Failure[] }>;
}

function architectureOf(machine: string): Architecture | undefined {
  if (machine === 'x86_64' || machine === 'amd64') return 'amd64';
  if (machine === 'aarch64' || machine === 'arm64') return 'arm64';
  return /^armv[78]/.test(machine) ? 'arm' : undefined;
}

/** Clones of an image can share a machine-id, so the hardware counts too, or the host key where there is none. */
function machineIdOf(said: Report & HostKeys): string {
  const hardware = said.text('/sys/class/dmi/id/product_uuid') + said.text('/proc/device-tree/serial-number');
  return digestOf([said.text('/etc/machine-id'), hardware && !said.has('container') ? hardware : said.hostKey]);
}

function claimOf(said: Report): Claim | undefined {
  const [clusterId, epoch, clusterName = '', node = ''] = said.lines(`${STATE_FOLDER}/claim`);
  return clusterId ? { clusterId, clusterName, node, epoch: Number(epoch) } : undefined;
}

function socketsOf(said: Report): Socket[] {
  const sockets = said.text('sockets').matchAll(/^(tcp|udp) +\S+ +\d+ +\d+ +\S+:(\d+) /gm);
  return [...sockets].map(([, protocol, port]) => ({ protocol: protocol as Socket['protocol'], port: Number(port) }));
}

function folderOf(said: Report, index: number): Folder {
  const path = said.lines('places')[index] ?? '/';
  const [blocks = 0, blockSize = 0] = said.lines('space')[index]?.split(' ').map(Number) ?? [];
  let mount = { point: '', noexec: false };
  for (const line of said.lines('/proc/self/mounts')) {
    const [, escaped = '', , options = ''] = line.split(' ');
    const point = escaped.replaceAll('\\040', ' ');
    const holdsPath = point === '/' || `${path}/`.startsWith(`${point}/`);
    if (holdsPath && point.length >= mount.point.length)
      mount = { point, noexec: options.split(',').includes('noexec') };
  }
  return { mount: mount.point, noexec: mount.noexec, freeBytes: blocks * blockSize };
}

function hasMemoryCgroup(said: Report): boolean {
  const controllers = said.get('/sys/fs/cgroup/cgroup.controllers');
  return controllers
    ? /\bmemory\b/.test(controllers)
    : /^memory\s+[1-9]\d*\s+\d+\s+1$/m.test(said.text('/proc/cgroups'));
}

/** The host read its clock at some moment between `from` and `to`. */
export function conditionsOf(said: Report, { from, to }: { from: number; to: number }): Conditions {
  const time = Number(said.text('time')) * 1000;
  const machine = said.text('machine');
  return {
    init: said.get('init') as Conditions['init'],
    machine,
    architecture: architectureOf(machine),
    // Only GNU's grep can report a file.
    missingTools: [...said.all('missing'), ...(said.has('/proc/self/mounts') ? [] : ['GNU grep'])],
    installed: said.has('installed'),
    leftovers: said.all('leftover'),
    sockets: socketsOf(said),
    memoryCgroup: hasMemoryCgroup(said),
    clockOffsetMs: time - Math.min(Math.max(time, from), to),
    dataFolder: folderOf(said, 0),
    binFolder: folderOf(said, 1),
    selinuxLacksPolicy: said.text('/sys/fs/selinux/enforce') === '1' && !said.has('selinux-policy'),
    nmCloudSetup: said.has('nm-cloud-setup'),
    addresses: said.text('addresses').match(/(?<= inet6? )[\da-f.:]+/g) ?? [],
    interfaces: said.text('/proc/net/dev').match(/(?<=^ *)[^\s:|]+(?=:)/gm) ?? [],
  };
}

export function inspectActivities(run: RunScript): InspectActivities {
  return {
    async inspectHost(input, scope) {
      const values = { role: input.setup.role, wanted_data: dataDir(input.setup.config) };
      const script = { purpose: 'inspect the host', uses: [binary, setup, inspect], values, main: 'inspect_host' };
      const from = Date.now();
      const said = await run(input, { ...script, timeoutMs: READ_TIMEOUT_MS }, scope);
      const conditions = conditionsOf(said, { from, to: Date.now() });
      const facts: HostFacts = {
        hostKey: said.hostKey,
        bastionHostKey: said.bastionHostKey,
        machineId: machineIdOf(said),
        architecture: conditions.architecture,
        claim: claimOf(said),
        k3s: conditions.installed ? await readInstallation(said, scope, input.manifests) : undefined,
        data: { volumes: said.all('volume'), snapshots: said.all('snapshot') },
      };
      return { facts, problems: preflight(input, conditions) };
    },
  };
}
