import { fleetActivities } from '../../fakes';
import { newKeyPair, PASSWORD, pool, proxmoxSpec } from '../../proxmox/documents';
import { guestActivities, VmFleet } from '../../proxmox/vm-fleet';
import { placesIn } from '../../proxmox/world';
import { ProxmoxSimulator, TOKEN_SECRET } from '../../simulators/proxmox';
import { deedsOf, stateOf } from './k3s';
import { planter, type World } from './world';

export async function proxmoxWorld(): Promise<World> {
  const [proxmox, fleet] = [await ProxmoxSimulator.start(), new VmFleet()];
  proxmox.guests = fleet;
  const { privateKey: private_ssh_key, publicKey: ssh_keys } = newKeyPair();
  const { planted, plant } = planter();
  const secrets = {
    private_ssh_key,
    cilium: true,
    cilium_helm_flags: `azure.clientSecret=${plant('helm', '-')}`,
    k3s_kube_apiserver_args: [`oidc-client-secret=${plant('argument', '-')}`],
  };
  const withPools = (...pools: object[]) => ({
    kind: 'proxmox',
    name: 'prod',
    provider: proxmox.provider,
    spec: proxmoxSpec({ ...secrets, masters: { ssh_keys }, pools: pools.map((it) => ({ ...it, ssh_keys })) }),
  });
  return {
    options: { activities: { ...fleetActivities(fleet), ...guestActivities(fleet) } },
    planted: [...planted, TOKEN_SECRET, PASSWORD, private_ssh_key],
    life: [
      { name: 'create', method: 'PUT', body: withPools(pool('a', 2)) },
      { name: 'change', method: 'PUT', body: withPools(pool('a', 1, { memory: 8192 }), pool('b', 1)) },
      { name: 'destroy', method: 'DELETE' },
    ],
    outside: () => ({
      ...stateOf(fleet),
      places: placesIn(proxmox),
      memory: Object.fromEntries(proxmox.machines.map(({ config }) => [config.name, config.memory])),
      violations: [...proxmox.violations],
    }),
    deeds: () => deedsOf(fleet),
    stop: () => proxmox.stop(),
  };
}
