// The next call that brings a VM nearer to a goal. Each is chosen from a fresh look, so any can be lost or repeated.
import pLimit, { type LimitFunction } from 'p-limit';
import { GarboardError } from '../../shared/errors';
import { sameJson } from '../../shared/json';
import type { Source } from '../../shared/proxmox/estate';
import type { Alteration, Goal } from '../../shared/proxmox/goals';
import { withTags } from '../../shared/proxmox/revision';
import { isUnfinished, UNFINISHED, withMark, type VmRef } from '../../shared/proxmox/state';
import { disksIn, disksToGrow, firstConfig, hardwareIn, newDisks, tagsIn } from '../../shared/proxmox/vm-config';
import { nodeNameOf, type Vm } from '../../shared/proxmox/vms';
import type { Begun, Proxmox } from './client';
import { findVm, type Found } from './find';

/** `begin` gives undefined if it is not this VM's turn yet. */
export type Move = 'done' | 'lost-id' | { waitFor: string } | { purpose: string; begin(): Promise<Begun | undefined> };

/** More only wait for each other's storage lock, until they time out. */
const CLONES_AT_ONCE = 2;
const SHUTDOWN_SECONDS = 120;

export async function nextMove(api: Proxmox, ref: VmRef, goal: Goal): Promise<Move> {
  const found = await findVm(api, ref);
  if (goal.is === 'adopted' && found && nodeNameOf(String(found.config.name)) === nodeNameOf(goal.title)) {
    const { description, digest } = found.config;
    const marked = { description: withMark(ref.mark, description?.toString()) };
    return found.owner === 'us'
      ? 'done'
      : { purpose: 'mark the VM', begin: () => api.configure(found, marked, digest) };
  }
  if (!found || found.owner === 'other') {
    if (goal.is === 'made') return found ? 'lost-id' : cloning(api, ref, goal.vm, goal.source);
    if (goal.is === 'gone') return 'done';
    const cause = `VM ${ref.vmid} is gone${found ? ', and the one that has its id now is left alone' : ''}`;
    throw new GarboardError({ code: 'vm-gone', subject: ref.name, cause, remedy: 'Apply again to rebuild it.' });
  }
  if (found.config.lock) return { waitFor: `VM ${ref.vmid} to be unlocked (${found.config.lock})` };

  switch (goal.is) {
    case 'made':
      return finishing(api, ref, found, goal.vm);
    case 'altered':
      return altering(api, found, goal);
    case 'running':
      return (await api.isRunning(found))
        ? 'done'
        : { purpose: 'start the VM', begin: () => api.power(found, 'start') };
    case 'stopped': {
      const shutDown = (): Promise<Begun> => api.power(found, 'shutdown', { timeout: SHUTDOWN_SECONDS, forceStop: 1 });
      return (await api.isRunning(found)) ? { purpose: 'shut the VM down', begin: shutDown } : 'done';
    }
    case 'gone':
      return (await api.isRunning(found))
        ? { purpose: 'stop the VM', begin: () => api.power(found, 'stop') }
        : { purpose: 'delete the VM', begin: () => api.delete(found) };
    case 'adopted':
      return 'done';
  }
}

const turns = new Map<string, LimitFunction>();

/** Proxmox's own task list counts the clones, so the limit holds across clusters and processes. */
function cloning(api: Proxmox, ref: VmRef, { title, pool, image }: Vm, source: Source): Move {
  const key = `${api.url} ${source.host}`;
  const inTurn = turns.get(key) ?? pLimit(1);
  turns.set(key, inTurn);
  const { target, storage } = source;
  const clone = { newid: ref.vmid, name: title, description: withMark(ref.mark, UNFINISHED), pool, target, storage };
  const begin = async (): Promise<Begun | undefined> =>
    (await api.runningClones(source.host)) < CLONES_AT_ONCE ? api.clone(source, clone) : undefined;
  return { purpose: `clone ${image}`, begin: () => inTurn(begin) };
}

function finishing(api: Proxmox, ref: VmRef, found: Found, vm: Vm): Move {
  const { description, digest } = found.config;
  if (!isUnfinished(description)) return altering(api, found, { disks: vm.disks });
  if (found.host !== vm.host) {
    return { purpose: `move the VM to ${vm.host}`, begin: () => api.migrate(found, vm.host, vm.storage) };
  }
  const settings = { ...firstConfig(vm, found.config), description: withMark(ref.mark) };
  return { purpose: 'configure the VM', begin: () => api.configure(found, settings, digest) };
}

function altering(api: Proxmox, found: Found, { hardware, disks = [], tags }: Alteration): Move {
  const { config } = found;
  const present = tagsIn(config.tags);
  const wanted = tags ? withTags(present, tags.wanted, tags.former) : present;
  const settings = {
    ...(hardware && !sameJson(hardware, hardwareIn(config)) && hardware),
    ...(!sameJson(wanted, present) && { tags: wanted.join(';') }),
    ...newDisks(disks, config),
  };
  if (Object.keys(settings).length > 0) {
    return { purpose: 'change the VM', begin: () => api.configure(found, settings, config.digest) };
  }
  const [small] = disksToGrow(disks, disksIn(config));
  return small ? { purpose: `grow ${small.slot}`, begin: () => api.resize(found, small.slot, small.size) } : 'done';
}
