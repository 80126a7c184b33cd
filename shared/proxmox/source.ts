// Finds the template for a new VM and the way from it to the VM's host, or says why there is none.
import type { Failure } from '../errors';
import { suggestName } from '../document/findings';
import type { LiveVm, Source, Storage, Supplies } from './estate';
import { EVERY_VM, type Need, on } from './rights';
import { bytesOf, disksIn, hasCloudInitDrive } from './vm-config';
import { bootDevices, type Vm } from './vms';

export interface Sourcing {
  source?: Source;
  needs: Need[];
  failures: Failure[];
}

const SETTINGS = ['CPU', 'Memory', 'Disk', 'Network', 'HWType', 'Options', 'Cloudinit'].map((it) => `VM.Config.${it}`);

export function sourceOf(vm: Vm, supplies: Supplies): Sourcing {
  const storages = [...new Set([vm.storage, ...vm.disks.map(({ storage }) => storage)])];
  const needs = [
    ...on(EVERY_VM, 'VM.Allocate', 'VM.PowerMgmt', ...SETTINGS),
    ...storages.flatMap((storage) => on(`/storage/${storage}`, 'Datastore.AllocateSpace')),
    ...on('/sdn', 'SDN.Use'),
  ];
  const failures = [...storages.flatMap((storage) => checkStorage(vm, storage, supplies)), ...checkPool(vm, supplies)];
  const named = supplies.templates.filter(({ title }) => title === vm.image);
  const template = named.find(({ host }) => host === vm.host) ?? named.find(({ status }) => status !== 'unknown');
  if (!template) return { needs, failures: [...failures, noTemplate(vm, named, supplies)] };

  const source = routeOf(vm, template, supplies);
  const twins = named.filter(({ host }) => host === template.host);
  return {
    source,
    needs: [
      ...needs,
      ...on(`/vms/${template.vmid}`, 'VM.Clone'),
      ...((source.target ?? source.host) === vm.host ? [] : on(EVERY_VM, 'VM.Migrate')),
      ...(hasCloudInitDrive(template.config) ? [] : on(EVERY_VM, 'VM.Config.CDROM')),
    ],
    failures: [...failures, ...(twins.length > 1 ? [ambiguous(vm, twins)] : checkDisks(vm, template))],
  };
}

function storageAt({ storages }: Supplies, host: string, name: string): Storage | undefined {
  return storages[host]?.find((storage) => storage.name === name);
}

/** Proxmox clones straight to another host only from shared storage to shared storage. */
function routeOf(vm: Vm, { vmid, host, config }: LiveVm, supplies: Supplies): Source {
  const storage = storageAt(supplies, host, vm.storage)?.name;
  const involved = [vm.storage, ...Object.values(disksIn(config)).map((disk) => disk.storage)];
  const cloudInit = Object.values(config).flatMap((value) => /^([^:,]+):[^,]*cloudinit/.exec(String(value))?.[1] ?? []);
  const isShared = [...involved, ...cloudInit].every((name) => storageAt(supplies, host, name)?.shared);
  return { vmid, host, storage, target: host !== vm.host && isShared ? vm.host : undefined };
}

function checkStorage({ host }: Vm, name: string, supplies: Supplies): Failure[] {
  const present = supplies.storages[host];
  if (!present || storageAt(supplies, host, name)) return [];
  const cause = `${host} has no active storage of that name for VM disks`;
  const names = present.map((storage) => storage.name);
  const remedy = names.length > 0 ? suggestName(name, names) : undefined;
  return [{ code: 'no-storage', subject: `storage ${name}`, cause, remedy }];
}

function checkPool({ pool }: Vm, { pools }: Supplies): Failure[] {
  if (!pool || !pools || pools.includes(pool)) return [];
  return [
    { code: 'no-pool', subject: `pool ${pool}`, cause: 'Proxmox has no such resource pool', remedy: 'Create it.' },
  ];
}

function noTemplate({ image }: Vm, named: LiveVm[], { templates }: Supplies): Failure {
  const about = { code: 'no-template', subject: `template ${image}` };
  if (named[0]) return { ...about, cause: `it is on ${named[0].host}, which is down` };
  const known = [...new Set(templates.flatMap(({ title }) => title ?? []))];
  const remedy = known.length > 0 ? suggestName(image, known) : 'Make a cloud-init VM, and convert it to a template.';
  return { ...about, cause: 'Proxmox has no template of that name', remedy };
}

function ambiguous({ image }: Vm, twins: LiveVm[]): Failure {
  const cause = `${twins.map(({ vmid }) => vmid).join(' and ')} on ${twins[0]?.host} have that same name`;
  return { code: 'no-template', subject: `template ${image}`, cause, remedy: 'Rename all but one.' };
}

function checkDisks({ image, boot, disks }: Vm, { config }: LiveVm): Failure[] {
  const present = disksIn(config);
  const refuse = (cause: string, remedy: string): Failure[] => [
    { code: 'unfit-template', subject: `template ${image}`, cause, remedy },
  ];
  if (!bootDevices(boot).some((slot) => slot in present)) {
    const cause = `vm_boot is ${boot}, but the template's disks are ${Object.keys(present).join(', ') || 'none'}`;
    return refuse(cause, 'Name its disk in vm_boot, and give that type and id in disks.');
  }
  const bootSlot = bootDevices(boot).find((slot) => slot in present);
  const stray = disks.find(({ slot }) => /\D0$/.test(slot) && !(slot in present));
  if (stray && !disks.some(({ slot }) => slot === bootSlot)) {
    const cause = `it boots from ${bootSlot}, which would stay small, as disks asks for a new, empty ${stray.slot}`;
    return refuse(cause, `Give the type and id of ${bootSlot} in disks.`);
  }
  return disks.flatMap(({ slot, size, sized }) => {
    const has = present[slot]?.size;
    if (!sized || !has || bytesOf(has) <= bytesOf(size)) return [];
    return refuse(`its ${slot} has ${has}, and Proxmox cannot shrink that to ${size}`, `Ask for ${has} or more.`);
  });
}
