// Lab hosts inside the simulator's VMs, set up as cloud-init would set them up.
import type { Lab } from '../../lab';
import { cloudInitOf, type Guests } from './index';

export function labGuests(lab: Lab): Guests {
  const hostOf = (name: string) => lab.hosts.find((host) => host.name === name);
  return {
    turnOn(vm) {
      const { hostname, user, keys, ip, prefix } = cloudInitOf(vm);
      return (
        hostOf(hostname)?.powerOn() ?? lab.addHost(hostname, { user, authorizedKeys: keys, address: `${ip}/${prefix}` })
      );
    },
    turnOff: ({ config }) => hostOf(config.name)?.powerOff(),
    destroy: ({ config }) => hostOf(config.name) && lab.removeHost(config.name),
  };
}
