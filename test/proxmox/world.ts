// The app, the Proxmox simulator, and a fleet in memory inside its VMs.
import type { Operation, Plan } from '../../shared/api';
import { startWithFleet } from '../fakes';
import { cloudInitOf, ProxmoxSimulator } from '../simulators/proxmox';
import { proxmoxSpec } from './documents';
import { guestActivities, VmFleet } from './vm-fleet';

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
