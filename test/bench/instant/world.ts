// What the app and the script that drives it share.
import { Fleet } from '../../fakes/fleet';
import { group, proxmoxSpec } from '../../proxmox/documents';
import { VmFleet } from '../../proxmox/vm-fleet';
import { ProxmoxSimulator } from '../../simulators/proxmox';
import { imaginaryCluster } from '../documents';

export const [kind, size, ...asked] = process.argv.slice(2);
export const fleet = kind === 'proxmox' ? new VmFleet() : new Fleet();
export const proxmox = fleet instanceof VmFleet && Object.assign(await ProxmoxSimulator.start(), { guests: fleet });

export function documentOf(edition: number): { name: string } {
  if (!proxmox) return imaginaryCluster(Number(size), edition);
  const pools = [group({ name: 'pool', workers: Number(size) - 3 })];
  const spec = proxmoxSpec({ ha_control_plane: true, pools });
  return { kind, name: 'bench', provider: proxmox.provider, spec } as any;
}
