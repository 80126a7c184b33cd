// Where a VM is. Only a free id shows that it is gone: it may have moved, or be hidden from the token.
import { GarboardError } from '../../shared/errors';
import { markIn, type VmRef } from '../../shared/proxmox/state';
import type { VmConfig } from '../../shared/proxmox/vm-config';
import type { Proxmox, VmAt } from './client';

export interface Found extends VmAt {
  config: VmConfig;
  /** `undecided`: a clone is being copied there, and has no description until that ends. */
  owner: 'us' | 'other' | 'undecided';
}

export async function findVm(api: Proxmox, ref: VmRef): Promise<Found | undefined> {
  const { vmid } = ref;
  const found = (host: string, config: VmConfig): Found => {
    const mark = markIn(config.description);
    const isCloning = !mark && config.lock === 'clone';
    return { host, vmid, config, owner: mark === ref.mark ? 'us' : isCloning ? 'undecided' : 'other' };
  };
  const expected = await api.config(ref);
  if (expected) return found(ref.host, expected);
  if (await api.isFree(vmid)) return undefined;
  const listed = (await api.resources()).find((resource) => resource.vmid === vmid);
  const config = listed && (listed.type === 'qemu' ? await api.config({ host: listed.node, vmid }) : {});
  if (listed && config) return found(listed.node, config);
  throw hidden(ref);
}

/** Transient, as the id may just have changed hands. */
export function hidden({ name, vmid }: Pick<VmRef, 'name' | 'vmid'>): GarboardError {
  const cause = `VM ${vmid} exists, but the token cannot see it`;
  return new GarboardError({
    code: 'proxmox-forbidden',
    subject: name,
    cause,
    remedy: 'Grant it VM.Audit there.',
    transient: true,
  });
}
