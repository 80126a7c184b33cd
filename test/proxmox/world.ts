// The app, the Proxmox simulator, and a fleet in memory inside its VMs.
import { progressOf } from '../../shared/progress';
import type { Operation, Plan } from '../../shared/api';
import { Fleet, startWithFleet } from '../fakes';
import { cloudInitOf, ProxmoxSimulator, type Guests, type SimulatedVm } from '../simulators/proxmox';
import type { ServiceOptions } from '../support/service';
import { proxmoxSpec } from './documents';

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

export function guestActivities(fleet: VmFleet): ServiceOptions['activities'] {
  return {
    proxmoxAwaitGuest: async ({ name, ssh }) => progressOf([[name, fleet.host(ssh.host).up ? undefined : 'SSH']]),
    proxmoxReplaceKeys: async ({ ref }) => void fleet.history.push(`new keys ${ref.name}`),
  };
}

const simulators: ProxmoxSimulator[] = [];
afterEach(() => {
  const used = simulators.splice(0);
  used.forEach((simulator) => simulator.stop());
  const violations = used.flatMap((simulator) => simulator.violations);
  if (violations.length > 0) throw new Error(violations.join('\n'));
});

export async function startSimulator(): Promise<ProxmoxSimulator> {
  simulators.push(await ProxmoxSimulator.start());
  return simulators.at(-1)!;
}

export async function startWorld({ activities, ...options }: NonNullable<Parameters<typeof startWithFleet>[0]> = {}) {
  const [proxmox, fleet] = [await startSimulator(), new VmFleet()];
  proxmox.guests = fleet;
  const { service } = await startWithFleet({
    ...options,
    fleet,
    activities: { ...guestActivities(fleet), ...activities },
  });
  const documentOf = (spec = {}, rest = {}) => ({
    kind: 'proxmox',
    name: 'prod',
    provider: proxmox.provider,
    spec: proxmoxSpec(spec),
    ...rest,
  });
  return { proxmox, fleet, service, documentOf };
}

export const actionsOf = (plan?: Plan) =>
  plan!.changes.map(({ action, resource, name }) => `${action} ${resource} ${name}`);
export const causeOf = ({ problem }: Operation) => problem?.detail;

/** `NAME HOST IP` of each VM. */
export const placesIn = ({ machines }: ProxmoxSimulator) =>
  machines.map((vm) => `${vm.config.name} ${vm.host} ${cloudInitOf(vm).ip}`).sort();
