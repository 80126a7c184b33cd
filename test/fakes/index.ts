// The app with a fleet in memory in place of SSH hosts and Kubernetes.
import { TestService, type ServiceOptions } from '../support/service';
import type { Interceptor } from '../../infra/local';
import { skipTime } from '../support/host-controls';
import { Fleet } from './fleet';
import { fleetApi } from './fleet-api';
import { fleetHosts } from './fleet-hosts';

export { Fleet };

export function fleetActivities(fleet: Fleet) {
  return { ...fleetHosts(fleet), ...fleetApi(fleet) };
}

/** Durable timers take no time, unless the options bring a clock or an interceptor of their own. */
export async function startWithFleet(options: ServiceOptions & { fleet?: Fleet; also?: Interceptor[] } = {}) {
  const { fleet = new Fleet(), also = [], activities, ...rest } = options;
  const time = rest.clock || rest.interceptor ? {} : skipTime(...also);
  const service = await TestService.start({
    ...time,
    ...rest,
    activities: { ...fleetActivities(fleet), ...activities },
  });
  return { fleet, service };
}

/** `s1` is at 192.0.2.1, and `a1` at 198.18.0.1. */
export function addressOf(name: string): string {
  const number = Number(name.slice(1));
  return name.startsWith('s') ? `192.0.2.${number}` : `198.18.${number >> 8}.${number & 255}`;
}

/** A document for nodes such as `'s1 s2 s3 a1'`. `nodes` adds to single ones. */
export function k3sDocument(names: string, { nodes = {}, ...spec }: Record<string, any> = {}) {
  const withRole = (initial: string) =>
    Object.fromEntries(
      names
        .split(' ')
        .filter((name) => name.startsWith(initial))
        .map((name) => [name, { ip: addressOf(name), ...nodes[name] }]),
    );
  const common = { k3s_version: 'v1.34.3+k3s1', connection: { user: 'ops', password: 'a-planted-ssh-password' } };
  return { kind: 'k3s', name: 'prod', spec: { ...common, servers: withRole('s'), agents: withRole('a'), ...spec } };
}
