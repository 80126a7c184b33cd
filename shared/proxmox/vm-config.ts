// A VM's configuration in Proxmox's own terms, and the small formats within it.
import { definedOnly, digestOf } from '../json';
import type { Disk, Vm } from './vms';

/** As the API reads and writes it. */
export type VmConfig = Record<string, string | number | undefined>;

export interface Hardware {
  cores: number;
  sockets: number;
  memory: number;
  cpu: string;
}

const DRIVE = /^(virtio|scsi|sata|ide)\d+$/;
const GIB = 1024 ** 3;

/** From `32G`. With no unit, it is bytes. */
export function bytesOf(size: string): number {
  return Math.ceil(parseFloat(size) * 1024 ** ('KMGT'.indexOf(size.slice(-1)) + 1));
}

/** From `first,key=value,…`. The option that needs no key goes by `''`. */
export function optionsOf(value: VmConfig[string] = ''): Record<string, string | undefined> {
  const options = String(value).split(',').filter(Boolean);
  return Object.fromEntries(options.map((option) => (option.includes('=') ? option.split(/=(.*)/, 2) : ['', option])));
}

export function keyLines(keys: string): string[] {
  return keys
    .split('\n')
    .map((line) => line.trim())
    .filter((line) => line !== '' && !line.startsWith('#'));
}

/** The base64 part of a line of `authorized_keys`. */
export function keyMaterial(line: string): string | undefined {
  return /(?:^|\s)(?:ssh|ecdsa|sk)-\S+\s+(AAAA[\w+/]+=*)(?:\s|$)/.exec(line)?.[1];
}

export function keysDigest(keys: string): string {
  return digestOf(keyLines(keys).sort()).slice(0, 12);
}

export function keysIn({ sshkeys = '' }: VmConfig): string {
  return decodeURIComponent(String(sshkeys));
}

export function addressesIn(config: VmConfig): string[] {
  const settings = Object.keys(config).filter((key) => /^(ipconfig|net)\d+$/.test(key));
  return settings.sort().flatMap((key) => /^([\d.]+)\//.exec(optionsOf(config[key]).ip ?? '')?.[1] ?? []);
}

export function hardwareIn({ cores = 1, sockets = 1, memory = 512, cpu = 'kvm64' }: VmConfig): Hardware {
  const size = optionsOf(memory);
  return {
    cores: Number(cores),
    sockets: Number(sockets),
    memory: Number(size[''] ?? size.current),
    cpu: String(cpu).replace(/^cputype=/, ''),
  };
}

/** Proxmox ignores their case and order. */
export function tagsIn(tags: VmConfig[string] = ''): string[] {
  return [
    ...new Set(
      String(tags)
        .toLowerCase()
        .match(/[^;,\s]+/g),
    ),
  ].sort();
}

/** By slot, without CD and cloud-init drives. */
export function disksIn(config: VmConfig): Record<string, { storage: string; size: string }> {
  const drives = Object.entries(config).flatMap(([slot, value]) => {
    const { '': volume = '', file = volume, size = '0', media } = optionsOf(value);
    const isDisk = DRIVE.test(slot) && media !== 'cdrom' && !file.includes('cloudinit');
    return isDisk ? [[slot, { storage: file.replace(/:.*/, ''), size }] as const] : [];
  });
  return Object.fromEntries(drives);
}

export function hasCloudInitDrive(config: VmConfig): boolean {
  return Object.entries(config).some(([slot, value]) => DRIVE.test(slot) && String(value).includes('cloudinit'));
}

function driveOf({ storage, size, discard, ssd }: Disk, existing: VmConfig[string]): string {
  const allocation = { '': `${storage}:${bytesOf(size) / GIB}` };
  const options = {
    ...(existing ? optionsOf(existing) : allocation),
    ...definedOnly({ discard, ssd: ssd || undefined }),
  };
  return Object.entries(options)
    .map(([key, value]) => (key ? `${key}=${value}` : value))
    .join();
}

/** Allocates the disks that `config` lacks. */
export function newDisks(disks: Disk[], config: VmConfig): VmConfig {
  return Object.fromEntries(
    disks.filter(({ slot }) => !config[slot]).map((disk) => [disk.slot, driveOf(disk, undefined)]),
  );
}

export function disksToGrow(disks: Disk[], present: Record<string, { size: string }>): Disk[] {
  return disks.filter(({ slot, size }) => present[slot] && bytesOf(present[slot].size) < bytesOf(size));
}

/** What turns a fresh clone, configured as `cloned`, into `vm`. Cloud-init's part is sent this once and never again. */
export function firstConfig(vm: Vm, cloned: VmConfig): VmConfig {
  const { hardware, disks, ip, prefix, gateway, bridge, vlan } = vm;
  const drives = disks.map((disk) => [disk.slot, driveOf(disk, cloned[disk.slot])] as const);
  const spare = ['ide2', 'ide3', 'ide0', 'ide1'].find((slot) => !cloned[slot] && !disks.some((it) => it.slot === slot));
  return definedOnly({
    ...hardware,
    ...Object.fromEntries(drives.filter(([slot, drive]) => drive !== cloned[slot])),
    ...(!hasCloudInitDrive(cloned) && { [spare ?? 'sata5']: `${vm.storage}:cloudinit` }),
    boot: vm.boot,
    scsihw: vm.scsihw,
    net0: `virtio,bridge=${bridge}${vlan ? `,tag=${vlan}` : ''},queues=${Math.min(hardware.cores, 64)}`,
    serial0: 'socket',
    agent: cloned.agent ?? 1,
    onboot: 1,
    // A template is often protected, and its clones inherit that.
    ...(Number(cloned.protection) === 1 && { protection: 0 }),
    tags: vm.tags.join(';'),
    ipconfig0: `ip=${ip}/${prefix},gw=${gateway}`,
    ciuser: vm.user,
    cipassword: vm.password,
    // Proxmox wants this one value percent-encoded, within the request's own encoding.
    sshkeys: vm.sshKeys && encodeURIComponent(`${vm.sshKeys}\n`),
    nameserver: vm.nameserver,
    searchdomain: vm.searchDomain,
  });
}
