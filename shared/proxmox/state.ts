// What the entity records of a cluster on Proxmox: its VMs, beside all that a k3s cluster has.
import type { Role } from '../k3s/cluster';
import type { K3sState } from '../k3s/state';
import type { SecretRef } from '../secrets';
import type { Place, Vm } from './vms';

/** A place is recorded before its VM has an id, and an id before Proxmox is asked to use it. */
export interface VmRecord extends Place {
  title: string;
  role: Role;
  vmid?: number;
  mark?: string;
  /** It has booted, and cloud-init has finished. */
  made?: boolean;
  /** These three are as the VM was made. */
  image?: string;
  user?: string;
  password?: SecretRef;
  /** A digest of the public keys, once they differ from those that cloud-init was given. */
  keys?: string;
  /** Those that Garboard set, and so may take off. */
  tags?: string[];
}

export interface ProxmoxState extends K3sState {
  vms: Record<string, VmRecord>;
  /** The address that was last found free for kube-vip. */
  vip: string;
}

export function placeRecord({ title, role, ip, host }: Pick<Vm, 'title' | 'role' | 'ip' | 'host'>): VmRecord {
  return { title, role, ip, host };
}

/** An id alone names no VM, as Proxmox gives a freed one to the next that asks. */
export interface VmRef {
  name: string;
  vmid: number;
  /** Where it was last seen. */
  host: string;
  mark: string;
}

/** Stands in a clone's description until it is configured. */
export const UNFINISHED = 'Being set up.';

export function isUnfinished(description: unknown): boolean {
  return markIn(description) !== undefined && String(description).includes(UNFINISHED);
}

const MARK = /^Managed by Garboard: (\S+)\s*$/m;

/** Tells a VM from every other, also from an earlier one of its own name. */
export function newMark(clusterId: string, name: string, operation: string): string {
  return `${clusterId}/${name}/${operation.slice(-6)}`;
}

export function markIn(description: unknown): string | undefined {
  return typeof description === 'string' ? MARK.exec(description)?.[1] : undefined;
}

/** A description is the one field that a clone is born with, so no crash leaves a VM unmarked. */
export function withMark(mark: string, description = ''): string {
  return `${description.replace(MARK, '').trim()}\n\nManaged by Garboard: ${mark}`.trim();
}
