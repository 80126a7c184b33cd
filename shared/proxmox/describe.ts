// A plan for VMs as its user reads it.
import type { Change } from '../api';
import { someOf } from '../lists';
import { differences } from '../plan';
import type { Birth, Death, VmPlan } from './plan';
import type { VmRevision } from './revision';
import { disksIn } from './vm-config';

export function vmChanges({ births, kept, deaths }: VmPlan): Change[] {
  const doomed = new Map(deaths.map((death) => [death.name, death]));
  const reborn = new Set(births.map(({ vm }) => vm.name));
  return [
    ...births.map((birth) => arrival(birth, doomed.get(birth.vm.name))),
    ...kept.flatMap(revision),
    ...deaths.filter(({ name, record }) => !reborn.has(name) && record.vmid).map((death) => removal(death)),
  ];
}

function arrival({ vm, lost, begun }: Birth, old: Death | undefined): Change {
  const { name, ip, host, image, hardware } = vm;
  const disks = Object.fromEntries(vm.disks.map(({ slot, size }) => [slot, size]));
  const fields = differences({}, { ip, host, image, cores: hardware.cores, memory: hardware.memory, disks });
  if (old) return { ...removal(old), action: 'replace', fields };
  const effects = [
    ...(lost ? [`VM ${lost} is gone from Proxmox`] : []),
    ...(begun ? [`VM ${begun.vmid} was begun, and is finished`] : []),
  ];
  return { action: 'create', resource: 'vm', name, fields, effects };
}

export function revision({ ref, live, fields, restarts, adopted }: VmRevision): Change[] {
  const about = { resource: 'vm', name: ref.name };
  if (live.status === 'stopped') {
    return [{ action: 'update', ...about, fields: [{ path: 'status', from: 'stopped', to: 'running' }, ...fields] }];
  }
  const effects = restarts ? ['its node is drained, and the VM is shut down and started'] : [];
  if (!adopted) return fields.length > 0 ? [{ action: 'update', ...about, fields, effects }] : [];
  const mark = `VM ${ref.vmid} on ${ref.host} gets this cluster's mark${live.mark ? ", in place of another cluster's" : ''}`;
  return [{ action: 'adopt', ...about, fields, effects: [mark, ...effects], needsApproval: true }];
}

export function removal({ name, found }: Death, dataEffects: string[] = []): Change {
  const about = { action: 'delete', resource: 'vm', name } as const;
  if (!found) return { ...about, effects: ['it is already gone, and its record goes'] };
  const { vmid, host } = found.ref;
  const disks = Object.entries(disksIn(found.live.config)).map(([slot, { size }]) => `${slot} (${size})`);
  const effect = `VM ${vmid} on ${host} is deleted${disks.length > 0 ? `, with its disks ${disks.sort().join(', ')}` : ''}`;
  return { ...about, effects: [effect, ...dataEffects], needsApproval: true };
}

export function vmNotes({ kept }: VmPlan): string[] {
  const namesWhere = (holds: (it: VmRevision) => boolean): string =>
    someOf(kept.filter(holds).map(({ vm }) => vm.name));
  const unseen = namesWhere(({ live }) => live.status === 'unknown');
  const inputs = [...new Set(kept.flatMap(({ outdated }) => outdated))];
  return [
    ...(unseen ? [`The Proxmox host of ${unseen} is down. Those VMs are left as they are.`] : []),
    ...inputs.map(
      (input) =>
        `Only new VMs follow ${input}, which differs on ${namesWhere(({ outdated }) => outdated.includes(input))}. ` +
        'To rebuild one: garboard apply --replace NAME',
    ),
  ];
}
