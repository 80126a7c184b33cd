import { progressOf } from '../../shared/progress';
import { Fleet } from '../fakes/fleet';
import { cloudInitOf, type Guests, type SimulatedVm } from '../simulators/proxmox';

/** Unlike a plain fleet, it has no host where no VM runs. */
export class VmFleet extends Fleet implements Guests {
  private readonly disks = new WeakSet<SimulatedVm>();

  override host(address: string) {
    return this.hosts.get(address) ?? Object.assign(this.reinstall(address), { up: false });
  }

  turnOn(vm: SimulatedVm): void {
    const { ip, hostname } = cloudInitOf(vm);
    if (this.hosts.get(ip)?.up) this.breaches.push(`${hostname} booted with an address in use`);
    const host = this.disks.has(vm) ? this.host(ip) : this.reinstall(ip);
    this.disks.add(vm);
    this.history.push(`boot ${hostname}`);
    host.up = true;
    if (host.k3s?.enabled) this.start(host);
  }

  turnOff(vm: SimulatedVm): void {
    const { ip, hostname } = cloudInitOf(vm);
    this.stop(this.host(ip));
    this.host(ip).up = false;
    this.history.push(`halt ${hostname}`);
  }

  destroy(vm: SimulatedVm): void {
    this.history.push(`destroy ${vm.config.name}`);
  }
}

/** In place of the activities that log in to a VM. */
export function guestActivities(fleet: Fleet) {
  return {
    proxmoxAwaitGuest: async ({ name, ssh }) => progressOf([[name, fleet.host(ssh.host).up ? undefined : 'SSH']]),
    proxmoxReplaceKeys: async ({ ref }) => void fleet.history.push(`new keys ${ref.name}`),
  };
}
