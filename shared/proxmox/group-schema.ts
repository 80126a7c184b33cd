// The inputs of `masters` and of each of `pools`.
import type * as z from 'zod';
import { quoted } from '../document/findings';
import { list, object, optional, type ShapeOf } from '../document/structures';
import { converting, integer, matching, oneOf, parsed, Refusal, secret, sourced, text } from '../document/values';
import { MAX_NODES } from '../limits';
import { familyOf, parseCidr, parseIp } from '../network';
import { bytesOf, keyLines, keyMaterial } from './vm-config';

export interface DiskSpec {
  id?: number;
  size?: string;
  storage?: string;
  type?: 'virtio' | 'scsi' | 'sata' | 'ide';
  discard?: 'on' | 'ignore';
  ssd?: number;
}

export interface GroupSpec {
  node?: string;
  pool?: string;
  cores?: number;
  memory?: number;
  bridge?: string;
  tag?: number;
  tags?: string[];
  scsihw?: string;
  disks?: DiskSpec[];
  image: string;
  ssh_user: string;
  user_password?: string;
  ssh_keys?: string;
  subnet: string;
  gw: string;
  subnet_mask?: number;
}

export type MastersSpec = GroupSpec & { master_start_index?: number };
export type PoolSpec = GroupSpec & { name: string; workers?: number; worker_start_index?: number };

export const GROUP_DEFAULTS = { cores: 1, memory: 2048, bridge: 'vmbr0', tag: -1, scsihw: 'virtio-scsi-pci' };
export const DISK_DEFAULTS = { id: 0, size: '10G', storage: 'local-lvm', type: 'virtio' } as const;
export const DEFAULT_TAGS = { server: ['terraform-managed-master'], agent: ['terraform-managed-worker'] };

const SLOTS = { virtio: 16, scsi: 31, sata: 6, ide: 4 };
const CONTROLLERS = ['virtio-scsi-pci', 'virtio-scsi-single', 'lsi', 'lsi53c810', 'megasas', 'pvscsi'];

// Proxmox puts the names below in paths and in lists of options, so none may hold a separator.

export function namePart(): z.ZodType<string> {
  return matching(/^[a-z\d]([a-z\d-]*[a-z\d])?$/i, "fit for a VM's name", 'Use letters, digits and hyphens');
}

export function hostName(): z.ZodType<string> {
  return matching(/^[a-z\d]([a-z\d-]*[a-z\d])?$/i, 'the name of a Proxmox host');
}

function readSize(written: string): string | Refusal {
  const [, number, unit] = /^(\d{1,7}(?:\.\d{1,3})?) ?([KMGT])(?:i?B?)$/i.exec(written.trim()) ?? [];
  const size = `${number}${unit?.toUpperCase()}`;
  return number && bytesOf(size) > 0 ? size : new Refusal(`${quoted(written)} is not a size`, 'Write it as 20G');
}

function readKeys(written: string): string | Refusal {
  if (written.includes('PRIVATE KEY')) return new Refusal('holds a private key', 'Give the file that ends in .pub');
  const lines = keyLines(written);
  const wrong = lines.findIndex((line) => !keyMaterial(line));
  if (wrong < 0) return lines.join('\n');
  return new Refusal(`its line ${wrong + 1} is not an OpenSSH public key`, 'For a file, write { file: PATH }');
}

function checkDisk(disk: DiskSpec): DiskSpec | Refusal {
  const { id = DISK_DEFAULTS.id, type = DISK_DEFAULTS.type, ssd } = disk;
  if (id >= SLOTS[type]) return new Refusal(`must be below ${SLOTS[type]} for a ${type} disk`, undefined, ['id']);
  return ssd && type === 'virtio' ? new Refusal('a virtio disk cannot pose as an SSD', 'Use type scsi', ['ssd']) : disk;
}

