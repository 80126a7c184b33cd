// The life of one VM: made, started again, deleted.
import { GarboardError } from '../../../shared/errors';
import { sha256 } from '../../../shared/json';
import type { Alteration, Target } from '../../../shared/proxmox/goals';
import type { Birth } from '../../../shared/proxmox/plan';
import type { Provider } from '../../../shared/proxmox/provider';
import { newMark, placeRecord, type ProxmoxState, type VmRecord, type VmRef } from '../../../shared/proxmox/state';
import type { SshTarget } from '../../../shared/ssh/target';
import type { Flow, Run } from '../run';
import { workflow } from '../workflow';
import { guestUp, reach } from './waits';

interface Making extends Birth {
  provider: Provider;
  /** Its place among the VMs that are made side by side. */
  rank: number;
  clusterTag: string;
  ssh: SshTarget;
  timeoutMs: number;
}

const MAX_ID_RACES = 10;
/** After a lost race, the next id is one of so many free ones, so that the rivals do not meet again. */
const ID_SPREAD = 64;

export function* saveVms(run: Run, vms: Record<string, VmRecord | null>): Flow {
  if (Object.keys(vms).length > 0) yield* run.save<ProxmoxState>({ entries: { vms } });
}

export const makeVm = workflow('proxmoxMakeVm', function* (run, making: Making): Flow {
  const { provider, vm, ssh, timeoutMs } = making;
  const ref = yield* cloneUnderFreeId(run, making);
  yield* requireOwnAddress(run, making, ref);
  yield* reach(run, { provider, ref }, 'start the VM', { is: 'running' });
  const remedy = `Check the VM's console, its network and ssh_keys. After a change of those, apply with \`--replace ${vm.name}\`.`;
  yield* run.step(vm.name, 'boot', guestUp(run, { name: vm.name, ssh }, { step: 'boot', timeoutMs, remedy }));
  yield* saveVms(run, { [vm.name]: { ...recordOf(making, ref), made: true } });
});

/** Another cluster may have been planned at the same moment. The VM holds nothing yet, so it gives way. */
function* requireOwnAddress(run: Run, { provider, vm, clusterTag }: Making, ref: VmRef): Flow {
  const { name, title, ip } = vm;
  const rival = yield* run.activity.proxmoxFindRival({ provider, ref, ip, title, clusterTag });
  if (!rival) return;
  yield* run.call(deleteVm({ provider, name, ref, successor: placeRecord(vm) }));
  throw new GarboardError({
    code: 'address-taken',
    subject: name,
    cause: `VM ${rival} was given its address ${ip} too, so it was deleted without being started`,
    remedy: 'Apply again, which picks a free address. Clusters that are made at once need start indexes of their own.',
  });
}

function recordOf({ vm }: Making, { vmid, mark }: VmRef): VmRecord {
  const { image, user, password, tags } = vm;
  return { ...placeRecord(vm), vmid, mark, image, user, password, tags };
}

function* cloneUnderFreeId(run: Run, making: Making): Flow<VmRef> {
  const { provider, vm, source, begun, rank } = making;
  const mark = begun?.mark ?? newMark(run.identity.clusterId, vm.name, run.identity.operation);
  for (let race = 0; race < MAX_ID_RACES; race++) {
    const skip = race === 0 ? rank : parseInt(sha256(`${mark} ${race}`).slice(0, 4), 16) % ID_SPREAD;
    const vmid = (race === 0 && begun?.vmid) || (yield* run.activity.proxmoxPickId({ provider, skip }));
    const ref = { name: vm.name, vmid, host: vm.host, mark };
    yield* saveVms(run, { [vm.name]: recordOf(making, ref) });
    const { lostId } = yield* reach(run, { provider, ref }, 'make the VM', { is: 'made', vm, source });
    if (!lostId) return ref;
  }
  const cause = `other VMs took its id ${MAX_ID_RACES} times in a row`;
  throw new GarboardError({ code: 'proxmox-failed', subject: vm.name, cause, remedy: 'Apply again.' });
}

interface Disposal {
  provider: Provider;
  name: string;
  /** Unset if there is only a record. */
  ref?: VmRef;
  /** The place that its successor takes. */
  successor?: VmRecord;
}

export const deleteVm = workflow(
  'proxmoxDeleteVm',
  function* (run, { provider, name, ref, successor }: Disposal): Flow {
    if (ref) yield* reach(run, { provider, ref }, 'delete the VM', { is: 'gone' });
    yield* saveVms(run, { [name]: successor ?? null });
  },
);

/** It gets its wanted hardware first, as the old may be why it is not running. */
export const startVm = workflow(
  'proxmoxStartVm',
  function* (run, { target, alteration }: { target: Target; alteration: Alteration }): Flow {
    yield* reach(run, target, 'change the VM', { is: 'altered', ...alteration });
    yield* reach(run, target, 'start the VM', { is: 'running' });
  },
);

export const adoptVm = workflow(
  'proxmoxAdoptVm',
  function* (run, { title, ...target }: Target & { title: string }): Flow {
    yield* reach(run, target, 'adopt the VM', { is: 'adopted', title });
  },
);
