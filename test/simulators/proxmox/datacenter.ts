// The state of a simulated Proxmox cluster: hosts, storages, VMs, tasks and one API token.
import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';

export type Config = Record<string, any>;

export interface SimulatedVm {
  vmid: number;
  host: string;
  config: Config;
  running: boolean;
  pool?: string;
  boots: number;
  /** How often cloud-init's settings were written. Each time makes the next boot a first one. */
  identities: number;
}

/** What is inside the VMs. */
export interface Guests {
  turnOn(vm: SimulatedVm): unknown;
  turnOff(vm: SimulatedVm): unknown;
  destroy(vm: SimulatedVm): unknown;
}

export interface Task {
  upid: string;
  type: string;
  host: string;
  log: string[];
  exitstatus?: string;
}

/** For the next task of a type. `refuse` is an HTTP 500, `fail` the task's result, `hold` keeps it running. */
export interface Fault {
  refuse?: string;
  fail?: string;
  warn?: string;
  hold?: Promise<unknown>;
}

export class ApiError extends Error {
  constructor(
    message: string,
    readonly status = 500,
    readonly errors?: Record<string, string>,
  ) {
    super(message);
  }
}

export const badParameter = (field: string, text: string) =>
  new ApiError('Parameter verification failed.', 400, { [field]: text });

export const ALL_PRIVILEGES = `VM.Audit VM.Allocate VM.Clone VM.Migrate VM.PowerMgmt VM.Config.CPU VM.Config.Memory
  VM.Config.Disk VM.Config.CDROM VM.Config.Network VM.Config.HWType VM.Config.Options VM.Config.Cloudinit
  Datastore.AllocateSpace SDN.Use Pool.Audit`.split(/\s+/);

export const DRIVE = /^(virtio|scsi|sata|ide)\d+$/;

export class Datacenter {
  readonly hosts = new Map(['pve1', 'pve2', 'pve3'].map((name) => [name, { online: true, memory: 65_536 }]));
  readonly storages = new Map(Object.entries({ 'local-lvm': false, tank: false, ceph: true }));
  readonly pools = new Set(['k3s']);
  readonly vms = new Map<number, SimulatedVm>();
  readonly tasks: Task[] = [];
  /** The token's privileges. The nearest path decides. */
  acl: Record<string, string[]> = { '/': ALL_PRIVILEGES };
  guests?: Guests;
  mostClonesAtOnce = 0;
  private readonly faults: [type: string, Fault][] = [];
  private readonly locks = new Set<number>();

  addVm(vmid: number, host: string, config: Config): SimulatedVm {
    const vm = { vmid, host, config, running: false, boots: 0, identities: 0 };
    this.vms.set(vmid, vm);
    return vm;
  }

  addTemplate(vmid: number, host: string, name: string, storage = 'local-lvm', more: Config = {}): SimulatedVm {
    return this.addVm(vmid, host, {
      name,
      template: 1,
      memory: '1024',
      net0: 'virtio=BC:24:11:00:00:01,bridge=vmbr0',
      virtio0: `${storage}:base-${vmid}-disk-0,size=3G`,
      ide2: `${storage}:vm-${vmid}-cloudinit,media=cdrom`,
      ...more,
    });
  }

  named(name: string): SimulatedVm {
    const found = [...this.vms.values()].filter(({ config }) => config.name === name);
    if (found.length !== 1) throw new Error(`There are ${found.length} VMs named ${name}`);
    return found[0];
  }

  /** Those that are not templates. */
  get machines(): SimulatedVm[] {
    return [...this.vms.values()].filter(({ config }) => !config.template);
  }

  async powerOn(vm: SimulatedVm): Promise<void> {
    await this.guests?.turnOn(vm);
    Object.assign(vm, { running: true, boots: vm.boots + 1 });
  }

  async powerOff(vm: SimulatedVm): Promise<void> {
    if (vm.running) await this.guests?.turnOff(vm);
    vm.running = false;
  }

  async remove(vm: SimulatedVm): Promise<void> {
    await this.powerOff(vm);
    await this.guests?.destroy(vm);
    this.vms.delete(vm.vmid);
  }

  next(type: string, fault: Fault): void {
    this.faults.push([type, fault]);
  }

  privilegesAt(path: string): string[] {
    const nearest = Object.keys(this.acl).filter((at) => at === '/' || `${path}/`.startsWith(`${at}/`));
    return this.acl[nearest.sort().at(-1)!] ?? [];
  }

  require(path: string, privilege: string): void {
    if (!this.privilegesAt(path).includes(privilege))
      throw new ApiError(`Permission check failed (${path}, ${privilege})`, 403);
  }

  vmAt(host: string, vmid: number): SimulatedVm {
    const vm = this.vms.get(vmid);
    if (vm?.host === host) return vm;
    throw new ApiError(`Configuration file 'nodes/${host}/qemu-server/${vmid}.conf' does not exist`);
  }

  digestOf({ config }: SimulatedVm): string {
    return createHash('sha1').update(JSON.stringify(config)).digest('hex');
  }

  running(type: string, host?: string): Task[] {
    return this.tasks.filter((task) => task.type === type && !task.exitstatus && (host ?? task.host) === task.host);
  }

  /** Returns at once. `work` runs a moment later under the lock of VM `lock`; `undo` runs if the task fails. */
  startTask(type: string, vm: SimulatedVm, work: () => unknown, { lock = vm.vmid, undo = () => {} } = {}): string {
    const index = this.faults.findIndex(([wanted]) => wanted === type);
    const fault = index < 0 ? {} : this.faults.splice(index, 1)[0][1];
    if (fault.refuse) {
      undo();
      throw new ApiError(fault.refuse);
    }
    const hex = (number: number) => number.toString(16).toUpperCase().padStart(8, '0');
    const upid = `UPID:${vm.host}:${hex(this.tasks.length + 1)}:1${hex(7)}:${hex(1_800_000_000)}:${type}:${vm.vmid}:garboard@pve!test:`;
    const task: Task = { upid, type, host: vm.host, log: fault.warn ? [`WARN: ${fault.warn}`] : [] };
    this.tasks.push(task);
    const isBusy = this.locks.has(lock);
    this.locks.add(lock);
    const perform = async () => {
      await (fault.hold ?? sleep(1));
      if (isBusy) throw new Error(`can't lock file '/var/lock/qemu-server/lock-${lock}.conf' - got timeout`);
      if (fault.fail) throw new Error(fault.fail);
      await work();
      return fault.warn ? 'WARNINGS: 1' : 'OK';
    };
    void perform()
      .catch((error) => (undo(), error.message as string))
      .then((exitstatus) => {
        if (!isBusy) this.locks.delete(lock);
        task.log.push(/^(OK|WARNINGS)/.test(exitstatus) ? `TASK ${exitstatus}` : `TASK ERROR: ${exitstatus}`);
        task.exitstatus = exitstatus;
      });
    return upid;
  }
}
