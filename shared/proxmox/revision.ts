// What must change on a VM that stays, and what cannot.
import type { FieldChange } from '../api';
import { differences } from '../plan';
import type { LiveVm } from './estate';
import type { VmRecord, VmRef } from './state';
import { bytesOf, disksIn, disksToGrow, hardwareIn, keysDigest, optionsOf, tagsIn, type Hardware } from './vm-config';
import { bootDevices, type Vm } from './vms';
import { cidrContains } from '../network';

export interface Kept {
  /** With the login that the VM has. */
  vm: Vm;
  ref: VmRef;
  live: LiveVm;
  record: VmRecord;
  /** It does not carry this cluster's mark yet. */
  adopted: boolean;
}

export interface VmRevision extends Kept {
  fields: FieldChange[];
  /** New hardware takes a stop and a start, and cloud-init grows the root file system as it boots. */
  restarts: boolean;
  formerHardware: Hardware;
  newKeys: boolean;
  /** The inputs that differ from the VM, and that only a new one can follow. */
  outdated: string[];
}

/** `wanted` is as the document says. `misplaced`: the document names another host than the one that it is on. */
export function revise(kept: Kept, wanted: Vm, misplaced: boolean): VmRevision {
  const { vm, live, record } = kept;
  const formerHardware = hardwareIn(live.config);
  const unchanged = { ...kept, fields: [], restarts: false, formerHardware, newKeys: false, outdated: [] };
  if (live.status === 'unknown') return unchanged;

  const present = disksIn(live.config);
  const hardware = differences(formerHardware, vm.hardware);
  const grown = disksToGrow(vm.disks, present);
  const disks = [...grown, ...vm.disks.filter(({ slot }) => !live.config[slot])];
  const tags = tagsIn(live.config.tags);
  const newKeys = vm.sshKeys !== undefined && keysDigest(vm.sshKeys) !== (record.keys ?? live.keys);
  return {
    ...unchanged,
    fields: [
      ...hardware,
      ...disks.map(({ slot, size }) => ({ path: `disks.${slot}`, from: present[slot]?.size, to: size })),
      ...differences({ tags }, { tags: withTags(tags, vm.tags, record.tags) }),
      ...(newKeys ? [{ path: 'ssh_keys', from: record.keys ?? live.keys, to: keysDigest(vm.sshKeys ?? '') }] : []),
    ],
    restarts: hardware.length > 0 || grown.some(({ slot }) => bootDevices(vm.boot).includes(slot)),
    newKeys,
    outdated: [...(misplaced ? ['node'] : []), ...outdatedInputs(kept, wanted)],
  };
}

/** Tags that someone else set stay. */
export function withTags(present: string[], wanted: string[], former: string[] = []): string[] {
  const dropped = tagsIn(former.join());
  return tagsIn([...present.filter((tag) => !dropped.includes(tag)), ...wanted].join());
}

function outdatedInputs({ vm, record, live: { config, pool } }: Kept, wanted: Vm): string[] {
  const [network, address, present] = [optionsOf(config.net0), optionsOf(config.ipconfig0), disksIn(config)];
  const differs = (given: string | undefined, found: unknown): boolean => given !== undefined && given !== found;
  const isInSubnet = cidrContains(`${wanted.gateway}/${wanted.prefix}`, vm.ip);
  const disks = wanted.disks.flatMap((disk) => {
    const found = present[disk.slot];
    return found ? [{ ...disk, found, options: optionsOf(config[disk.slot]) }] : [];
  });
  const outdated = {
    image: differs(record.image, wanted.image),
    ssh_user: vm.user !== wanted.user,
    user_password: vm.password !== wanted.password,
    subnet: !isInSubnet || address.ip !== `${vm.ip}/${wanted.prefix}`,
    gw: address.gw !== wanted.gateway,
    bridge: network.bridge !== wanted.bridge,
    tag: network.tag !== wanted.vlan?.toString(),
    pool: pool !== undefined && differs(wanted.pool, pool),
    scsihw: config.scsihw !== wanted.scsihw,
    vm_boot: config.boot !== wanted.boot,
    cloudinit_nameserver: differs(wanted.nameserver, config.nameserver),
    cloudinit_search_domain: differs(wanted.searchDomain, config.searchdomain),
    "a disk's storage": disks.some(({ storage, found }) => storage !== found.storage),
    "a disk's options": disks.some((it) => differs(it.discard, it.options.discard) || (it.ssd && !it.options.ssd)),
    "a disk's smaller size": disks.some(({ sized, size, found }) => sized && bytesOf(size) < bytesOf(found.size)),
  };
  return Object.entries(outdated).flatMap(([input, isOutdated]) => (isOutdated ? [input] : []));
}
