// The addresses that VMs and containers are configured with.
import { isUnfinished, type VmRef } from '../../shared/proxmox/state';
import { addressesIn, tagsIn } from '../../shared/proxmox/vm-config';
import { type Guest, isGuest, type Proxmox } from './client';
import { findVm } from './find';

export interface AddressClaim {
  ip: string;
  title: string;
  clusterTag: string;
}

/** A clone that is not configured yet has only its template's. */
export async function addressesOf(api: Proxmox, { node, vmid, type, template }: Guest): Promise<string[]> {
  const config = template ? undefined : await api.config({ host: node, vmid }, type);
  return !config || isUnfinished(config.description) ? [] : addressesIn(config);
}

/** Each VM is configured before it asks, so of two that want one address, at least one sees the other. */
export async function rivalFor(api: Proxmox, ref: VmRef, claim: AddressClaim): Promise<number | null> {
  const resources = await api.resources();
  const online = resources.filter(({ type, status }) => type === 'node' && status === 'online').map(({ node }) => node);
  // Its own cluster's VMs are not read, or a large cluster would take the square of its size in requests.
  const isSibling = ({ name, tags }: Guest): boolean =>
    name !== claim.title && tagsIn(tags).includes(claim.clusterTag.toLowerCase());
  const others = resources
    .filter(isGuest)
    .filter((it) => it.vmid !== ref.vmid && online.includes(it.node) && !isSibling(it));
  const addresses = await Promise.all(others.map((it) => addressesOf(api, it)));
  const rival = others.find((_it, index) => addresses[index]?.includes(claim.ip));
  const own = rival && (await findVm(api, ref));
  return own && !(await api.isRunning(own)) ? rival.vmid : null;
}