function diskSchema(): z.ZodType<DiskSpec> {
  const shape = {
    id: optional(integer(0, 30), 'Its slot. If the template has a disk there, this is that disk.', DISK_DEFAULTS.id),
    size: optional(text(readSize), 'Its size. It can grow later, and never shrink.', DISK_DEFAULTS.size),
    storage: optional(matching(/^[a-z][\w.-]*$/i, 'the name of a storage'), 'Where it is kept.', DISK_DEFAULTS.storage),
    type: optional(oneOf(['virtio', 'scsi', 'sata', 'ide']), 'Its bus.', DISK_DEFAULTS.type),
    discard: optional(oneOf(['on', 'ignore']), 'Whether trims reach the storage.'),
    ssd: optional(integer(0, 1), 'With 1, the guest sees an SSD. Not for virtio.', 0),
  };
  return object(shape, { blankIsAbsent: true }).transform(converting(checkDisk));
}

function groupShape(defaultTags: string[]): ShapeOf<GroupSpec> {
  const ipv4 = (parse: (text: string) => string | undefined) => (value: string) =>
    familyOf(value) === 'IPv4' ? parse(value) : undefined;
  const tag = matching(/^\w[\w+.-]*$/, 'a Proxmox tag', 'Use letters, digits and _ + . -');
  return {
    node: optional(hostName(), 'The Proxmox host for all of them. By default they are spread over `proxmox_nodes`.'),
    pool: optional(matching(/^[\w.-]+(\/[\w.-]+){0,2}$/, 'the name of a pool'), 'A Proxmox resource pool that exists.'),
    cores: optional(integer(1, 1024), 'Cores in each socket.', GROUP_DEFAULTS.cores),
    memory: optional(integer(256, 2 ** 24), 'Memory, in MiB.', GROUP_DEFAULTS.memory),
    bridge: optional(matching(/^[\w.-]+$/, 'the name of a bridge'), 'The bridge to join.', GROUP_DEFAULTS.bridge),
    tag: optional(integer(-1, 4094), 'The VLAN, or -1 for none.', GROUP_DEFAULTS.tag),
    tags: optional(list(tag), 'Proxmox tags, beside those for the cluster, the pool and the role.', defaultTags),
    scsihw: optional(oneOf<string>(CONTROLLERS), 'The SCSI controller.', GROUP_DEFAULTS.scsihw),
    disks: optional(list(diskSchema()), 'The disks.', [{ id: DISK_DEFAULTS.id, size: DISK_DEFAULTS.size }]),
    image: matching(/^[\w.-]+$/, 'the name of a template').describe('The name of the cloud-init template to clone.'),
    ssh_user: matching(/^\w[\w.-]*$/, "a user's name").describe(
      'The user that cloud-init sets up and Garboard logs in as.',
    ),
    user_password: optional(secret(), "That user's password."),
    ssh_keys: optional(sourced(readKeys), "That user's public keys, one a line. By default, the template's."),
    subnet: parsed(ipv4(parseCidr), 'an IPv4 range in CIDR form', 'Write it as 192.0.2.0/24').describe(
      'The subnet that their addresses come from.',
    ),
    gw: parsed(ipv4(parseIp), 'an IPv4 address').describe('Their gateway.'),
    subnet_mask: optional(integer(1, 32), 'An early input of the module. It must agree with `subnet`.'),
  };
}

export function mastersSchema(): z.ZodType<MastersSpec> {
  const start = optional(integer(1), "The first master's host number in `subnet`. By default, the first that is free.");
  return object({ ...groupShape(DEFAULT_TAGS.server), master_start_index: start }, { blankIsAbsent: true });
}

export function poolSchema(): z.ZodType<PoolSpec> {
  const shape = {
    name: namePart().describe("Part of each worker's name."),
    workers: optional(integer(0, MAX_NODES), 'How many VMs it has.', 1),
    ...groupShape(DEFAULT_TAGS.agent),
    worker_start_index: optional(
      integer(1),
      "The first worker's host number in `subnet`. By default, the first that is free after the masters or the gateway.",
    ),
  };
  return object(shape, { blankIsAbsent: true });
}
