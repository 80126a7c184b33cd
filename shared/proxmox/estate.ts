// What is seen of a Proxmox cluster.
import type { VmConfig } from './vm-config';

export interface LiveVm {
  vmid: number;
  host: string;
  title?: string;
  /** Empty if it is in none, and unset if that cannot be seen. */
  pool?: string;
  /** `unknown`: its host is down, and nothing below could be read. */
  status: 'running' | 'stopped' | 'unknown';
  mark?: string;
  /** The settings that Garboard compares. */
  config: VmConfig;
  /** A digest of the public keys that cloud-init was given. */
  keys?: string;
}

export interface Storage {
  name: string;
  shared: boolean;
}

/** What new VMs are made from. */
export interface Supplies {
  templates: LiveVm[];
  /** By host: those that are active and take VM disks. */
  storages: Record<string, Storage[]>;
  /** Unset where the token may not list them. */
  pools?: string[];
  /** The addresses that other VMs are configured with. */
  taken: string[];
}

/** The token's privileges, by path. 1 also holds for the paths below. */
export type Rights = Record<string, Record<string, number>>;

export interface Estate {
  rights: Rights;
  hosts: { name: string; online: boolean }[];
  /** Those with a recorded id or a wanted name. */
  vms: LiveVm[];
  /** Unset where no VM is to be made, and no address taken. */
  supplies?: Supplies;
}

/** How a VM gets to its host. With no `target`, a clone lands on the template's host and then moves if it must. */
export interface Source {
  vmid: number;
  host: string;
  target?: string;
  storage?: string;
}
