// What a workflow can ask to be true of one VM.
import type { Progress } from '../progress';
import type { Source } from './estate';
import type { Provider } from './provider';
import type { VmRef } from './state';
import type { Hardware } from './vm-config';
import type { Disk, Vm } from './vms';

export interface Target {
  provider: Provider;
  ref: VmRef;
}

export interface Alteration {
  hardware?: Hardware;
  disks?: Disk[];
  tags?: { wanted: string[]; former?: string[] };
}

export type Goal =
  | { is: 'made'; vm: Vm; source: Source }
  | ({ is: 'altered' } & Alteration)
  | { is: 'adopted'; title: string }
  | { is: 'running' | 'stopped' | 'gone' };

/** A Proxmox task, and what it does. The text completes "waiting for Proxmox to …". */
export interface ProxmoxTask {
  upid: string;
  purpose: string;
}

export interface Pursuit extends Progress {
  /** Still running. */
  task?: ProxmoxTask;
  /** From the logs of tasks that succeeded. */
  warnings: string[];
  /** Another VM got the id first. */
  lostId?: boolean;
}
